import pytest

from tests.support.machine import process
from tests.support.terminals import Terminal
from werkmeister.base import layout
from werkmeister.base.events import ongoing
from werkmeister.cli import wording

CHATTY = "seq -f 'fetched %g' 500; printf '\\033[32mlinking [all]\\033[0m\\n'; until test -e go; do sleep 0.1; done"


@pytest.fixture(scope="module")
def app(new_machine_for_module):
    machine = new_machine_for_module()
    machine.repo("app", {"api": process(setup_service="prepare")}, setup_services={"prepare": {"command": CHATTY}})
    return machine


def let_go(machine, feature):
    (machine.workspace(feature) / "app" / "go").touch()


@pytest.mark.parametrize(
    ("order", "shown"),
    [
        ("start api", "Starting api"),
        ("stop api", "Stopping api"),
        ("make a worktree of Shop", "Making a worktree of Shop"),
        ("free slot 3", "Freeing slot 3"),
        ("undo an unfinished copy", "Undoing an unfinished copy"),
    ],
)
def test_an_order_is_shown_as_work_in_progress(order, shown):
    assert ongoing(order) == shown


def test_a_terminal_shows_the_step_its_time_and_its_last_line(app):
    terminal = Terminal(app, "werkmeister", "up", "a", "-r", "app")
    terminal.wait_for(r"Running prepare \(\d+ s\)\s+linking \[all\]")
    let_go(app, "a")
    terminal.wait_for("a is up")
    assert terminal.process.wait() == 0


def test_without_a_terminal_each_step_is_one_plain_line(app):
    app.up("b", start=False)
    let_go(app, "b")
    lines = app.cli("up", "b").err.splitlines()
    assert (lines.count("Running prepare"), lines.count("Starting api")) == (1, 1)
    assert all(line.split(" ")[0].endswith("ing") and line.isprintable() for line in lines), lines


def test_verbose_shows_each_steps_files_and_output(app):
    command = app.spawn("werkmeister", "--verbose", "up", "c", "-r", "app")
    lines = []
    while "linking" not in "".join(lines[-1:]):
        lines.append(command.stderr.readline())
        assert lines[-1], lines
    let_go(app, "c")
    assert f"  write {app.workspace('c')}/.env\n" in lines
    assert lines[-1].startswith("  | ")
    assert command.communicate()[0].startswith("c is up")


@pytest.mark.parametrize("phrase", wording.FLAGS)
def test_the_engine_still_says_each_phrase_that_becomes_a_flag(phrase):
    engine = (path for path in layout.PACKAGE.rglob("*.py") if path.parent.name != "cli")
    assert any(phrase in path.read_text() for path in engine)
