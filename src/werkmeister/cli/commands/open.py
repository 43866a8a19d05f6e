"""`werkmeister open`."""

from __future__ import annotations

from typing import Annotated

import typer

from werkmeister.base import settings
from werkmeister.base.errors import InputError, UnavailableError
from werkmeister.cli import browser, targets
from werkmeister.cli.terminal import terminal
from werkmeister.drivers import caddy
from werkmeister.model.stack import Unit
from werkmeister.parts.routes import proxy
from werkmeister.parts.stack.live import LiveStack


def _service(live: LiveStack, names: list[str]) -> Unit:
    """The named one, else the first of type web, else the first that has a hostname."""
    sites = sorted((unit for unit in live.stack.services if unit.public_url), key=lambda unit: unit.type != "web")
    if len(names) > 1:
        raise InputError("Name one service. Opening another adds a tab to the same window.")
    if not sites:
        raise InputError(f"{live.stack.name} has no service that speaks HTTP, so a browser has nothing to show.")
    unit = live.unit(names[0]) if names else sites[0]
    if not unit.public_url:
        raise InputError(f"{unit.name} does not speak HTTP. These do: {', '.join(site.name for site in sites)}.")
    return unit


def command(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FEATURE] [SERVICE]",
            help="Inside a workspace, the feature can be left out. The service is by default the first of type web.",
            autocompletion=targets.complete_words,
        ),
    ] = None,
    program: Annotated[
        str | None,
        typer.Option("--browser", envvar="WERKMEISTER_BROWSER", help="Another browser that is built on Chromium."),
    ] = None,
    default: Annotated[bool, typer.Option("--default-browser", help="Use a tab of your usual browser.")] = False,
) -> None:
    """Open a feature in a Chrome window of its own.

    The window has a throwaway profile. Words after -- go to Chrome.
    """
    run = terminal.reading()
    feature, names = targets.feature_and_services(run, words or ())
    live = LiveStack.of(run, feature)
    unit, chrome = _service(live, names), None if default else browser.find(program)
    url, health, routes = str(unit.public_url), live.health(unit), proxy.recorded(run).get(feature.slug)
    if health.state in ("stopped", "paused"):
        verb = "resume" if health.state == "paused" else "up"
        raise UnavailableError(f"{unit.name} is {health.state}. Start it with: werkmeister {verb} {feature.name}")
    if not routes or any(caddy.live_config(run.home, role) is None for role in caddy.ROLES):
        raise UnavailableError(f"The proxy does not serve {feature.name}. Start it with: werkmeister up {feature.name}")
    if health.state != "healthy":
        terminal.warn(f"{unit.name} is {health.state}{f': {health.reason}' if health.reason else '.'}")

    if chrome and (program or browser.has_screen()):
        shown, entry = browser.addresses(routes, unit.name, url, settings.load(run).local_domain)
        is_new = browser.launch(run.home, chrome, feature.slug, feature.name, entry, terminal.trailing or ())
        window = browser.title(feature.name, feature.slug)
        terminal.out(f"Opened {shown} in {'a new window,' if is_new else 'the window'} {window}")
    elif browser.show_in_default(url):
        terminal.out(f"Opened {url} in your default browser")
    else:
        raise UnavailableError(f"No browser could be opened on this machine. The address is {url}")
