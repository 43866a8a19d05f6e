"""An image is built again when the source that it copies in changes."""

from types import SimpleNamespace

import pytest

from tests.support import needs
from tests.support.machine import SERVE, process
from werkmeister.model.facts import Facts
from werkmeister.model.stack import Role, RuntimeKind, Stack, Unit
from werkmeister.parts.stack import image_sources
from werkmeister.parts.stack.container_project import Project

EDITS = ("src/a.py", "src/a.md", "src/keep.md", "conf/b.ini", "dist/c.js", "src/app.log", "node_modules/d.js")
SOURCE = ["src/a.py", "src/keep.md"]


@pytest.mark.parametrize(
    ("dockerfile", "build", "counted"),
    [
        ("FROM a\nCOPY . /srv", {}, ["conf/b.ini", *SOURCE]),
        ('FROM a\nadd --chown=1 ["./src/", "/srv/"]', {}, SOURCE),
        ("FROM a\nCOPY conf/*.ini \\\n# why\n  dist /srv/", {}, ["conf/b.ini", "dist/c.js"]),
        ("FROM a\nWORKDIR /app\nCOPY . .", {}, []),
        ("FROM a\nCOPY . .", {}, []),
        ("FROM a\nCOPY src src\nWORKDIR /app", {}, SOURCE),
        ("FROM a\nCOPY . /srv", {"mount": "/srv/src"}, ["conf/b.ini"]),
        ("FROM a\nARG PART=src\nENV TO=/srv\nCOPY ${PART} $TO", {"args": {"PART": "conf"}}, ["conf/b.ini"]),
        ("FROM a AS b\nWORKDIR /app\nCOPY src .\nFROM c\nCOPY --from=b /app/bin /bin", {}, SOURCE),
        ("FROM a AS b\nCOPY src /x\nFROM c\nCOPY --from=b /x /app", {}, []),
        ("FROM a AS dev\nCOPY conf /etc\nFROM dev\nCOPY src /srv", {"target": "dev"}, ["conf/b.ini"]),
        ("FROM a\nRUN --mount=type=bind,source=conf,target=/c make", {}, ["conf/b.ini"]),
        ("FROM a\nRUN <<END\nCOPY src /srv\nEND\nADD https://example.com/src /srv\nCOPY --from=d src /srv", {}, []),
    ],
)
def test_source_counts_if_it_is_copied_and_neither_ignored_nor_under_a_mount(machine, dockerfile, build, counted):
    """The image works in /app, where the repo is mounted."""
    files = {"Dockerfile": dockerfile, ".dockerignore": "**/*.md\n!src/keep.md\n", ".gitignore": "dist\n"}
    repo = machine.repo("app", files=files | {"src/a.py": "", "conf/b.ini": "", "dist/c.js": ""})
    mount = {"type": "bind", "source": str(repo), "target": build.get("mount", "/app")}
    container = {"build": {"context": str(repo), **build}, "volumes": [mount]}
    unit = Unit("web", Role.SERVICE, "web", RuntimeKind.CONTAINER, str(repo), container=container)
    stack = Stack("x", "x", 1, "", "", {"web": unit}, {})
    project, found = Project(SimpleNamespace(env=machine.environment), stack, Facts()), []
    for name in EDITS:
        image_sources.notice(project, unit, SimpleNamespace(working_folder="/app"), is_current=False)
        project.facts.builds["web"]["pending"] = None
        machine.write(repo / name, "edited")
        project.surveyor.clear()
        found += [reason.split()[0]] if (reason := image_sources.difference(project, unit)) else []
    assert sorted(found) == counted


@pytest.mark.docker
def test_up_builds_again_when_copied_source_changes_and_not_for_what_the_app_writes(machine):
    dockerfile = f"FROM {needs.image('busybox')}\nCOPY . /srv\nRUN test ! -e /srv/broken\n"
    services = {
        "web": {"dockerfile": "Dockerfile", "command": 'exec httpd -f -p "$PORT" -h /srv/src', "health_endpoint": "/"},
        "writer": process(command=f"(while :; do echo >> ticks; sleep 0.1; done) & {SERVE}"),
    }
    machine.repo("app", services, {"Dockerfile": dockerfile, "src/index.html": "old"})
    assert "ticks changed while x started" in machine.cli("up", "x").err
    worktree = machine.workspace("x") / "app"
    assert (machine.up("x")["changes"], machine.services("x")["web"]["stale"]) == ([], None)

    (worktree / "src" / "index.html").write_text("new")
    web = machine.services("x")["web"]
    assert (web["state"], web["stale"]) == ("healthy", "src/index.html changed since its image was built")
    assert {"build the image of web", "restart web"} <= set(machine.up("x", check=True)["changes"])
    (worktree / "broken").touch()
    assert "Could not build web" in machine.up("x", ok=False)["msg"]
    assert machine.get("web.x").text == "old"
    assert machine.services("x")["web"]["stale"]

    (worktree / "broken").unlink()
    assert "restart writer" not in machine.up("x")["changes"]
    assert (machine.get("web.x").text, machine.services("x")["web"]["stale"]) == ("new", None)
    machine.git(worktree, "commit", "--all", "--message=new")
    assert machine.up("x")["changes"] == []
