import asyncio
import sys
from unittest import mock

import pytest

from werkmeister.daemon.forwarder import finder, keeper, pods
from werkmeister.daemon.forwarder.errors import ForwardError
from werkmeister.model.forwards import Forward


def pod(name, owner=None, kind="ReplicaSet", **about):
    if owner:
        about["ownerReferences"] = [{"kind": kind, "name": owner, "controller": True}]
        about["labels"] = {"pod-template-hash": "x"} if kind == "ReplicaSet" else {}
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    return {"metadata": {"name": name, **about}, "status": status}


@pytest.mark.parametrize(
    ("candidate", "is_picked"),
    [
        (pod("api"), True),
        (pod("api-0"), True),
        (pod("api-x2v4q"), True),
        (pod("api-5d8f7c9b6-x2v4q"), True),
        (pod("api-5d8f7-x2v4q", "api-5d8f7"), True),
        (pod("api-2", "api", "StatefulSet"), True),
        (pod("apiary-0"), False),
        (pod("api-admin"), False),
        (pod("api-worker-0"), False),
        (pod("api-worker-x2v4q"), False),
        (pod("api-worker-5d8f7c9b6-x2v4q", "api-worker-5d8f7c9b6"), False),
        (pod("api-grpcv2-x2v4q", "api-grpcv2", "DaemonSet"), False),
        (pod("api-29012345-x2v4q", "api-29012345", "Job"), False),
    ],
)
def test_a_prefix_is_the_whole_name_of_a_workload(candidate, is_picked):
    assert pods.has_prefix(candidate, "api") == pods.has_prefix(candidate, "api-") == is_picked


def test_the_pod_in_use_is_kept_and_else_the_newest_that_has_not_just_failed_is_taken():
    old, new = pod("old", creationTimestamp="2025"), pod("new", creationTimestamp="2026")
    leaving = pod("leaving", creationTimestamp="2027", deletionTimestamp="2027")
    assert pods.choose([old, new, leaving], None, None) is new
    assert pods.choose([old, new], "old", None) is old
    assert pods.choose([old, new], None, "new") is old
    assert pods.choose([new], None, "new") is new
    assert pods.choose([leaving], "leaving", None) is None


def test_a_services_port_is_found_by_number_or_name_and_a_wrong_name_lists_the_real_ones():
    ports = [{"name": "web", "port": 80, "targetPort": "http"}, {"name": "admin", "port": 81, "targetPort": 9000}]
    service = {"metadata": {"name": "api"}, "spec": {"ports": ports}}
    assert [pods.behind_service(service, wanted) for wanted in (80, "admin", 9000)] == ["http", 9000, 9000]
    for wanted in ("metrics", None):
        with pytest.raises(ForwardError, match=r"It has: 80 \(web\), 81 \(admin\)\. Set k8s_port"):
            pods.behind_service(service, wanted)


def test_a_search_that_cannot_start_says_so_and_the_next_one_starts_anew(tmp_path):
    async def trouble_of(search):
        with pytest.raises(ForwardError) as raised:
            await asyncio.wait_for(search.find(Forward("redis", 1, "service", "redis")), 30)
        return raised.value

    async def search_twice():
        search = finder.Finder(tmp_path / "lookups")
        with mock.patch.object(sys, "executable", str(tmp_path / "gone")):
            first = await trouble_of(search)
        return first, await trouble_of(search)

    first, second = asyncio.run(search_twice())
    assert (first.state, second.state) == ("unknown", "no_kubeconfig")
    assert "No such file" in first.reason


def test_retries_back_off_with_jitter_and_stay_prompt_while_an_outage_is_young():
    first, young, old = ([keeper.pause(*case) for _try in range(50)] for case in ((0, 0), (30, 60), (9999, 3600)))
    assert max(first) < min(young) <= max(young) <= 2 < min(old) <= max(old) <= 15
    assert len(set(young)) == 50


def test_waking_from_sleep_has_every_forward_try_at_once():
    kept, tick, night = mock.Mock(), (0, 2), (2, 30000)
    with (
        mock.patch.object(keeper, "time", **{"time.side_effect": [*tick, *night, *tick, EOFError]}),
        mock.patch.object(asyncio, "sleep", mock.AsyncMock()),
        pytest.raises(EOFError),
    ):
        asyncio.run(keeper.wake_after_sleep({1: kept}))
    kept.nudge.assert_called_once()
