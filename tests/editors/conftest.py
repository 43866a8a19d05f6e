import json
import re
import secrets
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support import needs
from tests.support.machine import process
from tools import vsix
from werkmeister.base.clock import wait_until
from werkmeister.drivers import ports

PATIENCE = 240_000
SETTINGS = {
    "chat.disableAIFeatures": True,
    "extensions.autoCheckUpdates": False,
    "git.enabled": False,
    # Else it lists every port that anything on the machine listens on.
    "remote.autoForwardPorts": False,
    "telemetry.telemetryLevel": "off",
    # So that a terminal's text is in the page.
    "terminal.integrated.gpuAcceleration": "off",
    "werkmeister.refreshSeconds": 2,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}
# The editor shows a row's buttons only under the pointer, and a refresh can move the row from under it.
BUTTONS_STAY = ".part.sidebar .monaco-list-row .actions { display: block !important; }"


class Editor:
    """code-server with the built package installed, on loopback and behind a password."""

    def __init__(self, machine, context):
        self.machine, self.data, self.page = machine, machine.account / "editor", context.new_page()
        machine.add_to_path(needs.conda_forge("code-server"))
        port, password = next(machine.spare_ports), secrets.token_hex()
        self.url = f"http://127.0.0.1:{port}"
        # It gets no marketplace to ask, and VSCODE_CLI keeps it from taking its PATH from a login shell.
        env = {"PASSWORD": password, "EXTENSIONS_GALLERY": "{}", "VSCODE_CLI": "1"}
        program = ("code-server", "--user-data-dir", self.data, "--extensions-dir", self.data / "extensions")
        program += ("--disable-telemetry", "--disable-update-check")
        installed = machine.run(*program, "--install-extension", vsix.build(self.data), env=env)
        assert "successfully installed" in installed.text
        machine.write(self.data / "User" / "settings.json", json.dumps(SETTINGS))
        self.configure()
        options = ("--bind-addr", f"127.0.0.1:{port}", "--disable-proxy", "--disable-workspace-trust")
        machine.spawn(*program, *options, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        assert wait_until(lambda: ports.is_busy(port), 120)
        context.request.post(f"{self.url}/login", form={"password": password})

    def configure(self, **settings):
        own = {f"werkmeister.{key}": value for key, value in settings.items()}
        self.machine.write(self.data / "Machine" / "settings.json", json.dumps(SETTINGS | own))

    def open(self, folder):
        self.page.goto(f"{self.url}/?folder={folder}")
        self.page.locator(".activitybar").get_by_role("tab", name="Werkmeister").click()
        self.page.add_style_tag(content=BUTTONS_STAY)

    @property
    def view(self):
        return self.page.locator(".part.sidebar")

    @property
    def bar(self):
        return self.page.locator('[id="werkmeister.werkmeister.status"]')

    def row(self, start):
        return self.view.get_by_role("treeitem", name=re.compile("^" + re.escape(start).replace("/", r"\/")))

    def click(self, row, action):
        self.row(row).get_by_role("button", name=action).click()

    def answer(self, question, text):
        self.page.locator(".quick-input-widget", has_text=question).locator("input[type=text]").fill(text)
        self.page.keyboard.press("Enter")

    def pick(self, text):
        self.page.locator(".quick-input-list .monaco-list-row", has_text=text).first.click()

    def command(self, title):
        self.page.locator(".command-center-center").click()
        self.page.locator(".quick-input-widget input[type=text]").fill(f">Werkmeister: {title}")
        self.pick(f"Werkmeister: {title}")

    def sees(self, locator, text=""):
        expect(locator.filter(has_text=text).first).to_be_visible(timeout=PATIENCE)

    def is_told(self, text):
        self.sees(self.page.locator(".notification-list-item"), text)


@pytest.fixture(scope="module")
def editor(new_machine_for_module, browser):
    machine = new_machine_for_module()
    machine.repo("shop", {"web": process(type="web"), "api": process()})
    offline = re.compile(r"^https?://(?!(127\.0\.0\.1|[\w.-]+\.localhost):)")
    with browser.new_context(viewport={"width": 1200, "height": 720}, reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE)
        context.route(offline, lambda route: route.abort())
        started = Editor(machine, context)
        started.open(machine.repos / "shop")
        yield started
