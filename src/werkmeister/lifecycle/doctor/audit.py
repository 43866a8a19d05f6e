"""Running every check, and the repairs that are safe."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from werkmeister.base import settings as home_settings
from werkmeister.base.errors import WerkmeisterError, attempting
from werkmeister.base.runs import Run
from werkmeister.base.settings import Settings
from werkmeister.lifecycle.doctor import alignment, machine, shell
from werkmeister.lifecycle.doctor.findings import SEVERITIES, Finding, Found, found

VERSION = 1
_CHECKS: tuple[tuple[str, Callable[[Run, Settings], Iterator[Found]]], ...] = (
    ("programs", machine.git),
    ("programs", machine.programs),
    ("config", machine.config),
    ("config", machine.secrets_file),
    ("shell", shell.start_up),
    ("shell", shell.stray_exports),
    ("names", machine.names),
    ("ledger", alignment.slots),
    ("disk", alignment.disk),
    ("docker", machine.containers),
    ("docker", alignment.containers),
    ("docker", alignment.earlier_tool),
    ("supervisor", alignment.supervisor),
    ("proxy", alignment.routes),
    ("forwards", alignment.forwards),
)


def _everything(run: Run) -> list[Found]:
    """A check that cannot finish is a finding too, and stops no other."""
    looking = Run(run.home, run.env, check=True, assets=run.assets, memory=run.memory)
    try:
        settings = home_settings.load(looking)
    except WerkmeisterError as error:
        return [found("config", "error", str(error), "Mend that first: nothing else can be checked without it.")]
    results: dict[str, Found] = {}
    for name, check in _CHECKS:
        try:
            with attempting(f"check the {name}"):
                for result in check(looking, settings):
                    results.setdefault(result[0].message, result)
        except WerkmeisterError as error:
            results.setdefault(str(error), found(name, "error", str(error), "That kept this check from finishing."))
    return sorted(results.values(), key=lambda result: SEVERITIES.index(result[0].severity))


def examine(run: Run) -> list[Finding]:
    """Everything that is amiss or good to know, the worst first. It only reads."""
    return [finding for finding, _repair in _everything(run)]


def _lines(findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings:
        first, *more = finding.message.splitlines()
        yield f"{finding.severity} ({finding.check}): {first}"
        yield from (f"    {line}" for line in more)
        yield f"  {finding.fix}{' Doctor can do that.' if finding.fixable else ''}"
    counts = {severity: sum(finding.severity == severity for finding in findings) for severity in SEVERITIES}
    tally = ", ".join(f"{count} {severity}{'s' * (count > 1)}" for severity, count in counts.items() if count)
    if counts["error"] or counts["warning"]:
        yield f"Found {tally}."
    else:
        yield "All is well: the ledger, the disk, Docker, supervisor and Caddy agree."


def report(findings: Sequence[Finding], fixed: Sequence[Finding] = ()) -> dict[str, Any]:
    return {
        "version": VERSION,
        "ok": all(finding.severity != "error" for finding in findings),
        "findings": [asdict(finding) for finding in findings],
        "fixed": [asdict(finding) for finding in fixed],
        "summary": [*(f"fixed ({finding.check}): {finding.message}" for finding in fixed), *_lines(findings)],
    }


def converge(run: Run, *, fix: bool) -> dict[str, Any]:
    """A finding counts as fixed only if a second look no longer finds it."""
    before = _everything(run)
    repairs = [repair for _finding, repair in before if repair and fix]
    for repair in dict.fromkeys(repairs):
        try:
            with attempting("repair it"):
                repair(run)
        except WerkmeisterError as error:
            run.warn(f"A repair failed. {error}")
    after = examine(run) if repairs and not run.check else [finding for finding, _repair in before]
    return report(after, [finding for finding, repair in before if repair and finding not in after])
