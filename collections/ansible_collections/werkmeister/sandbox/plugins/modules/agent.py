#!/usr/bin/python
# Copyright: The Werkmeister maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: agent
short_description: Give a workspace what a coding agent needs
version_added: 0.1.0
description:
  - Writes the agent's instructions, the sandbox's context, the first handoff note, hooks, skills and the MCP entry.
  - They go to the workspace's root, and never into a repo. The user's own text, hooks and settings are kept.
  - A settings file that is not valid JSON is left alone, with a warning.
author:
  - The Werkmeister maintainers (!UNKNOWN)
extends_documentation_fragment:
  - werkmeister.sandbox.engine
options:
  feature:
    description:
      - The feature's name. It is required without O(path).
      - With O(path), it is by default the name in that folder's workspace file, or else the branch of its first repo.
    type: raw
  path:
    description:
      - A folder that another tool made, which is a git worktree or holds some. It stays where it is.
      - The feature's own workspace links to its repos.
    type: str
  work_type:
    description: With O(path), V(feature), V(bugfix), V(incident), V(refactor) or V(spike).
    type: raw
  context_strategy:
    description: With O(path), V(jit) or V(icm).
    type: raw
  task:
    description: With O(path), a title for the work.
    type: raw
  starting_prompt:
    description: With O(path), the work in full.
    type: raw
  starting_prompt_file:
    description: With O(path), a file on the host that holds O(starting_prompt).
    type: str
  issue_id:
    description: With O(path), the feature's ticket.
    type: raw
"""

EXAMPLES = r"""
- name: Write the agent's files for a feature
  werkmeister.sandbox.agent:
    feature: checkout

- name: Prepare a folder of worktrees that another tool made
  werkmeister.sandbox.agent:
    path: /srv/tasks/slow-search
    work_type: bugfix
    starting_prompt: Search takes ten seconds when the query has a quote in it.
"""

RETURN = r"""
workspace:
  description: The folder to start the agent in.
  returned: success
  type: str
feature:
  description: The feature's name.
  returned: when O(path) is set
  type: str
summary:
  description: Lines that say what to do next.
  returned: when O(path) is set
  type: list
  elements: str
"""

from typing import TYPE_CHECKING, Any

from ..module_utils.bridge import run_module

if TYPE_CHECKING:
    from werkmeister.base.runs import Run

OPTIONS = {
    "feature": {"type": "raw"},
    "path": {"type": "str"},
    "work_type": {"type": "raw"},
    "context_strategy": {"type": "raw"},
    "task": {"type": "raw"},
    "starting_prompt": {"type": "raw"},
    "starting_prompt_file": {"type": "str"},
    "issue_id": {"type": "raw"},
}


def work(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    from werkmeister.lifecycle import adoption, runner
    from werkmeister.lifecycle.request import Request, Verb
    from werkmeister.lifecycle.table import Part

    if params["path"]:
        return adoption.converge(run, params["path"], params["feature"], params)
    return runner.converge_part(run, Part.AGENT, Request(Verb.UP, params["feature"]))


def main() -> None:
    run_module(OPTIONS, work)


if __name__ == "__main__":
    main()
