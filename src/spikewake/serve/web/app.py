"""The page's HTTP server."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path

from aiohttp import web

from spikewake.errors import SpikewakeError
from spikewake.export.web import PAGE_SOURCES
from spikewake.model.takes import LONGEST_TAKE_S, MOST_TAKES
from spikewake.serve.choices import Choices
from spikewake.serve.web.access import add_headers, gate
from spikewake.serve.web.actions import ACTIONS, BadRequest, state
from spikewake.units import SAMPLE_RATE

MOST_BYTES = 3 * MOST_TAKES * LONGEST_TAKE_S * SAMPLE_RATE  # takes, in base64
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_OWN = Path(__file__).with_name("page")
_FILES = {path.name: path for path in _OWN.iterdir() if path.suffix in _TYPES}
_FILES |= {"": _OWN / "index.html", "base.css": PAGE_SOURCES / "style.css"}
_FILES |= {name: PAGE_SOURCES / name for name in ("elements.js", "bar.js")}


@asynccontextmanager
async def page(choices: Choices, port: int, proxy: IPv4Address | None) -> AsyncIterator[str]:
    """Serves it on loopback, or for a `proxy` on every address. Yields its URL."""
    app = web.Application(middlewares=[gate(proxy)], client_max_size=MOST_BYTES)
    app.on_response_prepare.append(add_headers)
    app.router.add_post("/api/{action}", partial(_act, choices, asyncio.Lock()))
    for name, path in _FILES.items():
        app.router.add_get(f"/{name}", partial(_send, path.read_bytes(), _TYPES[path.suffix]))
    runner, host = web.AppRunner(app, access_log=None, shutdown_timeout=2), "0.0.0.0" if proxy else "127.0.0.1"
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as fault:
            raise SpikewakeError(f"cannot serve the page: {fault.strerror}; choose another --web-port") from None
        yield f"http://{host}:{runner.addresses[0][1]}/"
    finally:
        await runner.cleanup()


async def _send(body: bytes, kind: str, _request: web.Request) -> web.Response:
    return web.Response(body=body, content_type=kind, charset="utf-8")


async def _act(choices: Choices, turn: asyncio.Lock, request: web.Request) -> web.Response:
    if not (action := ACTIONS.get(request.match_info["action"])):
        raise web.HTTPNotFound
    try:
        fields = json.loads(await request.read())
    except (ValueError, RecursionError, ConnectionError):
        fields = None
    try:
        if not isinstance(fields, dict):
            raise BadRequest("the body must be a JSON object")
        async with nullcontext() if action is state else turn:
            answer = await action(choices, fields)
    except (BadRequest, SpikewakeError) as fault:
        return web.json_response({"error": str(fault)}, status=400)
    except OSError as fault:
        return web.json_response({"error": f"cannot write {fault.filename}: {fault.strerror}"}, status=507)
    if isinstance(answer, bytes):
        return web.Response(body=answer, content_type="application/octet-stream")
    return web.json_response(answer)
