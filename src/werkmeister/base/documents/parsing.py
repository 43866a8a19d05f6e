"""YAML text to plain data, with the line of every key.

Every scalar stays the text that was typed, and the schema then says what it means. So `no`, `0755`
and `1.10` reach an environment variable unchanged, and `"3000"` is as good a port as `3000`.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from werkmeister.base.decoding import decode
from werkmeister.base.documents.formats import HOME_PLACEHOLDER
from werkmeister.base.errors import InputError

_MOST_VALUES = 500_000
_DEEPEST = 60
_NULLS = ("", "~", "null", "Null", "NULL")
# YAML would read a plain value that starts with one of our placeholders as a map inside a map.
_LEADING_PLACEHOLDER = re.compile(rf"^( *(?:- +)?(?:[\w.-]+: +)?)({HOME_PLACEHOLDER}.*?)( +#.*| *)$", re.MULTILINE)


@dataclass
class _Builder:
    source: str
    lines: dict[str, int] = field(default_factory=dict)

    def fail(self, node: Any, problem: str) -> InputError:
        return InputError(f"{self.source}, line {node.start_mark.line + 1}: {problem}")

    def measure(self, node: Any, sizes: dict[int, int], depth: int = 0) -> int:
        """Count what a node would expand to without expanding it."""
        if depth > _DEEPEST:
            raise self.fail(node, "this nests without end, or an alias contains itself. Remove that alias.")
        if node.id == "scalar":
            return 1 + len(node.value) // 100
        if id(node) not in sizes:
            children = node.value if node.id == "sequence" else [part for pair in node.value for part in pair]
            sizes[id(node)] = 1 + sum(self.measure(child, sizes, depth + 1) for child in children)
        if sizes[id(node)] > _MOST_VALUES:
            raise self.fail(node, f"this expands to more than {_MOST_VALUES} values. Nest fewer aliases.")
        return sizes[id(node)]

    def build(self, node: Any, path: str) -> Any:
        if node.id == "scalar":
            return None if not node.style and node.value in _NULLS else node.value
        if node.id == "sequence":
            return [self.child(item, item, f"{path}.{index}") for index, item in enumerate(node.value)]
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        first_seen: dict[str, int] = {}
        for key, value in sorted(node.value, key=lambda pair: pair[0].value != "<<"):
            if key.id != "scalar":
                raise self.fail(key, f"{path[1:]} starts with a brace, so YAML reads it as a map. Put it in quotes.")
            if key.value == "<<":
                for part in value.value if value.id == "sequence" else [value]:
                    if part.id != "mapping":
                        raise self.fail(key, "<< can only merge a map. Point it at the anchor of one.")
                    merged = {**self.build(part, path), **merged}
                continue
            inner = f"{path}.{key.value}"
            if key.value in own:
                raise self.fail(key, f"{inner[1:]} is set twice, here and on line {first_seen[key.value]}. Keep one.")
            first_seen[key.value] = key.start_mark.line + 1
            own[key.value] = self.child(key, value, inner)
        return {**merged, **own}

    def child(self, marker: Any, node: Any, path: str) -> Any:
        self.lines[path[1:]] = marker.start_mark.line + 1
        return self.build(node, path)


def _compose(text: str, source: str) -> Any:
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    depth = 0
    # The C loader recurses, and would crash on deep nesting before we could count it.
    for event in yaml.parse(text, loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST:
            raise InputError(f"{source} nests more than {_DEEPEST} levels deep. Is it the right file?")
    roots = [root for root in yaml.compose_all(text, loader) if root.value != ""]
    if len(roots) > 1:
        raise InputError(f"{source}, line {roots[1].start_mark.line + 1}: a second document starts. Remove the ---.")
    return roots[0] if roots else None


def _parse(text: str, source: str) -> tuple[Any, dict[str, int]]:
    import yaml

    try:
        root = _compose(text, source)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        began = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        tabbed = "\t" in "".join(text.split("\n")[line : line + 1])
        fix = "Indent with spaces, not tabs." if tabbed else "Check the indentation, brackets and quotes there."
        raise InputError(f"{source}, line {line + 1}: this is not valid YAML: {error.problem}{began}. {fix}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{source} holds a control character, which YAML forbids. Remove it.") from error
    if root is None:
        return None, {}
    builder = _Builder(source)
    builder.measure(root, {})
    return builder.build(root, ""), builder.lines


def _quoted(match: re.Match[str]) -> str:
    return "{}'{}'{}".format(match[1], match[2].replace("'", "''"), match[4])


def parse(content: bytes, source: str) -> tuple[Any, dict[str, int]]:
    """The data, and the line of each dotted key."""
    text = decode(content, source)
    try:
        return _parse(text, source)
    except InputError:
        if not _LEADING_PLACEHOLDER.search(text):
            raise
        return _parse(_LEADING_PLACEHOLDER.sub(_quoted, text), source)
