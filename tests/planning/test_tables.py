"""A toolchain or a store is one row of its table."""

from tests.planning.support import BASE_PORT, fragment, plan
from tests.support.machine import process
from werkmeister.model import compose_kinds, stores, toolchains
from werkmeister.model.compose import Project
from werkmeister.model.stores import Login, Store
from werkmeister.model.toolchains import Install, Toolchain


def test_one_more_toolchain_row_gives_an_install_a_cache_and_a_test_command(monkeypatch):
    row = Toolchain(
        "pdm",
        toolchains.PYTHON,
        ("pdm.lock",),
        cache={"detect": ["pdm.lock"], "env": {"PDM_CACHE_DIR": "{path}"}},
        install=Install("pdm sync", "pyproject.toml", rank=-1, own_install=r"\bpdm sync\b"),
        test="pdm run pytest",
    )
    monkeypatch.setattr(toolchains, "TABLE", (*toolchains.TABLE, row))
    services = {"api": {"command": "serve"}, "own": {"command": "pdm sync && serve"}}
    units = plan(fragment(services), dict.fromkeys(("pdm.lock", "pyproject.toml", "requirements.txt"), "")).stack.units
    assert (units["api"].needs, units["own"].needs) == (["api-pdm-install"], [])
    assert "\npdm sync " in units["api-pdm-install"].command
    assert units["api-pdm-install"].inputs == ["pdm.lock", ".python-version", "pyproject.toml", ".venv/.gitignore"]
    assert units["api"].environment["WERKMEISTER_PROGRAMS"] == "/app/.venv/bin"
    assert units["api"].environment["PDM_CACHE_DIR"] == "/werkmeister/caches/pdm"
    assert toolchains.tests_by_lock_file("python3 -m pytest")["pdm.lock"] == "pdm run pytest"


def test_one_more_store_row_gives_a_port_a_url_and_a_variable_in_fragments_and_compose_files(monkeypatch):
    row = Store(
        "clickhouse",
        8123,
        images=("clickhouse-server",),
        servers=("clickhouse-server",),
        aliases=("clickhouse", "clickhouse-server"),
        variable="CLICKHOUSE_URL",
        login=Login(user=("CLICKHOUSE_USER",), database=("CLICKHOUSE_DB",), default_user="default"),
    )
    monkeypatch.setattr(stores, "TABLE", (*stores.TABLE, row))
    image = {"image": "clickhouse/clickhouse-server:25"}
    planned = plan(fragment({"events": {"type": "datastore", **image}, "api": process()}))
    assert planned.stack.units["events"].container["ports"] == [f"127.0.0.1:{BASE_PORT + 1}:8123"]
    assert planned.environment("api")["CLICKHOUSE_URL"] == f"clickhouse://127.0.0.1:{BASE_PORT + 1}"
    composed = {**image, "environment": {"CLICKHOUSE_DB": "shop"}}
    assert compose_kinds.main_port(Project("app", None, "compose.yaml", {}), composed) == 8123
    assert compose_kinds.url_pattern(composed, 8123) == "clickhouse://default@{host}:{port}/shop"


def test_the_orders_that_go_into_digests_are_the_released_ones():
    """Another order would restart running containers, and run their setup services again, on an upgrade."""
    files = ("build.gradle", "pom.xml", "go.mod", "Cargo.toml", "uv.lock", "setup.py", "turbo.json", "bun.lock")
    files = dict.fromkeys((*files, "yarn.lock", "pnpm-lock.yaml", "package.json"), "")
    written = fragment({"api": {"command": "a", "setup_service": "job"}}, setup_services={"job": {"command": "b"}})
    stack = plan(written, files).stack
    assert [name.rpartition("-")[2] for name in stack.shared_volumes] == [
        *("npm", "pnpm", "yarn", "bun", "turbo", "pip", "uv", "cargo", "go", "maven", "gradle")
    ]
    assert stack.units["job"].inputs == [
        *("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"),
        *("uv.lock", "poetry.lock", "Pipfile.lock", "requirements*.txt", "Cargo.lock", "go.sum", "Gemfile.lock"),
        *("composer.lock", "gradle.lockfile", "pom.xml", "mix.lock"),
    ]
