#!/usr/bin/python
# Copyright: The Werkmeister maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: doctor
short_description: Check a machine, and repair what is safe
version_added: 0.1.0
description:
  - Checks the programs, the config, the shells and name resolution.
  - Compares the slot ledger, the disk, Docker, supervisor and Caddy, and names each disagreement with its fix.
  - What it finds does not fail the task. Look at RV(ok).
author:
  - The Werkmeister maintainers (!UNKNOWN)
extends_documentation_fragment:
  - werkmeister.sandbox.engine
options:
  fix:
    description: Whether to repair what is C(fixable). That never deletes data, edits a dotfile or starts a service.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Repair the machine, and fail if it is still broken
  werkmeister.sandbox.doctor:
    fix: true
  register: checkup
  failed_when: not checkup.ok
"""

RETURN = r"""
ok:
  description: Whether no finding is an error.
  returned: success
  type: bool
findings:
  description: Each has C(check), C(severity), C(message), C(fix) and C(fixable). The worst come first.
  returned: success
  type: list
fixed:
  description: The findings that O(fix) made go away.
  returned: success
  type: list
version:
  description: The version of this result's format.
  returned: success
  type: int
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
    "fix": {"type": "bool", "default": False},
}


def work(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    from werkmeister.lifecycle.doctor import audit

    return audit.converge(run, fix=params["fix"])


def main() -> None:
    run_module(OPTIONS, work)


if __name__ == "__main__":
    main()
