#!/usr/bin/python
# Copyright: The Werkmeister maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: orphans
short_description: Find or remove what is left of features that have no workspace
version_added: 0.1.0
description:
  - Covers this home's containers, networks, volumes, processes, routes and slots.
  - Caches, snapshots, archives and anything of another home are never orphans.
author:
  - The Werkmeister maintainers (!UNKNOWN)
extends_documentation_fragment:
  - werkmeister.sandbox.engine
options:
  state:
    description: Whether to only list them, or to remove them.
    type: str
    choices: [listed, absent]
    default: listed
  features:
    description: The slugs to keep to, such as those that an earlier task listed.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Remove all orphans
  werkmeister.sandbox.orphans:
    state: absent
"""

RETURN = r"""
orphans:
  description: Each orphan's feature, kind and name.
  returned: success
  type: list
features:
  description: The slugs that they belong to.
  returned: success
  type: list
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
    "state": {"type": "str", "choices": ["listed", "absent"], "default": "listed"},
    "features": {"type": "list", "elements": "str"},
}


def work(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    from werkmeister.lifecycle import orphans

    return orphans.converge(run, remove=params["state"] == "absent", only=params["features"])


def main() -> None:
    run_module(OPTIONS, work)


if __name__ == "__main__":
    main()
