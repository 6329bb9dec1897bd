"""What both servers share: the guarded app with its static files and errors, and the listening socket."""

import gc
import ipaddress
import json
import secrets
import socket
from typing import Any
from urllib.parse import urlencode

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from zsl import __version__
from zsl.errors import LimitError, ModelFileError, OutputError, SettingError, ZslError
from zsl.server.guard import STATIC, Access, Guard

MAX_CONNECTIONS = 512  # one more gets a 503


class Json(JSONResponse):
    """JSON in ASCII, which can also hold a file's name that is not valid text."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False).encode()


def make_app(access: Access, max_bytes: int, **about: Any) -> FastAPI:
    """An app with no routes yet. Every refusal is `{"detail": "one sentence"}`."""
    # FastAPI's own pages of docs load their scripts from the network.
    app = FastAPI(version=__version__, docs_url=None, redoc_url=None, default_response_class=Json, **about)
    app.add_middleware(Guard, access=access, max_bytes=max_bytes)
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.exception_handler(ZslError)
    def refuse(request: Request, error: ZslError) -> Json:
        ours = isinstance(error, ModelFileError | OutputError)
        return Json({"detail": str(error)}, 500 if ours else 413 if isinstance(error, LimitError) else 422)

    @app.exception_handler(RequestValidationError)
    def refuse_malformed(request: Request, error: RequestValidationError) -> Json:
        first = error.errors()[0]
        return Json({"detail": f"{'.'.join(map(str, first['loc']))}: {first['msg']}."}, 422)

    return app


class Listener:
    """A bound socket, with the access rules that suit its address.

    Off loopback there is always a token: `token`, or else a new one. Port 0 takes any free port.
    """

    def __init__(self, host: str, port: int, token: str | None = None) -> None:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self.socket = socket.create_server((host, port), family=family)
        except (OSError, OverflowError) as error:
            raise SettingError(
                f"Cannot listen on {host}, port {port} ({error}). Choose another --port or --host."
            ) from error
        # Without it, a response's body waits 40 ms for the acknowledgement of its header.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, self.port = self.socket.getsockname()[:2]
        self.name, self.access = access_for(host, address, token)

    def __enter__(self) -> "Listener":
        return self

    def __exit__(self, *error: object) -> None:
        self.socket.close()

    def url(self, path: str = "/", with_token: bool = True) -> str:
        query = f"?{urlencode({'token': self.access.token})}" if self.access.token and with_token else ""
        return f"http://{self.name}:{self.port}{path}{query}"

    def server(self, app: FastAPI) -> uvicorn.Server:
        # There is no access log, since it would hold the token.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=10,
        )
        return uvicorn.Server(config)

    def run(self, app: FastAPI) -> None:
        """Serve until Ctrl-C or SIGTERM."""
        gc.freeze()
        gc.set_threshold(2000)  # short commands collect garbage too rarely for a server
        self.server(app).run([self.socket])


def access_for(host: str, address: str, token: str | None) -> tuple[str, Access]:
    """The name to print, and the rules, for a server that was asked for `host` and is bound to `address`."""
    bound = ipaddress.ip_address(address)
    name = f"[{host}]" if ":" in host else host.lower()
    if bound.is_loopback:
        return name, Access(token, frozenset({name, *(Access.hosts or ())}))
    if bound.is_unspecified:  # it cannot know by which names it is reached
        return socket.gethostname(), Access(token or new_token(), None)
    return name, Access(token or new_token(), frozenset({name}))


def new_token() -> str:
    return secrets.token_urlsafe(24)
