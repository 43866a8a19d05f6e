"""The create form as an MCP App."""

from __future__ import annotations

from typing import Any

from mcp.server.apps import Apps, ResourceCsp

from werkmeister.base.release import __version__
from werkmeister.dashboard import assets

URI = "ui://werkmeister/create.html"
_TOOLS = ("get_create_form", "create_workspace")


def extension() -> Apps:
    apps = Apps()
    apps.add_html_resource(
        URI,
        assets.form_document(__version__),
        name="create-form",
        title="New feature",
        description="The form that creates a feature's sandbox.",
        csp=ResourceCsp(connect_domains=[], resource_domains=[]),
        prefers_border=True,
    )
    return apps


def meta(tool: str) -> dict[str, Any] | None:
    """What makes a host show the form for a call of this tool."""
    return {"ui": {"resourceUri": URI}} if tool in _TOOLS else None
