"""A feature with all that it is made of, read and checked. Nothing here writes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from werkmeister.base import settings as home_settings
from werkmeister.base.errors import InputError
from werkmeister.base.runs import Run
from werkmeister.base.settings import Settings
from werkmeister.model import intent as intents
from werkmeister.model.compose import Reading
from werkmeister.model.intent import Intent
from werkmeister.parts.sandbox import Sandbox
from werkmeister.parts.workspace import pulls
from werkmeister.planning import selection
from werkmeister.planning.caches import detection
from werkmeister.records import features
from werkmeister.sources import checkouts, demo, fragments, merging
from werkmeister.sources.checkouts import Checkout
from werkmeister.sources.compose import importing
from werkmeister.sources.fragments import Fragment, RegistryFiles


def _default_repos(run: Run, settings: Settings, sources: RegistryFiles) -> list[str]:
    for error in sources.broken.values():
        raise error
    registry = merging.merge(run, settings, sources)
    registered = {**{name: each.checkout for name, each in sources.fragments.items()}, **registry.repos}
    if not registered and not any(service.can_run for service in registry.services.values()):
        run.warn(f"No repo was named, and none under {settings.repos_root} is registered, so this is the demo.")
        return [str(source) for source in demo.sources(run)]
    for name, path in registered.items():
        if not path.exists():
            run.warn(f"The registry names the repo {name}, but {path} does not exist, so it is left out.")
    return [str(path) for path in registered.values() if path.exists()]


def _own_fragments(
    run: Run, settings: Settings, sources: RegistryFiles, repos: Mapping[str, Checkout], readings: dict[str, Reading]
) -> list[Fragment]:
    """A repo that has no fragment, and that the home's registry does not run either, speaks through its other files."""
    own = []
    for name, checkout in repos.items():
        if document := checkouts.fragment(run, checkout):
            document, readings[name] = importing.named_by(run, checkout, document)
        elif any(
            each.repo == name and each.can_run for each in merging.merge(run, settings, sources).services.values()
        ):
            continue
        elif found := importing.found_in(run, checkout):
            document, readings[name] = found
        own += [Fragment(name, checkout.source, document)] if document else []
    return own


def resolve(run: Run, name: object, given: Mapping[str, Any] | None = None) -> Sandbox:
    """The feature as it is remembered, with this run's values laid over. Without any, it must exist."""
    settings = home_settings.load(run)
    if name is None and given and given.get("pr"):
        name = f"pr-{intents.updated(run.env, Intent(''), {'pr': given['pr']}).pr}"
    feature = features.existing(run, settings, name) if given is None else features.locate(run, settings, name)
    if feature.problem:
        raise InputError(feature.problem)
    intent = intents.updated(run.env, feature.intent or Intent(feature.name), given or {})
    sources = fragments.gather(run, settings)
    if not intent.repos:
        named = [] if feature.intent and feature.intent.home else _default_repos(run, settings, sources)
        intent = replace(intent, repos=(feature.intent and feature.intent.repos) or named)
    asked = checkouts.resolve(run, settings, feature.workspace, intent)
    entries = [str(each.adopted or checkouts.entry_for(settings, each.source)) for each in asked.values()]
    intent = replace(intent, repos=entries, home=str(run.home.path))
    if intent.pr and given is not None:
        asked = pulls.attach(run, asked, intent, given)
        intent = replace(intent, pr_repo=next((key for key in asked if asked[key].pull is not None), intent.pr_repo))
    repos = dict(asked)
    readings: dict[str, Reading] = {}
    own = _own_fragments(run, settings, sources, repos, readings)
    # A service can need one of another repo, whose own branch may need yet more.
    while True:
        registry = merging.merge(run, settings, sources, own)
        chosen = selection.select(registry, asked, intent.services)
        needed = {service.repo for service in chosen.everything.values() if service.repo and service.repo not in repos}
        if not needed:
            break
        more = {
            repo: Checkout(
                run.env,
                repo,
                checkouts.source_of(run, settings, str(registry.repos[repo])),
                feature.workspace / repo,
                intent,
            )
            for repo in sorted(needed)
        }
        repos |= more
        own += _own_fragments(run, settings, sources, more, readings)
    warnings = [warning for fragment in own for warning in fragment.document.warnings]
    warnings += [
        text for service in chosen.everything.values() for text in merging.unknown_archetype(service, registry)
    ]
    run.warn(*(f"{error} That repo is left out." for repo, error in sources.broken.items() if repo not in repos))
    for repo in sorted(repos.keys() - asked.keys()) if not intent.services else ():
        idle = (each for each in registry.services.values() if each.repo == repo and each.name not in chosen.services)
        if left_out := [each.name for each in idle if each.can_run and not (each.is_tool or each.runs_elsewhere)]:
            run.warn(
                f'{repo} came along as a dependency, so {", ".join(left_out)} will not run. Add it to "repos" for that.'
            )
    chosen = detection.complete(run, registry, chosen, repos, intent)
    sandbox = Sandbox(settings, feature, intent, repos, sources, registry, chosen, readings)
    sandbox.warn(run, warnings)
    return sandbox
