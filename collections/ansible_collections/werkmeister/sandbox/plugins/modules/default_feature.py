#!/usr/bin/python
# Copyright: The Werkmeister maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: default_feature
short_description: Make a feature the default on the shared hosts and the usual ports
version_added: 0.1.0
description:
  - A request to a shared host that names no feature then goes to this one.
  - It also borrows its services' usual ports, such as C(localhost:3000). A busy one is named and left alone.
author:
  - The Werkmeister maintainers (!UNKNOWN)
extends_documentation_fragment:
  - werkmeister.sandbox.engine
options:
  feature:
    description: The feature's name. Needed for O(state=present).
    type: raw
  state:
    description: Whether the home should have a default feature.
    type: str
    choices: [present, absent]
    default: present
"""

EXAMPLES = r"""
- name: Have localhost:3000 lead to the checkout feature
  werkmeister.sandbox.default_feature:
    feature: checkout
"""

RETURN = r"""
feature:
  description: The default feature, or null.
  returned: success
  type: str
ports:
  description: The port that each service has borrowed.
  returned: success
  type: dict
  sample: {"web": 3000, "postgres": 5432}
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
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
}


def work(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    from werkmeister.base import names
    from werkmeister.parts.routes import proxy

    return proxy.use(run, names.feature_name(params["feature"]) if params["state"] == "present" else None)


def main() -> None:
    run_module(OPTIONS, work)


if __name__ == "__main__":
    main()
