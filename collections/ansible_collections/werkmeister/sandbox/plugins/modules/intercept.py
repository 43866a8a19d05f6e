#!/usr/bin/python
# Copyright: The Werkmeister maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: intercept
short_description: Bring a cluster's requests that carry a feature's header to the feature's own service
version_added: 0.1.0
description:
  - Has Telepresence send requests whose C(x-feature) header is the feature's slug to its local service.
  - All other requests go to the cluster's own pods, as before.
  - Needs Telepresence 2.30 or later on the host, and its traffic manager in the cluster.
author:
  - The Werkmeister maintainers (!UNKNOWN)
extends_documentation_fragment:
  - werkmeister.sandbox.engine
  - werkmeister.sandbox.engine.feature
options:
  state:
    description: V(stopped) and V(absent) both end the intercepts.
    type: str
    choices: [present, stopped, absent]
    default: present
  services:
    description:
      - The feature's services to intercept, or to intercept no longer.
      - By default, all that have a C(k8s_deployment) or a C(k8s_service).
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Have the cluster's gateway reach this feature's api
  werkmeister.sandbox.intercept:
    feature: checkout
    services: [api]
"""

RETURN = r"""
intercepts:
  description: The feature's intercepts, each with its C(service), C(context), C(namespace) and C(workload).
  returned: success
  type: list
  elements: dict
summary:
  description: Lines for a person to read.
  returned: success
  type: list
"""

from typing import TYPE_CHECKING, Any

from ..module_utils.bridge import run_module

if TYPE_CHECKING:
    from werkmeister.base.runs import Run

OPTIONS = {
    "feature": {"type": "raw", "required": True},
    "state": {"type": "str", "choices": ["present", "stopped", "absent"], "default": "present"},
    "services": {"type": "list", "elements": "str", "default": []},
}


def work(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    from werkmeister.lifecycle import cluster
    from werkmeister.lifecycle.request import Request

    return cluster.converge_intercepts(run, Request.from_options(params))


def main() -> None:
    run_module(OPTIONS, work)


if __name__ == "__main__":
    main()
