"""What each service is told of the others."""

import pytest

from tests.planning.support import BASE_PORT, fragment, plan
from tests.support.machine import process


def test_two_stores_of_one_kind_leave_the_shorthand_unset():
    stores = {name: process(type="datastore", health_endpoint="redis") for name in ("cache", "queue")}
    assert "REDIS_URL" not in plan(fragment(stores)).stack.variables
    assert "REDIS_URL" in plan(fragment(stores), services="cache").stack.variables


@pytest.mark.parametrize(
    ("store", "variable", "url"),
    [
        ({"image": "postgis/postgis:17"}, "DATABASE_URL", "postgres://postgres@{}/postgres"),
        (
            {"image": "postgres", "environment": {"POSTGRES_USER": "shop", "POSTGRES_PASSWORD": "p@ss"}},
            "DATABASE_URL",
            "postgres://shop:p%40ss@{}/shop",
        ),
        ({"image": "valkey/valkey"}, "REDIS_URL", "redis://{}"),
    ],
)
def test_a_stores_image_gives_it_a_url_that_differs_for_processes_and_containers(store, variable, url):
    planned = plan(fragment({"db": {"type": "datastore", **store}, "here": process(), "there": {"command": "serve"}}))
    usual_port = 6379 if variable == "REDIS_URL" else 5432
    assert planned.environment("here")[variable] == url.format(f"127.0.0.1:{BASE_PORT + 1}")
    assert planned.environment("there")[variable] == url.format(f"db:{usual_port}")
