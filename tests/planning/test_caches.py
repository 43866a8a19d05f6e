"""Which caches a feature's services get, and where."""

from tests.planning.support import HOME, fragment, plan
from tests.support.machine import process
from werkmeister.base.home import Home

GEMS = {"gems": {"path": "/gems", "detect": "Gemfile", "env": {"BUNDLE_PATH": "/gems/bundle"}}}
JVM = {"jvm": {"caches": ["gradle"]}}


class DefaultHome(Home):
    prefix = "werkmeister"


def caches(written, files):
    return {name: sorted(service.caches) for name, service in plan(written, files).selection.everything.items()}


def test_a_service_gets_each_cache_detected_in_its_folder_or_a_parent_plus_its_archetypes():
    services = {
        "api": process(path="services/api", archetype="jvm"),
        "other": process(path="./tools/other/"),
        "db": {"type": "datastore", "image": "redis", "command": "redis-server"},
        "built": {"dockerfile": "Dockerfile"},
    }
    files = {"turbo.json": "", "services/go.work": "", "services/api/Cargo.toml": "", "services/api/deep/pom.xml": ""}
    found = caches(fragment(services, archetypes=JVM), files)
    assert found == {"api": ["cargo", "go", "gradle", "turbo"], "other": ["turbo"], "db": [], "built": []}


def test_a_services_own_caches_replace_both_and_an_empty_list_opts_out():
    services = {"own": process(archetype="jvm", caches=["pip"]), "none": process(archetype="jvm", caches=[])}
    assert caches(fragment(services, archetypes=JVM), {"go.mod": ""}) == {"own": ["pip"], "none": []}


def test_a_setup_service_gets_the_union():
    services = {
        "a": process(path="a", setup_service="both"),
        "b": process(caches=["pip"], depends_on=["both"]),
        "c": process(caches=[], setup_service="alone"),
    }
    setups = {name: {"command": "true"} for name in ("both", "alone")}
    found = caches(fragment(services, setup_services=setups), {"a/go.mod": "", "turbo.json": ""})
    assert (found["both"], found["alone"]) == (["go", "pip", "turbo"], [])


def test_a_services_own_environment_and_mounts_win():
    web = {"command": "true", "environment": {"NPM_CONFIG_CACHE": "/mine"}, "extra_volumes": ["own:/gems"]}
    stack = plan(fragment({"web": web}, caches=GEMS), {"package.json": "{}", "Gemfile": ""}).stack
    assert {"npm_config_cache", "BUNDLE_PATH"}.isdisjoint(stack.units["web"].environment)
    assert [name.rpartition("-")[2] for name in stack.shared_volumes] == ["npm"]


def test_containers_never_share_a_gradle_home_or_a_volume_with_another_user():
    written = fragment({"a": {"command": "true"}, "b": {"command": "true", "user": "gradle"}})
    stacks = [plan(written, {"build.gradle": ""}, feature=feature).stack for feature in "xy"]
    assert len({unit.environment["GRADLE_USER_HOME"] for stack in stacks for unit in stack.services}) == 4
    assert [name.split("-", 2)[2] for name in stacks[0].shared_volumes] == ["gradle", "gradle-as-gradle"]


def test_only_the_default_home_uses_the_earlier_tools_volume_and_only_while_it_has_none_of_its_own():
    def used(home, *volumes):
        planned = plan(fragment({"api": {"command": "true"}}), {"go.mod": ""}, home=home, volumes=volumes)
        return list(planned.stack.shared_volumes)

    default = DefaultHome(HOME.path)
    assert used(default, "sandbox-go") == ["sandbox-go"]
    assert used(default) == used(default, "sandbox-go", "werkmeister-go") == ["werkmeister-go"]
    assert used(HOME, "sandbox-go") == [f"{HOME.prefix}-go"]
