#!/usr/bin/python
# Copyright: The Werkmeister maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cache
short_description: Make, prune or reset the caches that features share
version_added: 0.1.0
description:
  - A cache is an entry under C(caches) in the registry, or a built-in one. Containers have it in a volume,
    and processes in a folder.
  - Nothing is ever deleted from a C(host) cache that is, or holds, a home folder or a git repo.
author:
  - The Werkmeister maintainers (!UNKNOWN)
extends_documentation_fragment:
  - werkmeister.sandbox.engine
options:
  state:
    description:
      - V(present) makes the volumes and folders that O(feature) uses, and no others.
      - V(pruned) applies each cache's C(max_age) or its C(prune) command. Check mode cannot foresee what a command
        would delete, so it reports a change for each.
      - V(reset) empties the cache, and is a change each time.
    type: str
    choices: [present, pruned, reset]
    default: present
  feature:
    description: The feature's name. O(state=present) needs it.
    type: raw
  start:
    description: Whether the feature is about to start. If not, O(state=present) makes no volume, and needs no Docker.
    type: bool
    default: true
  name:
    description: The cache to prune or reset. By default, all.
    type: str
  force:
    description: Whether to reset a cache that a feature or a container is using.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Prune every cache
  werkmeister.sandbox.cache:
    state: pruned

- name: Empty pnpm's store
  werkmeister.sandbox.cache:
    name: pnpm
    state: reset
"""

RETURN = r"""
caches:
  description: The name, kind and location of each volume and folder. After a prune or a reset, also the bytes freed.
  returned: success
  type: list
  sample: [{"name": "pnpm", "kind": "volume", "location": "werkmeister-pnpm", "freed": 1048576}]
summary:
  description: Lines for a person to read.
  returned: unless O(state=present)
  type: list
"""

from typing import TYPE_CHECKING, Any

from ..module_utils.bridge import run_module

if TYPE_CHECKING:
    from werkmeister.base.runs import Run

OPTIONS = {
    "state": {"type": "str", "choices": ["present", "pruned", "reset"], "default": "present"},
    "feature": {"type": "raw"},
    "start": {"type": "bool", "default": True},
    "name": {"type": "str"},
    "force": {"type": "bool", "default": False},
}


def work(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    from werkmeister.lifecycle import runner
    from werkmeister.lifecycle.request import Request
    from werkmeister.lifecycle.table import Part
    from werkmeister.parts.caches import pruning

    if params["state"] == "present":
        return runner.converge_part(run, Part.CACHES, Request.from_options(params))
    return pruning.converge(run, params["name"], reset=params["state"] == "reset", force=params["force"])


def main() -> None:
    run_module(OPTIONS, work)


if __name__ == "__main__":
    main()
