"""The default feature, the login callback, HTTPS and a custom domain."""

import http.client
import json
import socket
import ssl
import urllib.request
from urllib.parse import quote

import pytest

from tests.support.machine import process
from werkmeister.drivers import ports


def direct(port):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/") as answer:
        return json.load(answer)["feature"]


def test_use_lends_the_shared_hosts_and_the_usual_ports_until_another_is_picked(machine):
    usual, busy = next(machine.spare_ports), next(machine.spare_ports)
    machine.repo("app", {"web": process(internal_port=usual), "db": process(type="datastore", internal_port=busy)})
    for name in ("x", "007"):
        machine.up(name)
    with socket.create_server(("127.0.0.1", busy)):
        done = machine.cli("use", "x")
        assert f"db does not get localhost:{busy}: " in done.err
        assert "holds it, and is left alone" in done.err
        assert f"web  localhost:{usual}  http://web.localhost:{machine.http_port}" in done.out
        assert (machine.get("web").json["feature"], direct(usual)) == ("x", "x")
        assert machine.module("default_feature", feature="x")["changes"] == machine.up("x")["changes"] == []
    assert machine.get("web", headers={"Cookie": "x-feature=007"}).json["feature"] == "007"

    machine.module("default_feature", feature="007")
    assert (machine.get("web").json["feature"], direct(usual), direct(busy)) == ("007", "007", "007")
    assert machine.status()["proxy"]["default"] == "007"
    machine.remove("007")
    assert (machine.get("web").status, ports.is_busy(usual)) == (404, False)
    machine.module("default_feature", feature="x")
    machine.cli("use", "--none")
    assert (machine.get("web").status, ports.is_busy(usual)) == (404, False)


@pytest.fixture(scope="module")
def secure(new_machine_for_module):
    machine = new_machine_for_module()
    machine.https_port = next(machine.spare_ports)
    ingress = {"http_port": machine.http_port, "https_port": machine.https_port, "local_domain": "dev.example.test"}
    machine.write("config.yaml", {"ingress": ingress})
    machine.repo("app", {"web": process()})
    machine.result = machine.up("x")
    machine.up("y")
    return machine


def over_tls(machine, host):
    trust = ssl.create_default_context(cafile=machine.cli("certificate").out.strip())
    connection = http.client.HTTPConnection(host, machine.https_port)
    connection.sock = trust.wrap_socket(
        socket.create_connection(("127.0.0.1", machine.https_port)), server_hostname=host
    )
    connection.request("GET", "/")
    return json.load(connection.getresponse())


def test_https_works_on_a_custom_domain_and_no_trust_store_is_touched(secure):
    url = f"https://web.x.dev.example.test:{secure.https_port}"
    answer = over_tls(secure, "web.x.dev.example.test")
    assert (answer["feature"], answer["headers"]["X-Forwarded-Proto"]) == ("x", "https")
    assert answer["env"]["WEB_PUBLIC_URL"] == secure.result["services"][0]["url"] == url
    assert secure.get("web.y.dev.example.test.").json["feature"] == "y"
    with (
        pytest.raises(ssl.SSLCertVerificationError),
        socket.create_connection(("127.0.0.1", secure.https_port)) as plain,
    ):
        ssl.create_default_context().wrap_socket(plain, server_hostname="web.x.dev.example.test")
    with pytest.raises(ssl.SSLError, match="INTERNAL_ERROR"):
        over_tls(secure, "bank.example.com")
    assert secure.up("x")["changes"] == []


@pytest.mark.parametrize("query", ["redirect_uri={0}&state=a%2Bb&scope=x", "state=a%2Bb&scope=x&redirect_uri={0}"])
@pytest.mark.parametrize("slug", ["x", "y"])
def test_a_login_returns_from_plain_localhost_to_the_feature_that_began_it(secure, slug, query):
    host = f"web.{slug}.dev.example.test"
    callback = secure.get(f"{host}.").json["env"]["WERKMEISTER_CALLBACK_ORIGIN"] + "/auth/done"
    assert callback == f"http://localhost:{secure.http_port}/auth/done"
    provider = "https://provider.example/authorize?" + query.format(quote(callback, safe=""))
    sent = secure.get(f"{host}.", "/redirect", method="POST", body=provider).headers["Location"]
    assert sent == provider.replace("state=", f"state=wm_{host}_")
    back = secure.get("localhost.", f"/auth/done?code=1%262&state=wm_{host}_a%2Bb&iss=p")
    assert (back.status, back.headers["Location"]) == (
        303,
        f"https://{host}:{secure.https_port}/auth/done?code=1%262&state=a%2Bb&iss=p",
    )


def test_any_other_redirect_is_left_alone(secure):
    other = "https://provider.example/authorize?redirect_uri=https%3A%2F%2Fshop.example%2F&state=a"
    assert secure.get("web.x.dev.example.test.", "/redirect", method="POST", body=other).headers["Location"] == other


@pytest.mark.parametrize(
    "state",
    ["wm_other.example_a", "wm_web.gone.dev.example.test_a", "wm_web.x.dev.example.test@other.example_a", "unmarked"],
)
def test_a_login_that_names_no_known_feature_is_sent_nowhere(secure, state):
    answer = secure.get("localhost.", f"/auth/done?code=1&state={state}")
    assert (answer.status, "Location" in answer.headers) == (404, False)
    assert "This login names no known feature" in answer.text
