import socket

from tests.support.cluster import until, who
from tests.support.cluster_site import Site
from tests.support.machine import process

PLUGIN = """\
#!/bin/sh
token=$(cat "$0.$AWS_PROFILE") || { echo "The SSO session has expired" >&2; exit 1; }
printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}' "$token"
"""


def test_targets_by_service_deployment_selector_or_prefix_and_ports_by_number_or_name(site, redis):
    site.namespace.pod("cache-0", redis["one"])
    site.namespace.pod("decoy-0", redis["two"])
    site.namespace.service("cache")
    site.namespace.deployment("cache")
    elsewhere = site.cluster.namespace()
    elsewhere.pod("cache-0", redis["two"])
    targets = {
        "service": {"k8s_service": "cache", "k8s_port": 80},
        "named": {"k8s_service": "cache", "k8s_port_name": "front"},
        "deployment": {"k8s_deployment": "cache", "k8s_port_name": "main"},
        "selector": {"k8s_selector": "app in (cache),!absent"},
        "elsewhere": {"k8s_pod_prefix": "cache", "k8s_namespace": elsewhere.name},
    }
    site.declare(**targets)
    site.hold()
    assert {name: who(site.ports[name]) for name in targets} == dict.fromkeys(targets, "one") | {"elsewhere": "two"}


def test_the_prefix_api_does_not_pick_api_worker_and_a_pod_that_is_not_ready_is_not_picked(site, redis):
    site.namespace.pod("api-worker-5d8f7c9b6-x2v4q", redis["two"])
    site.namespace.pod("api-7c9b65d8f-q4v2x", redis["one"], ready=False)
    site.declare(api={"k8s_timeout": "0.1s"})
    site.hold(ok=False)
    assert "is ready. There is: api-7c9b65d8f-q4v2x." in site.until("api", state="no_pod")["reason"]
    site.namespace.pod("api-7c9b65d8f-zzzzz", redis["two"], ready=False)
    site.namespace.set_ready("api-7c9b65d8f-q4v2x", True)
    assert who(site.ports["api"]) == "one"


def test_the_context_is_pinned_when_the_forward_is_declared(site, redis):
    site.namespace.pod("redis", redis["one"])
    site.declare(redis={})
    site.hold()
    site.machine.run("kubectl", "config", "set-context", "dev", "--namespace=kube-system")
    site.machine.run("kubectl", "config", "use-context", "away")
    assert site.hold()["changes"] == []
    site.machine.module("forward", state="restarted")
    assert who(site.ports["redis"]) == "one"
    site.machine.module("forward", feature="x", state="stopped")
    site.machine.env["KUBECONFIG"] = str(site.machine.write("other", site.config | {"current-context": "away"}))
    assert site.hold()["forwards"][0]["target"] == f"dev/{site.namespace.name}/pod_prefix/redis:6379"
    assert who(site.ports["redis"]) == "one"


def test_an_expired_cluster_login_is_its_own_state_and_names_the_fix(machine, cluster, redis):
    plugin = machine.write("plugin", PLUGIN)
    plugin.chmod(0o755)
    machine.env["AWS_PROFILE"], token = "team", plugin.with_suffix(".team")
    login = {"apiVersion": "client.authentication.k8s.io/v1", "command": str(plugin), "interactiveMode": "Never"}
    site = Site(machine, cluster, sso={"exec": login})
    site.namespace.pod("redis", redis["one"])
    site.declare(redis={"k8s_context": "sso"})
    message = site.hold(ok=False)["msg"]
    assert "login_expired" in message
    assert "The SSO session has expired" in message
    assert "Log in again, until `kubectl --context sso get pods` works" in message

    token.write_text("a-token-that-has-run-out")
    until(lambda: "Unauthorized" in site.verdict("redis")["reason"])
    assert site.verdict("redis")["state"] == "login_expired"
    token.write_text("admin")
    site.until("redis", state="healthy")
    assert who(site.ports["redis"]) == "one"

    token.unlink()
    site.kubectl("redis").kill()
    site.until("redis", state="login_expired")


def test_each_kind_of_trouble_is_told_apart_per_forward_in_status(machine, cluster, redis):
    site = Site(machine, cluster, stranger={"token": "stranger"}, reader={"token": "reader"})
    rbac = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{site.namespace.name}"
    about, rule = {"name": "read"}, {"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list"]}
    cluster.api("POST", f"{rbac}/roles", {"metadata": about, "rules": [rule]})
    binding = {"roleRef": {"kind": "Role", **about}, "subjects": [{"kind": "User", "name": "reader"}]}
    cluster.api("POST", f"{rbac}/rolebindings", {"metadata": about, **binding})
    site.namespace.pod("fine", redis["one"])
    site.namespace.pod("deaf", None)
    site.namespace.service("fine")
    cases = {
        "fine": ({}, "healthy", ""),
        "typo": ({"k8s_context": "deve"}, "unknown_context", 'no context "deve". Did you mean "dev"?'),
        "listing": ({"k8s_context": "stranger"}, "denied", 'cannot list resource "pods"'),
        "forwarding": ({"k8s_context": "reader", "k8s_pod_prefix": "fine"}, "denied", 'resource "pods/portforward"'),
        "fin": ({}, "no_pod", 'Did you mean "fine"?'),
        "service": ({"k8s_service": "fin"}, "not_found", 'no Service "fin". Did you mean "fine"?'),
        "selector": ({"k8s_selector": "app in fine"}, "not_found", "Check k8s_selector"),
        "port": ({"k8s_pod_prefix": "fine", "k8s_port_name": "http"}, "not_found", "It has: 6379 (main)"),
        "deaf": ({}, "unhealthy", "nothing listens there"),
        "away": ({"k8s_context": "away"}, "unreachable", "Connection refused"),
        "busy": ({"k8s_pod_prefix": "fine"}, "port_busy", "(pid "),
    }
    site.declare(**{name: keys for name, (keys, _state, _words) in cases.items()})
    with socket.create_server(("127.0.0.1", site.ports["busy"])):
        assert site.hold(ok=False)["error_kind"] == "unavailable"
        for name, (_keys, state, _words) in cases.items():
            site.until(name, state=state)
        until(lambda: cases["deaf"][2] in site.verdict("deaf")["reason"])
        found = {each["name"]: each for each in machine.status()["forwards"]}
        for name, (_keys, state, words) in cases.items():
            assert (found[name]["state"], words in (found[name]["reason"] or "")) == (state, True), found[name]
    site.until("busy", state="healthy")


def test_no_kubeconfig_is_its_own_state_and_the_next_up_mends_it(site, redis):
    site.namespace.pod("redis", redis["one"])
    site.declare(redis={})
    site.kubeconfig.unlink()
    assert f"no_kubeconfig. There is no kubeconfig at {site.kubeconfig}" in site.hold(ok=False)["msg"]
    assert site.machine.status()["forwards"][0]["state"] == "no_kubeconfig"
    site.kubeconfig.write_text("contexts: [}")
    assert f"{site.kubeconfig} is not a kubeconfig" in site.hold(ok=False)["msg"]
    site.machine.write(site.kubeconfig, site.config)
    site.hold()
    assert who(site.ports["redis"]) == "one"


def test_an_unreachable_cluster_fails_only_the_features_that_need_it(site):
    site.declare(redis={"k8s_context": "away", "k8s_timeout": "2s"})
    site.machine.repo("site", {"site": process()})
    failed = site.machine.up("needy", repos="app", ok=False)
    assert "The forward redis is not healthy after 2 s (k8s_timeout)" in failed["msg"]
    assert failed["error_kind"] == "unavailable"
    site.until("redis", state="unreachable")
    site.machine.up("other", repos="site")
    assert site.machine.get("site.other").status == 200
    assert site.machine.up("other")["changes"] == []
