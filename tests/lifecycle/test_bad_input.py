"""Each mistake gets one message with its cause and its fix, and leaves nothing half made."""

import pytest

from tests.support.machine import process

FRAGMENT = ".werkmeister/services.yaml"
BOMB = "x-0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"x-{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 30)
)


def refused(machine, feature="x", **given):
    before = machine.files()
    result = machine.up(feature, ok=False, **given)
    assert machine.files() == before
    assert result["changes"] == []
    return result["msg"]


@pytest.fixture(scope="module")
def shop(new_machine_for_module):
    machine = new_machine_for_module()
    repo = machine.repo("shop", {"api": process()})
    machine.git(repo, "branch", "taken/below")
    machine.git(machine.repos, "init", "--quiet", "empty")
    (machine.repos / "plain").mkdir()
    machine.repo("idle")
    return machine


@pytest.mark.parametrize(
    "name", ["a b", "../up", "-x", "a..b", "a/", "x.lock", "HEAD", "$(id)", "{{ x }}", "a\nb", "a:b"]
)
def test_a_name_that_cannot_be_a_branch_is_refused(shop, name):
    assert "cannot be a feature's name, since it is also the git branch" in refused(shop, name)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"feature": None}, 'No feature was named. Give "feature" a branch name'),
        ({"feature": " "}, "No feature was named"),
        ({"feature": False}, "was read as False, not as text. Put it in quotes."),
        ({"feature": "x" * 300}, "longer than 200 bytes"),
        ({"feature": "main"}, 'The branch "main" of shop is checked out at'),
        ({"feature": "taken"}, 'has the branch "taken/below", and git cannot keep "taken" beside it'),
        ({"repos": "shpo"}, 'Did you mean "shop"?'),
        ({"repos": "/no/such"}, "/no/such, which does not exist"),
        ({"repos": "shop,empty"}, "empty has no commits, so no branch can be made from it. Commit something"),
        ({"repos": "plain"}, "which is not a git repo. Run git init"),
        ({"repos": "idle"}, "There is nothing to run in idle"),
        ({"repos": {"a": 1}}, '"repos" must be a list of names'),
        ({"services": "apj"}, '"services" names "apj", which is not a service. Known: api.'),
        ({"base": "develop"}, '"base" is "develop", which'),
        ({"runtime": "proces"}, 'Did you mean "process"?'),
        ({"work_type": "chore"}, "Known: bugfix, feature, incident, refactor, spike."),
        ({"standalone": "maybe"}, '"standalone" is "maybe", but must be true or false.'),
        ({"starting_prompt_file": "/no/such"}, "/no/such, which does not exist"),
        ({"runtime": "container"}, "api runs in a container. Docker does not answer at"),
    ],
)
def test_a_wrong_variable_is_named_with_its_fix(shop, given, message):
    assert message in refused(shop, **given)


@pytest.mark.parametrize(
    ("fragment", "message"),
    [
        ("services:\n  api: [\n", "line 3: this is not valid YAML"),
        ("services:\n\tapi: {}\n", "Indent with spaces, not tabs."),
        ("- api\n", "the file is a list, but must be a map"),
        (
            "services:\n  api:\n    command: a\n    command: b\n",
            "line 4: services.api.command is set twice, here and on line 3",
        ),
        (
            "services:\n  api:\n    internal_port: http\n",
            'line 3: services.api.internal_port is "http", but must be a whole number',
        ),
        ("services:\n  api:\n    internal_port: 70000\n", "must be at most 65535"),
        ("services:\n  api:\n    type: wroker\n", 'Did you mean "worker"?'),
        ("services:\n  api:\n    start_timeout: soon\n", 'needs a duration, such as "90s"'),
        ("services:\n  api:\n    environment: [DEBUG]\n", "environment.0 has no value. Write it as KEY=value."),
        (
            "services:\n  api:\n    environment:\n      A: {db}\n",
            "If it starts with a brace or a bracket, put it in quotes.",
        ),
        ("services:\n  my api: {}\n", 'has the key "my api", but needs a name of letters'),
        ("version: 2\n", "a format that a newer Werkmeister writes"),
        ("services:\n  api: {}\n", "line 2: services.api does not say how to run it"),
        (b"services:\n  caf\xe9: {}\n", "line 2: this is not UTF-8 text"),
        pytest.param("#" * 5_000_001, "is larger than 5 MB", id="huge"),
        pytest.param(BOMB, "expands to more than 500000 values", id="aliases"),
        pytest.param("x-a: " + "[" * 100 + "]" * 100, "nests more than 60 levels", id="deep"),
        ("x-a: &a [*a]\n", "an alias contains itself"),
        ({"a": process(port_offset=3), "b": process(port_offset=3)}, "services.b.port_offset is 3, which a has too"),
        ({"a": process(port_offset=10)}, "is 10, but a slot has 10 ports"),
        ({name: process() for name in "abcdefghijk"}, "needs more than the 10 ports of a slot"),
        ({"a": process(depends_on=["b"]), "b": process(depends_on=["a"])}, "makes a cycle: a -> b -> a"),
        ({"a": process(setup_service="migrate")}, 'names "migrate", which is not a setup service'),
        ({"a": process(secrets=["TOKEN", "KEY"])}, "services.a.secrets needs TOKEN and KEY, which"),
        ({"a": process(command=None, image="redis")}, "is process, which needs a command"),
        ({"a": process(path="../other")}, "leads out of the repo"),
        ({"a-b": process(), "a_b": process()}, 'the same hostname and variables as "a-b"'),
        ({"a": process(environment={"B": "{b}"}), "b": process(type="worker")}, "uses {b}, which has no port"),
        ({name: process(feature_router={"hostname": "app"}) for name in "ab"}, "claims app.localhost/, as a does"),
    ],
)
def test_a_wrong_fragment_is_named_by_file_line_and_key(machine, fragment, message):
    machine.repo("shop", files={FRAGMENT: {"services": fragment} if isinstance(fragment, dict) else fragment})
    said = refused(machine, repos="shop")
    assert message in said
    assert f"shop/{FRAGMENT}" in said or "slot" in said


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "config.yaml",
            "ingress: {http_port: 0}",
            "config.yaml, line 1: ingress.http_port is 0, but must be at least 1",
        ),
        ("config.yaml", "ingress: {local_domain: 'http://x'}", "needs a hostname with no scheme or port"),
        ("config.yml", "{}", "config.yml exist, so it is unclear which counts"),
        ("ports.yaml", "feature_slots: {base_port: 65000, count: 10}", "reaches past port 65535"),
        ("services.local.yaml", "disabled_fragments: {a: b}", "disabled_fragments is a map, but must be a list"),
        ("secrets.env", "A=1\n\nTOKEN hunter2\n", "secrets.env, line 3: this is not KEY=value"),
    ],
)
def test_a_wrong_file_in_the_home_is_named(machine, name, content, message):
    machine.repo("shop", {"api": process(secrets=["TOKEN"])})
    machine.write(name, content)
    said = refused(machine)
    assert message in said
    assert "hunter2" not in said


def test_no_free_slot_names_both_ways_out(machine):
    machine.repo("shop", {"api": process()})
    machine.write("ports.yaml", {"feature_slots": {"base_port": machine.base_port, "count": 1}})
    machine.up("first", start=False)
    assert "Remove a feature, or raise feature_slots.count in" in refused(machine)


def test_two_repos_of_one_feature_cannot_both_define_a_service(machine):
    machine.repo("one", {"api": process()})
    machine.repo("two", {"api": process()})
    assert "services.api is also defined in" in refused(machine)
    assert machine.up("x", repos="two", start=False)["services"][0]["name"] == "api"


def test_the_command_names_a_flag_where_a_playbook_names_a_variable(machine):
    machine.repo("app", {"api": process()})
    assert 'or set "standalone" to run' in machine.up("main", ok=False)["msg"]
    assert "or use --standalone to run" in machine.cli("up", "main", "--check", ok=False).err


def test_a_pull_request_of_a_repo_without_a_remote_says_so(machine):
    machine.repo("app", {"api": process()})
    assert "app has no remote to get pull request 42 from" in machine.up("x", pr=42, ok=False)["msg"]


def test_the_demo_is_taken_with_a_warning_unless_it_was_asked_for(machine):
    assert "so this is the demo" in machine.module("sandbox_plan", feature="x")["remarks"][0]
    assert machine.module("sandbox_plan", feature="x", repos="werkmeister-demo")["remarks"] == []
