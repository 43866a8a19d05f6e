#!/usr/bin/python
# Copyright: The Werkmeister maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cache_info
short_description: Report the size and age of a home's caches
version_added: 0.1.0
description:
  - Gives one row for each volume and folder. One that cannot be looked at is listed with the reason.
author:
  - The Werkmeister maintainers (!UNKNOWN)
extends_documentation_fragment:
  - werkmeister.sandbox.engine
options:
  name:
    description: The one cache to report. By default, all.
    type: str
  measure:
    description: Whether to measure each one now, which is slow for a big one. If not, the last sizes are given.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Measure the caches
  werkmeister.sandbox.cache_info:
  register: found

- name: Reset those that are over 20 GB
  werkmeister.sandbox.cache:
    name: "{{ item.name }}"
    state: reset
  loop: "{{ found.caches | selectattr('size') | selectattr('size', '>', 20e9) }}"
"""

RETURN = r"""
caches:
  description:
    - Each row's C(name), C(kind), C(location), C(size) in bytes, C(files), C(max_age), C(prune), C(used_by)
      and C(error).
    - Also the seconds since it was made or reset (C(age)), last written (C(idle)) and C(measured).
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
    "name": {"type": "str"},
    "measure": {"type": "bool", "default": True},
}


def work(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    from werkmeister.model import json_form
    from werkmeister.parts.caches import report

    rows = report.listing(run, params["name"], measure=params["measure"])
    return {"caches": json_form.dump(rows), "summary": report.lines(rows, params["name"])}


def main() -> None:
    run_module(OPTIONS, work)


if __name__ == "__main__":
    main()
