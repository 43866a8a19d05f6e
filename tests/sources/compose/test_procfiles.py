import pytest

from tests.support.machine import SERVE


def test_a_repo_with_only_a_procfile_runs_on_the_host_with_its_env_file(machine):
    procfile = f"# processes\r\nweb: {SERVE}\r\n\r\nclock:sleep 600\r\nrelease: echo released > text.txt\r\n"
    files = {"Procfile": procfile, ".gitignore": ".env\n", ".env": "PORT=5000\nWORD='{web} {{home}}'\n"}
    machine.repo("app", files={**files, "config/application.rb": ""})
    machine.up("x", repos=["app"])
    services, answer = machine.services("x"), machine.get("web.x").json
    assert {name: (each["runtime"], each["state"], each["type"]) for name, each in services.items()} == {
        "web": ("process", "healthy", "web"),
        "clock": ("process", "healthy", "worker"),
    }
    assert (answer["port"], answer["text"]) == (services["web"]["port"], "released\n")
    assert (answer["env"]["WORD"], answer["env"]["RAILS_DEVELOPMENT_HOSTS"]) == ("{web} {{home}}", ".x.localhost")
    assert (machine.workspace("x") / "app" / ".env").exists()
    assert machine.up("x")["changes"] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("web: a\njust a command\n", 'Procfile, line 2: this is not "name: command"'),
        ("web: a\n\nweb: b\n", "Procfile, line 3: web is set twice, here and on line 1"),
        ("web: echo '\xa0'\nclock:\xa0a\n", "Procfile, line 2: this has a no-break space"),
        ("release: a\n", "names no process to keep running"),
    ],
)
def test_a_bad_procfile_is_refused_with_its_line(machine, text, message):
    machine.repo("app", files={"Procfile": text})
    assert message in machine.up("x", repos=["app"], ok=False)["msg"]
    assert not machine.workspace("x").exists()
