"""The checks that every request passes first: its host, origin, token and size."""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

STATIC = Path(__file__).with_name("static")
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


@dataclass(frozen=True)
class Access:
    """Who may use a server.

    Args:
        token: the secret that a request must carry, as `?token=` or a bearer token. None asks for none.
        hosts: the names that the `Host` header may have, which stops DNS rebinding. None allows any.
    """

    token: str | None = None
    hosts: frozenset[str] | None = frozenset({"localhost", "127.0.0.1", "[::1]"})


class Guard:
    """ASGI middleware that enforces an `Access` and a limit on the size of a request's body."""

    def __init__(self, app: ASGIApp, access: Access, max_bytes: int) -> None:
        self.app, self.access, self.max_bytes = app, access, max_bytes
        self.too_large = f"The request is over {max_bytes // 10**6} MB, the limit. Send less at a time."

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        received = 0

        async def receive_within_limit() -> Message:  # a chunked body does not state its length
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self.max_bytes:
                raise HTTPException(413, self.too_large)
            return message

        async def send_with_headers(message: Any) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        app = self.app
        if refusal := self._refusal(request := Request(scope)):
            status, detail = refusal
            headers = {"www-authenticate": "Bearer"} if status == 401 else None
            if status == 401 and "text/html" in request.headers.get("accept", ""):
                app = FileResponse(STATIC / "locked.html", status, headers)
            else:
                app = JSONResponse({"detail": detail}, status, headers)
        await app(scope, receive_within_limit, send_with_headers)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        name, _, port = host.rpartition(":")
        if self.access.hosts is not None and (name if port.isdigit() else host) not in self.access.hosts:
            return 403, "This server does not answer to that host name. Use the address that it printed."
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return 403, "Pages of another origin may not use this server."
        path = request.scope["path"]
        if not (path == "/health" or path.startswith("/static/") or self._has_token(request)):
            return 401, "The token is missing or wrong. Use the whole address that the server printed."
        length = request.headers.get("content-length", "")
        if length.isdecimal() and int(length) > self.max_bytes:
            return 413, self.too_large
        return None

    def _has_token(self, request: Request) -> bool:
        if self.access.token is None:
            return True
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.query_params.get("token", "")
        return secrets.compare_digest(given.encode(), self.access.token.encode())
