#!/usr/bin/python
# Copyright: The Werkmeister maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: forward
short_description: Keep a feature's local ports leading to pods in a Kubernetes cluster
version_added: 0.1.0
description:
  - Declares a forward for each registry entry that has a C(k8s_forward_port) and that the feature does not run.
  - Waits until those that its services name are healthy. The others connect when they are first used.
  - Features share one forwarder, which heals each forward by itself, and stops when the last feature lets go.
  - Installs kubectl into the home if the host has none.
author:
  - The Werkmeister maintainers (!UNKNOWN)
extends_documentation_fragment:
  - werkmeister.sandbox.engine
options:
  feature:
    description: The feature's name. Only V(restarted) can do without one, and then means every feature.
    type: raw
  state:
    description:
      - V(stopped) and V(absent) both release the feature's forwards.
      - V(restarted) connects them anew, which ends their open connections.
    type: str
    choices: [present, restarted, stopped, absent]
    default: present
  start:
    description: Whether V(present) starts anything.
    type: bool
    default: true
  names:
    description: The forwards to restart. By default, all that are in use.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Reach the cluster's Redis and PostgreSQL, which the feature's services depend on
  werkmeister.sandbox.forward:
    feature: checkout

- name: Connect one forward anew
  werkmeister.sandbox.forward:
    state: restarted
    names: [redis]
"""

RETURN = r"""
forwards:
  description: The feature's forwards, as M(werkmeister.sandbox.forward_info) gives them.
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
    "feature": {"type": "raw"},
    "state": {"type": "str", "choices": ["present", "restarted", "stopped", "absent"], "default": "present"},
    "start": {"type": "bool", "default": True},
    "names": {"type": "list", "elements": "str", "default": []},
}


def work(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    from werkmeister.lifecycle import cluster
    from werkmeister.lifecycle.request import Request

    request = Request.from_options(params)
    return cluster.converge_forwards(run, request, params["names"])


def main() -> None:
    run_module(OPTIONS, work)


if __name__ == "__main__":
    main()
