#!/usr/bin/python
# Copyright: The Werkmeister maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: caddy_route
short_description: Route a feature's hostnames through the home's Caddy
version_added: 0.1.0
description:
  - Starts Caddy if need be, and installs it into the home if the host has none.
  - New routes are compiled and checked before the switch, which drops no request of any other feature.
  - With the last feature's routes, the proxy stops.
author:
  - The Werkmeister maintainers (!UNKNOWN)
extends_documentation_fragment:
  - werkmeister.sandbox.engine
  - werkmeister.sandbox.engine.feature
options:
  state:
    description: Whether the feature should have routes.
    type: str
    choices: [present, absent]
    default: present
  start:
    description: Whether to start the proxy if it is not running.
    type: bool
    default: true
  routes:
    description: The routes to serve. By default, those of the feature's workspace and slot.
    type: list
    elements: dict
    suboptions:
      service:
        description: The first label of its hostnames.
        type: str
        required: true
      upstream:
        description: The address or URL that gets its requests.
        type: str
        required: true
      baseline:
        description: Whether the upstream is a shared deployment, which gets its own name as the Host.
        type: bool
        default: false
      hostname:
        description: A hostname that it shares with other services.
        type: str
      path:
        description: Its path prefix there.
        type: str
"""

EXAMPLES = r"""
- name: Serve a server of your own at docs.preview.localhost
  werkmeister.sandbox.caddy_route:
    feature: preview
    routes:
      - service: docs
        upstream: 127.0.0.1:8000
"""

RETURN = r"""
port:
  description: The proxy's port.
  returned: success
  type: int
  sample: 11080
urls:
  description: The URL of each service.
  returned: success
  type: dict
  sample: {"docs": "http://docs.preview.localhost:11080"}
"""

from typing import TYPE_CHECKING, Any

from ..module_utils.bridge import run_module

if TYPE_CHECKING:
    from werkmeister.base.runs import Run

OPTIONS = {
    "feature": {"type": "raw", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "start": {"type": "bool", "default": True},
    "routes": {
        "type": "list",
        "elements": "dict",
        "options": {
            "service": {"type": "str", "required": True},
            "upstream": {"type": "str", "required": True},
            "baseline": {"type": "bool", "default": False},
            "hostname": {"type": "str"},
            "path": {"type": "str"},
        },
    },
}


def work(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    from werkmeister.lifecycle import runner
    from werkmeister.lifecycle.request import Request
    from werkmeister.lifecycle.table import Part
    from werkmeister.parts.routes import proxy

    if params["state"] == "present" and params["routes"] is not None:
        return proxy.add_given(run, params["feature"], params["routes"], start=params["start"])
    return runner.converge_part(run, Part.PROXY, Request.from_options(params))


def main() -> None:
    run_module(OPTIONS, work)


if __name__ == "__main__":
    main()
