"""`werkmeister status`."""

from __future__ import annotations

from typing import Annotated

import typer

from werkmeister.cli import showing_status, targets
from werkmeister.cli.commands import AsJson


def command(
    feature: Annotated[
        str | None, typer.Argument(help="By default, all.", autocompletion=targets.complete_features)
    ] = None,
    as_json: AsJson = False,
    query: Annotated[str | None, typer.Option(help="Print what this JMESPath finds in the JSON.")] = None,
) -> None:
    """Show each feature's services, their health and their URLs."""
    showing_status.show(feature, as_json=as_json, query=query)
