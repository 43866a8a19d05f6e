import hashlib
import json
from ipaddress import IPv4Network

import pytest

from werkmeister.base.errors import InputError
from werkmeister.drivers.containers import docker, subnets

LINUX = """\
0.0.0.0/1 via 10.8.0.1 dev tun0
default via 192.168.1.1 dev wlan0
10.213.0.0/25 dev tun0 scope link
128.0.0.0/1 via 10.8.0.1 dev tun0
blackhole 10.9.0.0/16
10.8.0.1 dev tun0
"""
MACOS = """\
Destination        Gateway            Flags           Netif Expire
0/1                10.8.0.1           UGScg           utun4
default            192.168.1.1        UGScg             en0
10.213/25          10.8.0.1           UGSc            utun4
128.0/1            10.8.0.1           UGSc            utun4
192.168.1          link#11            UCS               en0      !
"""


@pytest.mark.parametrize(
    ("table", "routes"),
    [(LINUX, ["10.213.0.0/25", "10.9.0.0/16", "10.8.0.1/32"]), (MACOS, ["10.213.0.0/25", "192.168.1.0/24"])],
)
def test_a_subnet_keeps_clear_of_specific_routes_but_not_of_a_vpns_catch_alls(table, routes):
    found = subnets.parse_routes(table)
    assert list(map(str, found)) == routes
    assert subnets.pick("10.213.0.0/16", 0, found, "config") == "10.213.0.128/26"


def test_a_full_range_names_the_setting():
    with pytest.raises(InputError, match=r"Set docker\.subnet_range in config"):
        subnets.pick("10.213.0.0/24", 3, [IPv4Network("10.0.0.0/8")], "config")


def test_the_endpoint_comes_from_the_clis_context(machine):
    meta = f".docker/contexts/meta/{hashlib.sha256(b'desktop').hexdigest()}/meta.json"
    machine.write(machine.account / meta, json.dumps({"Endpoints": {"docker": {"Host": "unix:///desktop.sock"}}}))
    machine.write(machine.account / ".docker" / "config.json", json.dumps({"currentContext": "desktop"}))
    machine.env = {key: value for key, value in machine.env.items() if not key.startswith("DOCKER_")}
    assert docker.connect(machine.environment).host == "unix:///desktop.sock"
