"""The create form, on the page and as an MCP App from the real MCP server."""

import os
import subprocess
from unittest import mock

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from playwright.sync_api import expect

from werkmeister.dashboard import forms, readings

# The sandbox has no allow-forms, and the policy is the one that the MCP Apps specification makes the default.
# The frame has room for all of the form, since a click into a frame that is being resized or scrolled can go astray.
HOST = """
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'self' 'unsafe-inline';
  style-src 'self' 'unsafe-inline'; img-src 'self' data:; connect-src 'none'">
<iframe sandbox="allow-scripts" width="600" height="1500"></iframe>
"""
BRIDGE = """([html, input, result]) => {
  const frame = document.querySelector("iframe");
  const post = (message) => frame.contentWindow.postMessage({ jsonrpc: "2.0", ...message }, "*");
  const hostContext = { theme: "dark", styles: { variables: { "--color-background-primary": "rgb(1, 2, 3)" } } };
  window.heard = {};
  addEventListener("message", async ({ data: { id, method, params } }) => {
    heard[method] = params;
    if (method === "ui/initialize") post({ id, result: { protocolVersion: params.protocolVersion, hostContext } });
    else if (method === "tools/call") post({ id, result: await callTool(params.name, params.arguments) });
    else if (method === "ui/notifications/initialized") {
      post({ method: "ui/notifications/tool-input", params: { arguments: input } });
      post({ method: "ui/notifications/tool-result", params: result });
    }
  });
  frame.srcdoc = html;
}"""
FIELDS = sorted(f"field-{name}" for name in forms.CreateForm.model_fields)


@pytest.fixture(scope="module", autouse=True)
def _registered(shop):
    shop.up("first", repos="shop", start=False)


@pytest.fixture(scope="module")
def ask(shop):
    """Calls a method of an MCP client, and gives the answer as it is on the wire."""
    server = StdioServerParameters(command="werkmeister", args=["mcp"], env=shop.env, cwd=shop.account)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield lambda method, *arguments: portal.call(getattr(client, method), *arguments).model_dump(
            mode="json", by_alias=True, exclude_none=True
        )


def shown_for(page, ask, tool, arguments):
    """Do as a host does when the model calls a tool."""
    (described,) = [each for each in ask("list_tools")["tools"] if each["name"] == tool]
    (resource,) = ask("read_resource", described["_meta"]["ui"]["resourceUri"])["contents"]
    assert resource["mimeType"] == "text/html;profile=mcp-app"
    page.expose_function("callTool", lambda name, given: ask("call_tool", name, given))
    page.set_viewport_size({"width": 700, "height": 1600})
    page.set_content(HOST)
    page.evaluate(BRIDGE, [resource["text"], arguments, ask("call_tool", tool, arguments)])
    return page.frame_locator("iframe")


def fields(place):
    expect(place.get_by_role("button", name="shop")).to_be_visible()
    return sorted(place.locator("[id^=field-]:not(.hint)").evaluate_all("all => all.map((each) => each.id)"))


def test_one_create_form_serves_the_dashboard_and_the_mcp_app(shop, dashboard, ask, page):
    own = page.context.new_page()
    own.goto(dashboard.link)
    own.get_by_role("button", name="New feature").click()
    app = shown_for(page, ask, "get_create_form", {})
    assert fields(app) == fields(own) == FIELDS
    own.close()
    expect(app.locator("body")).to_have_css("background-color", "rgb(1, 2, 3)")

    app.get_by_role("button", name="Create").click()
    expect(app.get_by_role("alert")).to_have_text("Feature is empty. Fill it in.")
    app.get_by_role("button", name="shop").click()
    app.get_by_label("Work type").select_option("bugfix")
    app.get_by_text("More options").click()
    height = app.locator("html").evaluate("root => Math.ceil(root.getBoundingClientRect().height)")
    page.wait_for_function("height => heard['ui/notifications/size-changed']?.height === height", arg=height)
    app.get_by_label("Start", exact=True).uncheck()
    app.get_by_label("Feature", exact=True).fill("from-chat")
    app.get_by_label("Feature", exact=True).press("Enter")
    expect(app.get_by_role("status")).to_have_text("from-chat is created")
    (made,) = [each for each in shop.status()["features"] if each["name"] == "from-chat"]
    assert (made["work_type"], made["state"], made["repos"][0]["name"]) == ("bugfix", "stopped", "shop")
    page.wait_for_function("() => heard['ui/update-model-context']")
    heard = page.evaluate("heard")
    assert heard["ui/initialize"].keys() == {"protocolVersion", "appInfo", "appCapabilities"}
    assert "from-chat" in heard["ui/update-model-context"]["content"][0]["text"]


def test_a_models_failed_call_becomes_a_form_with_its_values_and_the_error(ask, page):
    app = shown_for(page, ask, "create_workspace", {"feature": "first", "repos": ["shop"], "task": "<b>again</b>"})
    expect(app.get_by_role("alert")).to_contain_text('"first" exists already')
    expect(app.get_by_label("Task")).to_have_value("<b>again</b>")
    expect(app.get_by_role("button", name="shop")).to_have_attribute("aria-pressed", "true")


def test_loading_the_form_scans_no_folder_and_runs_no_git(shop):
    with (
        shop.inside(check=True) as run,
        mock.patch.object(subprocess, "Popen", side_effect=AssertionError("it ran a program")),
        mock.patch.object(os, "scandir", side_effect=AssertionError("it scanned a folder")),
        mock.patch.object(os, "listdir", side_effect=AssertionError("it listed a folder")),
    ):
        loaded = readings.form(run)
    assert loaded["schema"]["properties"]["repos"]["anyOf"][0]["items"]["examples"] == ["shop"]
