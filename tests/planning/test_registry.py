"""What the registry's files add up to in a plan."""

import pytest

from tests.planning.support import BASE_PORT, fragment, plan
from tests.support.machine import process
from werkmeister.base.errors import InputError

CLEAN = """\
services:
  api:
    runtime: process
    command: serve
    port_offset: 7
    depends_on: [db]
    environment:
      DEBUG: no
      MODE: 0755
      QUERY: a=b
  db:
    type: datastore
    runtime: process
    command: store
"""


AS_LIST = (
    CLEAN.replace("DEBUG: no", "- DEBUG=no").replace("MODE: 0755", "- MODE=0755").replace("QUERY: a=b", "- QUERY=a=b")
)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(": 7", ': "7"'),
        AS_LIST,
        CLEAN.replace("[db]", "db"),
        CLEAN.replace("[db]", "{db: {condition: service_healthy}}"),
        "---\nx-host: &host {runtime: Process}\n" + CLEAN.replace("runtime: process", "<<: *host") + "---\n",
    ],
    ids=["clean", "bom", "utf16", "crlf", "quoted", "list", "one", "compose", "anchors"],
)
def test_files_read_the_same_however_they_were_saved(content):
    env = plan(content).environment("api")
    assert {key: env[key] for key in ("PORT", "DEBUG", "MODE", "QUERY", "DB_URL")} == {
        "PORT": str(BASE_PORT + 7),
        "DEBUG": "no",
        "MODE": "0755",
        "QUERY": "a=b",
        "DB_URL": f"tcp://127.0.0.1:{BASE_PORT + 1}",
    }


def test_local_overrides_merge_maps_replace_lists_and_take_values_back():
    api = process(environment={"KEPT": "1", "CHANGED": "1"}, depends_on=["db"], port_offset=5)
    written = fragment({"api": api, "db": process(), "mail": process(), "dropped": process()})
    local = {"environment": {"CHANGED": "2"}, "depends_on": ["mail"], "port_offset": None}
    overrides = {"services": {"api": local, "dropped": None}}
    env = plan(written, local=overrides, services="api").environment("api")
    assert (env["KEPT"], env["CHANGED"], env["PORT"]) == ("1", "2", str(BASE_PORT + 1))
    assert ("MAIL_URL" in env, "DB_URL" in env) == (True, False)
    with pytest.raises(InputError, match="not a service"):
        plan(written, local=overrides, services="dropped")


def test_an_archetype_gives_defaults_that_the_service_overrides():
    services = {"api": {"archetype": "echo", "environment": {"B": "own"}}}
    written = fragment(services, archetypes={"echo": process(environment={"A": "default", "B": "default"})})
    env = plan(written).environment("api")
    assert (env["A"], env["B"]) == ("default", "own")
