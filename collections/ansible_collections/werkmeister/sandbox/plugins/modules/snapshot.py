#!/usr/bin/python
# Copyright: The Werkmeister maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: snapshot
short_description: Save, restore, delete or list snapshots of a feature's data
version_added: 0.1.0
description:
  - A feature's data is its own volumes and its services' data folders. Shared volumes and caches are not part of it.
  - Services that write to it are stopped while it is copied, and those that ran are started again.
  - A snapshot belongs to the home. It outlives its feature, and can be restored into any that has the same services.
author:
  - The Werkmeister maintainers (!UNKNOWN)
extends_documentation_fragment:
  - werkmeister.sandbox.engine
options:
  action:
    description:
      - V(save) and V(restore) act each time. A restore that fails leaves the old data in place.
      - V(recover) undoes a save or a restore that was killed. Every other run on the feature does that too.
    type: str
    choices: [save, restore, delete, list, recover]
    default: list
  feature:
    description:
      - The feature whose data is saved, replaced or recovered.
      - With O(action=list), only the snapshots that were saved from it are listed.
    type: raw
  snapshot:
    description:
      - The snapshot's name, in letters, digits, dots, dashes and underscores.
      - O(action=save) makes one from the feature and the time if there is none.
    type: raw
  force:
    description: Whether O(action=save) may replace a snapshot that was saved from another feature.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Keep the data from before a migration
  werkmeister.sandbox.snapshot:
    action: save
    feature: checkout
    snapshot: before-migration

- name: Go back to it
  werkmeister.sandbox.snapshot:
    action: restore
    feature: checkout
    snapshot: before-migration
"""

RETURN = r"""
name:
  description: The snapshot's name.
  returned: when O(action) is V(save), V(restore) or V(delete)
  type: str
  sample: checkout-20260314-093000
snapshot:
  description: Its name, feature, created, size in bytes, volumes, folders, files, path and error.
  returned: when it was saved or restored
  type: dict
snapshots:
  description: The same for each snapshot, the newest first. One that cannot be read has an error.
  returned: when O(action=list)
  type: list
  sample: [{"name": "seeded", "feature": "checkout", "size": 48234496, "volumes": ["pgdata"], "folders": []}]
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
    "action": {"type": "str", "choices": ["save", "restore", "delete", "list", "recover"], "default": "list"},
    "feature": {"type": "raw"},
    "snapshot": {"type": "raw"},
    "force": {"type": "bool", "default": False},
}


def work(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    from werkmeister.parts.data import actions

    action, feature, name = params["action"], params["feature"], params["snapshot"]
    if action == "save":
        return actions.save(run, feature, name, force=params["force"])
    if action == "restore":
        return actions.restore(run, feature, name)
    if action == "delete":
        return actions.delete(run, name)
    return actions.recover(run, feature) if action == "recover" else actions.listed(run, feature)


def main() -> None:
    run_module(OPTIONS, work)


if __name__ == "__main__":
    main()
