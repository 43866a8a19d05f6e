"""What `--help` tells somebody who has read nothing else."""

import pkgutil

from typer.testing import CliRunner

from tools import reference
from werkmeister.cli import app, catalog, commands


def page(words):
    result = CliRunner().invoke(app.build(), [*words, "--help"])
    assert result.exit_code == 0
    return " ".join(result.output.split())


def test_help_shows_no_flag_as_taking_a_value():
    assert "-y, --yes Run a pull request's own stack without asking. --all Bring back" in page(["up"])


def test_a_list_of_commands_cuts_no_description_short():
    for path, command in reference.commands():
        *above, name = path.split()[1:]
        # A line may break behind a hyphen.
        description = "".join(command.help.partition("\n\n")[0].split())
        assert name + description in page(above).replace(" ", "")


def test_each_file_of_commands_is_in_exactly_one_group():
    listed = [name.replace("-", "_") for names in catalog.GROUPS.values() for name in names]
    assert sorted(listed) == sorted(module.name for module in pkgutil.iter_modules(commands.__path__))


def test_the_everyday_commands_are_on_the_first_screen(machine):
    screen = machine.cli("--help", env={"COLUMNS": "80"}).out.splitlines()[:24]
    start = screen.index("Everyday commands:") + 1
    shown = [line.split()[0] for line in screen[start : screen.index("", start)]]
    assert (shown[:2], len(shown), "remove" in shown) == (["up", "status"], 12, True)


def test_hooks_have_help_although_they_skip_the_parser(machine):
    for words in (["hook"], ["hook", "gate", "-h"]):
        assert "Before an edit" in machine.cli(*words).out
