#!/usr/bin/python
# Copyright: The Werkmeister maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: port_slot
short_description: Reserve a block of host ports for a feature
version_added: 0.1.0
description:
  - A feature keeps its slot until it is freed. A new one gets the lowest slot whose ports are all unused.
author:
  - The Werkmeister maintainers (!UNKNOWN)
extends_documentation_fragment:
  - werkmeister.sandbox.engine
  - werkmeister.sandbox.engine.feature
options:
  state:
    description: Whether the feature should hold a slot.
    type: str
    choices: [present, absent]
    default: present
"""

EXAMPLES = r"""
- name: Reserve ports for a job of your own
  werkmeister.sandbox.port_slot:
    feature: nightly
  register: ports
"""

RETURN = r"""
slug:
  description: The DNS label made from the name.
  returned: success
  type: str
  sample: checkout
slot:
  description: The slot's number, or null.
  returned: success
  type: int
  sample: 3
first_port:
  description: Its first port, or null.
  returned: success
  type: int
  sample: 11300
last_port:
  description: Its last port, or null.
  returned: success
  type: int
  sample: 11399
"""

from typing import TYPE_CHECKING, Any

from ..module_utils.bridge import run_module

if TYPE_CHECKING:
    from werkmeister.base.runs import Run

OPTIONS = {
    "feature": {"type": "raw", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
}


def work(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    from werkmeister.lifecycle import runner
    from werkmeister.lifecycle.request import Request
    from werkmeister.lifecycle.table import Part

    return runner.converge_part(run, Part.PORT_SLOT, Request.from_options(params))


def main() -> None:
    run_module(OPTIONS, work)


if __name__ == "__main__":
    main()
