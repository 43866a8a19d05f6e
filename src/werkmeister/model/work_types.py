"""The kinds of work: their phases, and the note that lets an agent edit source. The gate uses it."""

from __future__ import annotations

PHASES = {
    "feature": ("research", "spec", "implement", "propose"),
    "bugfix": ("reproduce", "fix", "exercise", "propose"),
    "incident": ("reproduce", "fix", "exercise", "propose"),
    "refactor": ("scope", "implement", "propose"),
    "spike": ("questions", "findings"),
}
ALL_PHASES = tuple(dict.fromkeys(phase for phases in PHASES.values() for phase in phases))
GATE_NOTES = {"feature": "decision", "bugfix": "finding", "incident": "finding"}
NEEDS = {"decision": "a decided decision note", "finding": "a finding note that is not superseded"}
RECORDS = {
    "decision": 'notes add decision "<title>" --status decided --body "<what, and why>"',
    "finding": 'notes add finding "<title>" --body "<what you saw, and how to see it again>"',
}


def opens_gate(note_type: str, status: str) -> bool:
    """Whether a note of the type that the work needs is in a state that counts."""
    return status == "decided" if note_type == "decision" else status != "superseded"
