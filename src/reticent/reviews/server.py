"""The review's server.

It listens on loopback, answers only to a link's token, and serves one page that loads nothing.
"""

import base64
import hashlib
import json
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from reticent.console import log
from reticent.errors import InputError, ReticentError
from reticent.reviews.standing import Standing
from reticent.reviews.store import Store

HOST = "127.0.0.1"
_LARGEST_ANSWER = 1 << 20


@cache
def _page() -> tuple[str, str]:
    """The page, and the policy that lets only its own script and style run."""
    page, style, script = (
        (files("reticent.reviews") / f"page.{suffix}").read_text("utf-8") for suffix in ("html", "css", "js")
    )
    style_hash, script_hash = (
        base64.b64encode(hashlib.sha256(part.encode()).digest()).decode() for part in (style, script)
    )
    policy = (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; "
        "connect-src 'self'"
    )
    return page.replace("/*style*/", style).replace(
        "/*script*/", script
    ), f"{policy}; img-src data:; frame-ancestors 'none'"


def _json(value: Any) -> Response:
    return Response(json.dumps(value), media_type="application/json")


def make_app(store: Store, on_done: Callable[[], object]) -> Starlette:
    """`on_done` is called whenever a finished answer has been saved."""

    async def admit(request: Request, proceed: RequestResponseEndpoint) -> Response:
        token = request.headers.get("authorization", "").removeprefix("Bearer ") or request.query_params.get(
            "token", ""
        )
        request.state.role = store.role_of(token)
        # Any port will do, since a tunnel changes it. Another name is a page that has rebound its own to this machine.
        if request.headers.get("host", "").partition(":")[0] not in (HOST, "localhost"):
            response: Response = PlainTextResponse("Open the link as it was printed.", 403)
        elif request.state.role is None:
            response = PlainTextResponse("Open the link that `reticent review` printed for you.", 401)
        else:
            try:
                response = await proceed(request)
            except ReticentError as error:
                log.error("%s", error)
                response = PlainTextResponse("The answer could not be stored. See the terminal.", 507)
        response.headers.update(
            {
                "Cache-Control": "no-store",
                "Referrer-Policy": "no-referrer",
                "X-Content-Type-Options": "nosniff",
                "Content-Security-Policy": _page()[1],
            }
        )
        return response

    async def page(_: Request) -> Response:
        return HTMLResponse(_page()[0])

    async def overview(request: Request) -> Response:
        return _json(Standing(store).overview(request.state.role))

    async def item(request: Request) -> Response:
        body = (
            await request.body() if int(request.headers.get("content-length") or 0) <= _LARGEST_ANSWER else b""
        )
        role, number, standing = request.state.role, request.path_params["number"], Standing(store)
        if number not in standing.queue(role):
            return PlainTextResponse("There is no such item for you.", 404)
        if request.method != "PUT":
            return _json(standing.view(role, number))
        try:
            answer = standing.read_answer(number, json.loads(body))
        except (ValueError, RecursionError):
            return PlainTextResponse("This answer does not fit the item.", 400)
        store.save(role, number, answer)
        if answer["done"]:
            on_done()
        return _json(answer)

    routes = [
        Route("/", page),
        Route("/api/overview", overview),
        Route("/api/items/{number:int}", item, methods=["GET", "PUT"]),
    ]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=admit)])


def serve(
    store: Store, port: int, on_link: Callable[[str, str], object], on_done: Callable[[], object]
) -> None:
    """Serve until Ctrl-C. The links are announced once the port takes connections."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"--port {port}: cannot listen there ({error.strerror}). Choose another, or leave it out."
        ) from None
    with listener, suppress(KeyboardInterrupt):
        for role, token in store.tokens.items():
            on_link(role, f"http://{HOST}:{listener.getsockname()[1]}/?token={token}")
        log.info(
            "Give each person only their own link. Answers are saved as they come; Ctrl-C ends the review."
        )
        # An access log would hold the tokens.
        settings = uvicorn.Config(
            make_app(store, on_done), access_log=False, log_config=None, log_level="critical", lifespan="off"
        )
        uvicorn.Server(settings).run([listener])
