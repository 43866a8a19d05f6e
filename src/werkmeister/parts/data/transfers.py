"""The two things that every copy is made of: holding a feature's data still, and replacing it.

The caller holds the feature's lock, and has finished any earlier copy.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from werkmeister.base.errors import WerkmeisterError
from werkmeister.base.runs import Run
from werkmeister.model.facts import Facts
from werkmeister.model.feature import Feature
from werkmeister.parts.data import recovery, writers
from werkmeister.parts.data.data import Data
from werkmeister.records import data_parts, journal, stack_records
from werkmeister.records.data_parts import Part, Reader
from werkmeister.records.journal import Journal

Source = AbstractContextManager[tuple[Sequence[Part], Reader]]


@contextmanager
def journalled(run: Run, feature: Feature, outcome: str, *, replacing: bool = False) -> Iterator[Journal]:
    """Whatever goes wrong inside is undone. `outcome` is the sentence that then says so."""
    ran = writers.running(run, feature.slug, with_done=replacing)
    entry = Journal(ran, stack_records.facts(run.home, feature.slug).wanted)
    try:
        journal.write(run.home, feature.slug, entry)
        journal.watch(run.env, run.home, feature.slug, feature.name)
        yield entry
    except BaseException as error:
        try:
            problems = recovery.finish(dataclasses.replace(run, changes=[]), feature.slug)
        except WerkmeisterError as second:
            problems = [f"Undoing it failed too. {second}"]
            outcome = f"The data of {feature.name} is safe, and is put back when the feature is next brought up."
        if isinstance(error, WerkmeisterError):
            raise type(error)("\n".join(filter(None, [str(error), *problems, outcome]))) from error
        raise
    journal.close(run.home, feature.slug)


def hold_still(run: Run, feature: Feature, entry: Journal) -> list[Part]:
    """Stop what writes to the data, and return its parts."""
    data, stopped = Data(run, feature.slug), set[str]()
    if data.uses_docker:
        data.copier.provide_image()
    # A service that still ran may have written its first file meanwhile.
    while True:
        found = data.parts()
        due = writers.with_dependants(run, feature.slug, data.writers(found)).intersection(entry.ran) - stopped
        if not due:
            return data.with_owners(found)
        run.progress(f"stop {', '.join(sorted(due))} in {feature.name} while its data is copied")
        writers.stop(run, feature.slug, due)
        stopped |= due


def _note(run: Run, slug: str, **changes: Any) -> Facts:
    facts = dataclasses.replace(stack_records.facts(run.home, slug), **changes)
    stack_records.save(run, slug, facts)
    return facts


def replace(run: Run, feature: Feature, source: Source, *, needs_docker: bool) -> None:
    """Docker cannot rename a volume. So the old data is copied aside first, and that copy is what undoes it."""
    home, slug = run.home, feature.slug
    data = Data(run, slug)
    with journalled(run, feature, f"The data of {feature.name} is as it was.", replacing=True) as entry:
        facts = _note(run, slug, uses_docker=needs_docker or data.uses_docker)
        writers.stop(run, slug)
        if there := data.with_owners(data.parts()):
            run.progress("keep the old data until the new is in place")
        undoing = dataclasses.replace(entry, old=data.keep(there, journal.copies(home, slug)))
        data_parts.flush(undoing.old or (), journal.copies(home, slug))
        journal.write(home, slug, undoing)
        data.clear()
        with source as (wanted, read):
            run.progress(f"fill {', '.join(map(str, wanted))}")
            data.fill(wanted, read)
        volumes = sorted(data.docker.volumes(data.labels)) if facts.uses_docker else []
        _note(run, slug, setups={}, owned=[], volumes=volumes)
        # From here a kill keeps the new data, since services may already have written to it.
        journal.write(home, slug, dataclasses.replace(entry, restored=True))
        if problems := writers.bring_back(run, slug, entry.ran, on_new_data=True):
            journal.write(home, slug, undoing)
            _note(run, slug, setups=facts.setups, owned=facts.owned, volumes=facts.volumes)
            raise WerkmeisterError("\n".join(problems))
