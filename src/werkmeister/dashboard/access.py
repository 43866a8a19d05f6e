"""Who may use the dashboard.

There are no cookies: a browser sends those of 127.0.0.1 to every port there, and so to every sandbox's services.
"""

from __future__ import annotations

import hmac
import re
import secrets
import time
from dataclasses import dataclass, field

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from werkmeister.dashboard import assets

SESSION_SECONDS = 24 * 3600
_TICKET_SECONDS = 120
# Any port will do, so that an SSH tunnel may end on another.
_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")
_POLICY = (
    f"default-src 'none'; script-src 'self' {assets.inline_script_hash()}; style-src 'self'; img-src 'self'; "
    "connect-src 'self' ws://{host}; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def new_token() -> str:
    return secrets.token_urlsafe(24)


def _same(given: str, right: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), right.encode())


@dataclass
class Access:
    token: str
    lifetime: float = SESSION_SECONDS
    used_tickets: set[str] = field(default_factory=set)

    def _signed(self, purpose: str, end: str) -> str:
        return f"{end}.{hmac.new(self.token.encode(), f'{purpose} {end}'.encode(), 'sha256').hexdigest()}"

    def _issue(self, purpose: str, seconds: float) -> str:
        """What is signed and not stored outlives a restart, and ends with the token."""
        return self._signed(purpose, str(int((time.time() + seconds) * 1000)))

    def seconds_left(self, given: str, purpose: str = "session") -> float:
        end = given.partition(".")[0]
        return int(end) / 1000 - time.time() if _same(given, self._signed(purpose, end)) else 0

    def ticket(self) -> str:
        """Stands for the token once. It goes on the browser's command line, which other accounts can read."""
        return self._issue("ticket", _TICKET_SECONDS)

    def admits(self, given: str) -> bool:
        return _same(given, self.token) or (given not in self.used_tickets and self.seconds_left(given, "ticket") > 0)

    def session(self, given: str) -> str | None:
        if not self.admits(given):
            return None
        self.used_tickets.add(given)
        return self._issue("session", self.lifetime)


def _objection(scope: Scope) -> str | None:
    headers = Headers(scope=scope)
    host, origin = headers.get("host", ""), headers.get("origin")
    if not _HOST.fullmatch(host):
        return "The dashboard answers only to 127.0.0.1 and localhost."
    is_from_elsewhere = headers.get("sec-fetch-site") in ("same-site", "cross-site")
    is_visit = headers.get("sec-fetch-dest") == "document"
    if origin not in (None, f"http://{host}") or (is_from_elsewhere and not is_visit):
        return "The dashboard answers only its own page."
    return None


class Guard:
    """Refuses other hosts' names and other pages' requests, whatever token they have."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                policy = _POLICY.format(host=Headers(scope=scope)["host"])
                MutableHeaders(scope=message).update({**_HEADERS, "Content-Security-Policy": policy})
            await send(message)

        if scope["type"] == "lifespan" or not (objection := _objection(scope)):
            await self.app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse(objection, 403)(scope, receive, send)
