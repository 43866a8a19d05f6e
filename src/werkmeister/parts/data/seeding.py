"""`data_from`: giving a feature that has no data yet a copy of another feature's, or of a snapshot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from werkmeister.base.errors import InputError, suggest
from werkmeister.base.runs import Run
from werkmeister.model.feature import Feature
from werkmeister.model.stack import Stack
from werkmeister.parts.data import actions, fit, recovery, store, transfers, writers
from werkmeister.parts.data.data import Data
from werkmeister.parts.data.store import Snapshot
from werkmeister.parts.sandbox import Sandbox
from werkmeister.records import features, journal, stack_records
from werkmeister.records.data_parts import Part, Reader


def _source(run: Run, sandbox: Sandbox, given: object) -> Feature | Snapshot:
    if isinstance(given, bool) or not isinstance(given, str | int):
        raise InputError(f'"data_from" was read as {given!r}, not as a name. Put it in quotes.')
    kind, _colon, name = str(given).strip().rpartition(":")
    known = features.everyone(run, sandbox.settings) if kind in ("", "feature") else []
    snapshots = store.names(run.home) if kind in ("", "snapshot") else []
    feature = next((each for key in ("name", "slug") for each in known if getattr(each, key) == name), None)
    is_itself = feature is not None and feature.slug == sandbox.feature.slug
    if name in snapshots and (feature is None or is_itself):
        return store.existing(run.home, name)
    if name in snapshots:
        raise InputError(
            f'"data_from" is "{name}", which is both a feature and a snapshot. '
            f'Write "feature:{name}" or "snapshot:{name}".'
        )
    if is_itself:
        raise InputError(f'"data_from" is "{given}", the feature itself. Name another feature, or a snapshot.')
    if feature is None:
        names = [*(each.name for each in known), *snapshots]
        hint = suggest(name, names) if kind in ("", "feature", "snapshot") else 'Write "feature:" or "snapshot:".'
        raise InputError(f'"data_from" is "{given}", which is neither a feature nor a snapshot. {hint}')
    return feature


def _settled_parts(run: Run, slug: str) -> Sequence[Part]:
    """The data that a feature has once an unfinished copy is undone, which check mode does not do."""
    entry = journal.read(run.home, slug)
    return entry.old if entry and entry.old is not None else Data(run, slug).parts()


@contextmanager
def _borrowed(run: Run, source: Feature, stack: Stack) -> Iterator[tuple[Sequence[Part], Reader]]:
    """Another feature's data, straight from its volumes, with its writers stopped meanwhile."""
    with transfers.journalled(run, source, "") as entry:
        yield fit.on_offer(transfers.hold_still(run, source, entry), stack), Data(run, source.slug).read
        run.warn(*writers.bring_back(run, source.slug, entry.ran))


def _seed(run: Run, feature: Feature, stack: Stack, source: Feature | Snapshot) -> None:
    title = f"the {'snapshot' if isinstance(source, Snapshot) else 'feature'} {source.name}"
    if _settled_parts(run, feature.slug):
        run.warn(
            f"{feature.name} already has data, so that of {title} is not copied. "
            "To replace it, restore a snapshot, or first take the feature down with its volumes."
        )
        return
    if isinstance(source, Snapshot):
        wanted = fit.usable(run, title, source.services, source.parts, stack)
    else:
        run.warn(*recovery.finish(run, source.slug))
        theirs, found = stack_records.stack(run.home, source.slug), _settled_parts(run, source.slug)
        if not theirs or not found:
            raise InputError(f'"data_from" is "{source.name}", which has no data yet. Bring it up, or name another.')
        wanted = fit.usable(run, title, fit.services(theirs), found, stack)
        Data(run, source.slug).refuse_other_users(replacing=False)
    if wanted and run.will(f"copy the data of {title}"):
        opened = actions.opened(run, source, wanted) if isinstance(source, Snapshot) else _borrowed(run, source, stack)
        transfers.replace(run, feature, opened, needs_docker=any(part.kind == "volume" for part in wanted))


def apply(run: Run, sandbox: Sandbox, stack: Stack, given: object) -> None:
    if given in (None, ""):
        return
    feature, source = sandbox.feature, _source(run, sandbox, given)
    with ExitStack() as locks:
        # In one order, or two features that seed each other would wait for ever.
        for slug in sorted({feature.slug, source.slug if isinstance(source, Feature) else feature.slug}):
            locks.enter_context(run.lock("feature", slug))
        recovery.finish(run, feature.slug, bring_back=False)
        _seed(run, feature, stack, source)
