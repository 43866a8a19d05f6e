"""A workspace's standards, as the hooks read them. The file may be hand-written, so no shape is trusted."""

from __future__ import annotations

import json

from werkmeister.base import decoding
from werkmeister.model import places
from werkmeister.parts.agent import globs
from werkmeister.parts.agent.loose_json import as_map, as_texts

NAME = "standards.json"
MERGED = "x-merged-from"
"""The key that marks the file as ours to write again."""


class Standards:
    def __init__(self, workspace: str) -> None:
        path, self.problem = places.own_file(workspace, NAME), ""
        self.source = (path or "").removeprefix(f"{workspace}/")
        try:
            self.data = as_map(json.loads(decoding.text_of(places.read(path)))) if path else {}
        except (OSError, ValueError, RecursionError) as error:
            self.data, self.problem = {}, f"{self.source} cannot be read: {error}. Correct the file."
        self.universal = as_texts(self.data.get("universal"))
        self.domains = {name: as_map(domain) for name, domain in as_map(self.data.get("domains")).items()}
        gate = self.data.get("phase_gate")
        self.has_gate = gate is not False and as_map(gate).get("enabled") is not False

    def _names(self, patterns: object, path: str) -> bool:
        """Merged patterns start at the workspace. A hand-written one may start at a repo as well."""
        paths = [path] if MERGED in self.data else [path, path.partition("/")[2]]
        return any(globs.matches(as_texts(patterns), each) for each in paths if each)

    def exempts(self, path: str) -> bool:
        return self._names(as_map(self.data.get("phase_gate")).get("exempt"), path)

    def summaries(self, path: str) -> dict[str, str]:
        """Those of the domains that apply to a path below the workspace."""
        found = (name for name, domain in self.domains.items() if self._names(domain.get("applies_to"), path))
        return {name: text for name in found if (text := "\n".join(as_texts(self.domains[name].get("summary"))))}
