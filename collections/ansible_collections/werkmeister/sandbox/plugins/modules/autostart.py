#!/usr/bin/python
# Copyright: The Werkmeister maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: autostart
short_description: Have the features that were running come back at login
version_added: 0.1.0
description:
  - Writes a systemd user unit, or on macOS a launchd agent, that runs C(werkmeister up --all).
author:
  - The Werkmeister maintainers (!UNKNOWN)
extends_documentation_fragment:
  - werkmeister.sandbox.engine
options:
  state:
    description: Whether the unit should exist.
    type: str
    choices: [present, absent]
    default: present
"""

EXAMPLES = r"""
- name: Bring the features back after a reboot
  werkmeister.sandbox.autostart:
"""

RETURN = r"""
path:
  description: The unit's file.
  returned: success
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

OPTIONS = {
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
}


def work(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    from werkmeister.parts.account import autostart

    return autostart.converge(run, present=params["state"] == "present")


def main() -> None:
    run_module(OPTIONS, work)


if __name__ == "__main__":
    main()
