"""Where a workspace and its notes are. The gate uses it, so it imports only `os`."""

from __future__ import annotations

import os

FOLDERS = (".werkmeister", ".sandbox")
SANDBOX_CONTEXT = f"{FOLDERS[0]}/sandbox-context.md"
TYPES = ("finding", "decision", "attempt", "handoff", "contract")
STATUSES = ("open", "decided", "superseded", "graduated")
_CHUNK = 8192


def read(path: str) -> bytes:
    """A third of the system calls of `open().read()`, and it never waits on a pipe."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        content = os.read(descriptor, _CHUNK)
        return content if len(content) < _CHUNK else content + os.read(descriptor, os.fstat(descriptor).st_size)
    finally:
        os.close(descriptor)


def own_file(workspace: str, *names: str) -> str | None:
    """The first of these files that the workspace has, under either generation's folder."""
    paths = (f"{workspace}/{folder}/{name}" for folder in FOLDERS for name in names)
    return next((path for path in paths if os.path.isfile(path)), None)


def workspace_file(workspace: str) -> str | None:
    return own_file(workspace, "workspace.yml", "workspace.yaml")


def workspace_around(*paths: str) -> str | None:
    """The workspace that holds the first of these paths that is in one."""
    for path in filter(None, paths):
        folder = os.path.abspath(path)
        while folder != (parent := os.path.dirname(folder)):
            if workspace_file(folder):
                return folder
            folder = parent
    return None


def notes(workspace: str) -> list[str]:
    """The path of each note below the workspace, in no order."""
    found: list[str] = []
    for folder in FOLDERS:
        try:
            names = os.listdir(f"{workspace}/{folder}/notes")
        except (FileNotFoundError, NotADirectoryError):
            continue
        found += [f"{folder}/notes/{name}" for name in names if name[0] in "0123456789" and name.endswith(".md")]
    return found


def named_type(path: str) -> str:
    """The type in a note's name, which counts when its front matter gives none."""
    return path.rpartition("/")[2].removesuffix(".md").partition("-")[2].partition("-")[0].lower()
