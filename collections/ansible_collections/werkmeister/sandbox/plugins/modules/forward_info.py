#!/usr/bin/python
# Copyright: The Werkmeister maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: forward_info
short_description: Report the state of a home's Kubernetes forwards
version_added: 0.1.0
description:
  - Has the forwarder probe each connected forward now, in the protocol of its server.
author:
  - The Werkmeister maintainers (!UNKNOWN)
extends_documentation_fragment:
  - werkmeister.sandbox.engine
"""

EXAMPLES = r"""
- name: Ask for the forwards
  werkmeister.sandbox.forward_info:
  register: reached

- name: Stop here if the cluster's login has run out
  ansible.builtin.assert:
    that: "'login_expired' not in reached.forwards | map(attribute='state')"
"""

RETURN = r"""
forwards:
  description: Each forward, by port.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: Its name.
      type: str
    port:
      description: Its port on loopback.
      type: int
    state:
      description:
        - V(healthy), V(starting), V(idle), V(stopped) or V(unknown), or else what is wrong.
        - That is V(unhealthy), V(no_pod), V(not_found), V(unreachable), V(login_expired), V(denied),
          V(no_kubeconfig), V(unknown_context) or V(port_busy).
      type: str
    reason:
      description: The cause and the fix, or null.
      type: str
    shared:
      description: Whether it is a store, whose data the whole team has.
      type: bool
    features:
      description: The slugs of the features that hold it.
      type: list
    target:
      description: Its context, namespace, target and port.
      type: str
      sample: dev/shop/service/redis:6379
    pod:
      description: The pod that it leads to now, or null.
      type: str
summary:
  description: Lines for a person to read.
  returned: success
  type: list
"""

from typing import TYPE_CHECKING, Any

from ..module_utils.bridge import run_module

if TYPE_CHECKING:
    from werkmeister.base.runs import Run

OPTIONS: dict[str, Any] = {}


def work(run: Run, _params: dict[str, Any]) -> dict[str, Any]:
    from werkmeister.parts.forwards import report

    return report.values(report.listing(run))


def main() -> None:
    run_module(OPTIONS, work)


if __name__ == "__main__":
    main()
