"""`werkmeister init-workspace`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated

import typer

from werkmeister.cli import work_options
from werkmeister.cli.terminal import current_folder, terminal


def command(
    folder: Annotated[
        Path | None, typer.Argument(help="A worktree, or a folder of them. By default, the current one.")
    ] = None,
    feature: Annotated[str | None, typer.Option(help="The feature's name. By default, the branch.")] = None,
    work_type: work_options.WorkType = None,
    context_strategy: work_options.ContextStrategy = None,
    task: work_options.Task = None,
    starting_prompt: work_options.StartingPrompt = None,
    starting_prompt_file: work_options.StartingPromptFile = None,
    issue_id: work_options.IssueId = None,
) -> None:
    """Give a folder that another tool made the files that a coding agent needs. It starts nothing."""
    given = {
        "path": os.path.abspath(folder or current_folder()),
        "feature": feature,
        "work_type": work_type,
        "context_strategy": context_strategy,
        "task": task,
        "starting_prompt": starting_prompt,
        "starting_prompt_file": starting_prompt_file and os.path.abspath(starting_prompt_file),
        "issue_id": issue_id,
    }
    terminal.out(*terminal.play("init_workspace", terminal.reading().home, given, "init-workspace").summary)
