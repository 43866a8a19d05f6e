"""The workspace's standards.json, made from those of its repos."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from werkmeister.base import decoding, files
from werkmeister.base.documents import loading
from werkmeister.base.documents.schemas import VERSION, flag, mapping, texts
from werkmeister.base.documents.validation import without_nulls
from werkmeister.base.errors import InputError
from werkmeister.base.runs import Run
from werkmeister.model import places
from werkmeister.parts.agent import globs
from werkmeister.parts.agent.standards import MERGED, NAME
from werkmeister.sources.branch_files import BranchFiles
from werkmeister.sources.checkouts import Checkout

_DOMAIN = mapping(
    "The standards of one part of the code.",
    applies_to=texts("Its files, as patterns from the repo's root."),
    summary=texts("What an agent is told when it first edits one of them."),
)
_GATE = mapping(
    "Where the phase gate holds. false turns it off for this repo.",
    enabled=flag("Whether it holds in this repo.", default=True),
    exempt=texts("Patterns of files that an agent may edit at any time."),
)
SCHEMA = mapping(
    "What a coding agent must keep to in a repo.",
    version=VERSION,
    universal=texts("Rules that it is given at the start of each conversation."),
    domains={"description": "Rules for parts of the code, by name.", "type": "object", "additionalProperties": _DOMAIN},
    phase_gate={**_GATE, "type": ["object", "boolean"]},
)
SCHEMA["properties"]["$schema"] = {"description": "For editors.", "type": "string"}


def _loadable(content: bytes, source: str) -> bytes:
    """The loader reads YAML, which is JSON but for an emoji's two escapes, and whose errors would mislead here."""
    text = decoding.decode(content, source)
    try:
        json.loads(text.rstrip() or "{}")
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {error.lineno}: this is not valid JSON ({error.msg}). Correct it.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} nests too deeply, or has a number that is too long. Correct it.") from error
    pair = r"(?i)\\\\|(\\ud[89ab]..\\ud[c-f]..)"
    return re.sub(pair, lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text).encode()


def _of(run: Run, checkout: Checkout) -> dict[str, Any]:
    """The branch's own; else the shared checkout's, which may not be committed yet."""
    names = [f"{folder}/{NAME}" for folder in places.FOLDERS]
    found = BranchFiles(run, checkout).first(*names)
    root = checkout.root if checkout.has_files else checkout.source
    if not found and (shared := places.own_file(str(checkout.source), NAME)):
        found, root = (shared, loading.read(Path(shared)) or b""), checkout.source
    if not found:
        return {}
    try:
        source = str(root / found[0])
        document = loading.from_content(run, source, _loadable(found[1], source), SCHEMA)
    except InputError as error:
        run.warn(f"{error} The standards of {checkout.name} are left out.")
        return {}
    run.warn(*document.warnings)
    return dict(without_nulls(document.data))


def _below(checkout: Checkout, patterns: Sequence[str]) -> list[str]:
    """A worktree that another tool made may have another name there than its link has here."""
    folders = dict.fromkeys((checkout.name, checkout.root.name))
    return [f"{folder}/{globs.anchored(pattern)}" for folder in folders for pattern in patterns]


def merge(run: Run, repos: Mapping[str, Checkout]) -> dict[str, Any]:
    """Each repo's patterns come to start with its folder, so that none reaches into another repo."""
    own = {name: data for name, checkout in repos.items() if (data := _of(run, checkout))}
    uses = Counter(domain for data in own.values() for domain in data.get("domains", {}))
    domains, exempt, ungated = {}, [], set()
    for repo, data in own.items():
        for name, domain in data.get("domains", {}).items():
            patterns = _below(repos[repo], domain.get("applies_to", ()))
            summary = "\n".join(domain.get("summary", ()))
            domains[name if uses[name] == 1 else f"{name} in {repo}"] = {"applies_to": patterns, "summary": summary}
        gate = data.get("phase_gate", {})
        gate = {"enabled": gate} if isinstance(gate, bool) else gate
        ungated |= set() if gate.get("enabled", True) else {repo}
        exempt += _below(repos[repo], ["**"] if repo in ungated else gate.get("exempt", ()))
    return {
        "version": 1,
        MERGED: list(own),
        "universal": list(dict.fromkeys(rule for data in own.values() for rule in data.get("universal", ()))),
        "domains": domains,
        "phase_gate": {"enabled": not repos or ungated != set(repos), "exempt": exempt},
    }


def generated_file(root: Path) -> Path | None:
    """Where the merged file goes; None if the workspace has a hand-written one, which is used and left alone."""
    current = places.own_file(str(root), NAME)
    text = files.read_text(Path(current)) if current else None
    return None if text and f'"{MERGED}"' not in text else root / places.FOLDERS[0] / NAME


def write(run: Run, root: Path, merged: Mapping[str, Any]) -> None:
    if path := generated_file(root):
        run.write(path, json.dumps(merged, indent=2, ensure_ascii=False) + "\n")
