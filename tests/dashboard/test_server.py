"""The dashboard's server, as a program that has or lacks its token sees it."""

import asyncio
import json
import os
import signal
import socket
import stat
import threading
from urllib.parse import parse_qs, urlsplit

import psutil
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.dashboard.support import PATIENCE, Client, held_up
from tests.support.machine import process
from tests.support.processes import have_ended
from werkmeister.base.clock import wait_until
from werkmeister.base.environment import Environment
from werkmeister.base.events import Kind
from werkmeister.base.home import Home
from werkmeister.dashboard import hub, readings
from werkmeister.dashboard.access import Access
from werkmeister.dashboard.masking import Mask
from werkmeister.lifecycle import worker


def close_code(connection):
    try:
        Client(connection).until(type="never")
    except ConnectionClosed as closed:
        return closed.rcvd.code


def test_it_listens_on_loopback_and_keeps_its_token_private(shop, dashboard):
    assert dashboard.ask("GET", f"/?token={dashboard.token}").status == 200
    uses = psutil.Process(dashboard.process.pid).net_connections()
    assert [use.laddr.ip for use in uses if use.status == "LISTEN"] == ["127.0.0.1"]
    assert stat.S_IMODE((shop.home / "state" / "dashboard.json").stat().st_mode) == 0o600


def test_a_request_with_no_token_is_refused(dashboard):
    for path in ("/", "/?token=", "/?token=wrong", "/?token=%C3%A9"):
        assert dashboard.ask("GET", path).status == 401
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {dashboard.session()}"}):
        answer = dashboard.ask("POST", "/session", **headers)
        assert (answer.status, dashboard.token in answer.text) == (401, False)
    with pytest.raises(InvalidStatus, match="403"), dashboard.socket():
        pass
    for session in ("wrong", Access("another token").session("another token")):
        with dashboard.socket("werkmeister.1", session) as connection, pytest.raises(ConnectionClosed, match="4401"):
            connection.recv(PATIENCE)


def test_a_request_from_a_sandboxs_origin_or_for_another_host_is_refused(shop, dashboard):
    token = {"Authorization": f"Bearer {dashboard.token}"}
    assert dashboard.ask("POST", "/session", Origin=dashboard.origin, **token).status == 200
    for origin in (f"http://api.x.localhost:{shop.http_port}", f"http://127.0.0.1:{shop.base_port}", "null"):
        assert dashboard.ask("POST", "/session", Origin=origin, **token).status == 403
        with pytest.raises(InvalidStatus, match="403"):
            dashboard.socket("werkmeister.1", dashboard.session(), origin=origin).__enter__()
    for host in (f"api.x.localhost:{dashboard.port}", "127.0.0.1.example.com"):
        assert dashboard.ask("POST", "/session", Host=host, Origin=f"http://{host}", **token).status == 403
    framed = {"Sec_Fetch_Site": "same-site", "Sec_Fetch_Dest": "iframe"}
    assert dashboard.ask("GET", f"/?token={dashboard.token}", **framed).status == 403


def test_a_session_ends_under_an_open_socket(dashboard):
    with dashboard.socket("werkmeister.1", Access(dashboard.token, lifetime=1).session(dashboard.token)) as connection:
        assert close_code(connection) == 4401


def test_a_second_command_opens_the_first_with_a_link_that_works_once(shop, dashboard, tmp_path):
    opener = shop.write(tmp_path / "browser", f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    opener.chmod(0o755)
    assert shop.cli("dashboard", env={"BROWSER": str(opener)}).out.strip() == dashboard.link
    (ticket,) = parse_qs(urlsplit((tmp_path / "opened").read_text().strip()).query)["token"]
    assert dashboard.token not in ticket
    assert [dashboard.ask("POST", "/session", Authorization=f"Bearer {ticket}").status for _ in "12"] == [200, 401]
    assert f"running already on port {dashboard.port}" in shop.cli("dashboard", "--new-token", ok=False).err


def test_a_port_that_is_taken_is_named(machine):
    port = next(machine.spare_ports)
    with socket.create_server(("127.0.0.1", port)):
        done = machine.cli("dashboard", "--no-open", "--port", port, ok=False)
    assert (done.code, done.out) == (2, "")
    assert f"Port {port} is held by" in done.err


def test_an_action_that_is_sent_again_is_not_run_twice(shop, dashboard):
    shop.up("saved", repos="shop")
    shop.get("api.saved", "/data", method="PUT", body="kept")
    with dashboard.client() as second:
        with held_up(shop, "saved"):
            with dashboard.client() as first:
                identity = first.send("snapshot", feature="saved")
                assert "busy with another action" in first.ask("down", feature="saved")["error"]
            second.until(type="accepted", id=second.send("snapshot", identity, feature="saved"))
        during = second.until(type="reply", id=identity)
        after = second.ask("snapshot", identity=identity, feature="saved")
    (made,) = (shop.home / "snapshots").iterdir()
    assert during == after
    assert made.name in after["result"]["summary"][0]


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_waits_for_a_running_action_and_a_second_interrupts_it(machine, own_dashboard, presses):
    machine.repo("app", {"api": process()})
    machine.module("workspace", feature="x")
    with held_up(machine, "x"):
        with own_dashboard.client() as client:
            client.send("remove", feature="x")
            client.until_held_up()
        os.killpg(own_dashboard.process.pid, signal.SIGINT)
        assert wait_until(lambda: "Waiting for the end of: remove x." in own_dashboard.errors.read_text(), PATIENCE)
        if presses == 2:
            started = psutil.Process(own_dashboard.process.pid).children(recursive=True)
            os.killpg(own_dashboard.process.pid, signal.SIGINT)
            assert wait_until(lambda: have_ended(started), PATIENCE)
    assert own_dashboard.process.wait(PATIENCE) == 0
    assert machine.workspace("x").exists() == (presses == 2)


@pytest.mark.parametrize(("action", "state"), [("pause", "paused"), ("down", "stopped")])
def test_an_action_streams_its_progress_and_the_new_state_comes_before_its_answer(shop, dashboard, action, state):
    shop.up("saved", repos="shop")
    with dashboard.client() as client:
        assert (
            f"saved is {'paused' if action == 'pause' else 'down'}"
            in client.ask(action, feature="saved")["result"]["summary"][0]
        )
    jobs = [each["job"] for each in client.heard if each["type"] == "job"]
    assert any("api" in step for job in jobs if not job["ended"] for step in job["steps"])
    status = [each for each in client.heard if each.get("part") == "status"][-1]["data"]
    assert {each["name"]: each["state"] for each in status["features"]}["saved"] == state


def test_remove_keeps_work_that_the_user_has_not_seen(shop, dashboard):
    shop.up("edited", repos="shop", start=False)
    worktree = shop.workspace("edited") / "shop"
    (worktree / "seen.txt").touch()
    with dashboard.client() as client:
        shown = client.ask("removal", feature="edited")["result"]
        assert shown["work"] == ["shop: uncommitted changes to seen.txt"]
        assert "seen.txt" in client.ask("remove", feature="edited")["error"]
        (worktree / "later.txt").touch()
        assert "later.txt" in client.ask("remove", feature="edited", accepted=shown["digest"])["error"]
    assert (worktree / "later.txt").exists()


@pytest.mark.parametrize(
    ("action", "params", "words"),
    [
        ("dwon", {}, 'Did you mean "down"?'),
        ("up", {}, "missing a required argument: 'feature'"),
        ("up", {"feature": "nowhere"}, 'There is no feature "nowhere"'),
        ("create", {"feature": "x", "work_type": "chore"}, '"work_type": Input should be'),
        ("create", {"feature": "x", "werkmeister_force": True}, '"werkmeister_force"'),
        ("create", {"feature": "two words"}, "two words"),
        ("create", {"feature": "there"}, '"there" exists already'),
        ("snapshot", {"feature": "there", "name": "../up"}, "cannot be a snapshot's name"),
    ],
)
def test_bad_input_gets_a_clear_error_and_changes_nothing(shop, dashboard, action, params, words):
    shop.write("workspaces/there/.werkmeister/workspace.yml", {"feature": "there"})
    before = shop.files(shop.home / "workspaces")
    with dashboard.client() as client:
        assert words in client.ask(action, **params)["error"]
    assert shop.files(shop.home / "workspaces") == before


@pytest.mark.parametrize("text", ["not json", "[]", '{"id": 1, "action": "up", "params": {}}', b"bytes"])
def test_what_is_no_request_closes_the_socket(dashboard, text):
    with dashboard.client() as client:
        client.socket.send(text)
        assert close_code(client.socket) == 1008


def test_the_machine_is_asked_only_while_a_page_is_open_and_once_for_all_pages(tmp_path, monkeypatch):
    looks = []
    monkeypatch.setattr(readings, "PARTS", {"status": (lambda _run: looks.append(1), 0.001)})

    async def scenario():
        shared, pages = hub.Hub(Home(tmp_path), Environment.of_process()), [hub.Page(), hub.Page()]
        watch = asyncio.create_task(shared.watch("status"))
        await asyncio.sleep(0.1)
        assert not looks
        for page in pages:
            shared.join(page)
        assert await asyncio.to_thread(wait_until, lambda: len(looks) > 3, PATIENCE)
        # The greeting, and one answer that has not changed since.
        assert [page.outbox.qsize() for page in pages] == [2, 2]
        for page in pages:
            shared.leave(page)
        so_far = len(looks)
        await asyncio.sleep(0.2)
        assert len(looks) <= so_far + 1
        watch.cancel()

    asyncio.run(scenario())


def test_a_flood_of_output_reaches_the_page_as_its_last_line_and_not_as_steps(tmp_path, monkeypatch):
    seen = threading.Event()

    def install(run, _operation, _stop):
        run.progress("run install")
        run.detail("write a file")
        for number in range(5000):
            run.listener(Kind.OUTPUT, f"package {number}")
        assert seen.wait(PATIENCE)
        return worker.Result(True, ["done"])

    monkeypatch.setattr(worker, "perform", install)
    monkeypatch.setattr(readings, "PARTS", dict.fromkeys(readings.PARTS, (lambda _run: None, 1)))

    async def scenario():
        shared, page, jobs = hub.Hub(Home(tmp_path), Environment.of_process()), hub.Page(), []
        shared.pages.add(page)
        outcome = shared.start("one", "repair", {})
        while not (jobs and jobs[-1]["output"] == "package 4999"):
            jobs.append(json.loads(await asyncio.wait_for(page.outbox.get(), PATIENCE))["job"])
        seen.set()
        return jobs, await outcome

    jobs, ended = asyncio.run(scenario())
    assert len(jobs) < 500
    assert (ended.steps, ended.output, ended.error) == (["Running install"], None, None)


def test_secrets_stay_masked_when_their_file_is_broken_or_they_are_replaced(tmp_path):
    mask, message = Mask(Home(tmp_path)), {"name": "postgres", "lines": ["postgres and second-key"]}
    (tmp_path / "secrets.env").write_text('PASSWORD=postgres\nOPEN="never closed\n')
    assert mask(message) == {"name": "postgres", "lines": ["******** and second-key"]}
    (tmp_path / "secrets.env").write_text("PASSWORD=second-key\n")
    assert json.dumps(mask(message)["lines"]) == '["******** and ********"]'


def test_a_secret_from_a_command_is_masked_too(machine):
    machine.repo("app", {"api": process(secrets=["TOKEN"])})
    machine.write("services.local.yaml", {"secret_commands": {"TOKEN": "echo open-sesame"}})
    machine.up("x", start=False)
    assert Mask(Home(machine.home))({"text": "say open-sesame"}) == {"text": "say ********"}
