"""`werkmeister certificate`."""

from __future__ import annotations

from werkmeister.base import settings
from werkmeister.base.errors import InputError
from werkmeister.cli.terminal import terminal
from werkmeister.drivers import caddy


def command() -> None:
    """Print the path of the root certificate behind the proxy's HTTPS. Trusting it is left to you."""
    run = terminal.reading()
    path = caddy.root_certificate(run.home)
    if not path.exists():
        config = settings.config_file(run.env, run.home)
        raise InputError(f"There is no certificate yet. Set ingress.https_port in {config}, and bring a feature up.")
    terminal.out(str(path))
