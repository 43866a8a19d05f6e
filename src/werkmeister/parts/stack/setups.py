"""Setup services, which run again only when their inputs change or the data that they made is gone."""

from __future__ import annotations

import glob
from pathlib import Path

from werkmeister.base import files
from werkmeister.base.commands import TimedOutError
from werkmeister.model.stack import Unit
from werkmeister.parts.stack import log_masking, readiness, secrets
from werkmeister.parts.stack.live import LiveStack
from werkmeister.parts.stack.runtime import worktree_birth
from werkmeister.records import data_files, stack_records


def _stamp(live: LiveStack, unit: Unit) -> str:
    root = Path(unit.root)
    found = sorted({name for pattern in unit.inputs for name in glob.glob(pattern, root_dir=root, recursive=True)})
    paths = [path for name in found for path in (sorted((root / name).rglob("*")) or [root / name])]
    inputs = [(path, files.file_digest(path)) for path in paths if path.is_file() and "__pycache__" not in path.parts]
    stores = [(name, live.stack.units[name].runtime) for name in unit.needs]
    return files.digest(unit.command, unit.runtime, unit.container.get("image"), inputs, worktree_birth(unit), stores)


def notice_wiped_data(live: LiveStack) -> None:
    """Call before anything is made again, or the new, empty volume would pass for the old one."""
    data = stack_records.data_folder(live.run.home, live.stack.slug)
    folders = [folder for folder in map(Path, live.stack.folders) if folder.parent == data]
    volumes_gone = live.facts.volumes and not set(live.facts.volumes) <= set(live.volumes())
    files_gone = data_files.any_gone(live.run, live.stack, live.facts.data_files)
    if volumes_gone or files_gone or not all(folder.is_dir() for folder in folders):
        live.facts.setups, live.facts.owned, live.facts.volumes, live.facts.data_files = {}, [], [], []


def converge(live: LiveStack, unit: Unit, *, again: bool) -> bool:
    """Run it if it is due, and say whether it was."""
    if not again and live.facts.setups.get(unit.name) == _stamp(live, unit):
        return False
    if live.run.will(f"run {unit.name}"):
        live.facts.setups.pop(unit.name, None)
        live.save_facts()
        runtime = live.runtime(unit)
        try:
            problem = f"failed with exit code {code}." if (code := runtime.run_to_end(unit)) else ""
        except TimedOutError:
            problem = f"did not finish within {unit.start_timeout:g} s. If it is only slow, raise start_timeout."
        finally:
            # Nothing records what a job was given, so its log could not be masked once a secret is replaced.
            log_masking.in_file(runtime.log_file(unit), secrets.of_unit(live.run, live.stack, unit))
        if problem:
            live.facts.failed[unit.name] = f"it {problem}"
            live.save_facts()
            raise readiness.failure(live, unit, problem)
        live.facts.failed.pop(unit.name, None)
        # Taken afterwards, since an install may rewrite its own lock file.
        live.facts.setups[unit.name] = _stamp(live, unit)
        live.facts.volumes = live.volumes()
        live.facts.data_files = data_files.to_watch(live.run, live.stack)
        live.save_facts()
    return True
