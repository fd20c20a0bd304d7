"""Server-wide hooks: warm-up, cleanup of expired sessions, and the polyfill middleware."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dtree_core.render import assets

from . import streamlit_compat
from .state import calls, data_source, workers

_SWEEP_SECONDS = 10


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    """Warm up the libraries, and run the periodic cleanup while the server is up."""
    workers.start_workers()
    calls.load_libraries()
    gc.freeze()  # Imported objects are never garbage, and rescanning them would stall every session.
    sweep_task = asyncio.create_task(_sweep_periodically())
    yield
    sweep_task.cancel()


async def _sweep_periodically() -> None:
    """Every `_SWEEP_SECONDS`, free the expired sessions and their uploads' results, and refresh workers."""
    sessions: set[streamlit_compat.AppSession] = set()
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        previous_sessions, sessions = sessions, streamlit_compat.list_sessions()
        if _release_sessions(previous_sessions - sessions):
            gc.collect()
        data_source.evict_unreferenced_results()
        workers.refresh_idle_workers()


def _release_sessions(expired: set[streamlit_compat.AppSession]) -> bool:
    """Release the `expired` sessions, and return whether there were any."""
    for session in expired:
        streamlit_compat.release_session(session)
    return bool(expired)


_SCRIPT = f"<script>{assets.read_asset(Path(__file__).parent / 'web' / 'polyfills.js')}</script>".encode()
_REMOVED_REQUEST_HEADERS = (b"accept-encoding", b"if-none-match", b"if-modified-since", b"range")
"""With any of these, the response may not be the complete, uncompressed document."""


@dataclass
class PolyfillMiddleware:
    """Inserts web/polyfills.js into Streamlit's index.html. A component would run too late."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or "text/html" not in Headers(scope=scope).get("accept", ""):
            await self.app(scope, receive, send)
            return
        start_message: Message = {}
        body = bytearray()

        async def send_with_script(message: Message) -> None:
            if message["type"] == "http.response.start" and _is_html(message):
                start_message.update(message)
            elif not start_message:
                await send(message)
            else:
                body.extend(message.get("body", b""))
                if not message.get("more_body"):
                    document = bytes(body).replace(b"</head>", _SCRIPT + b"</head>", 1)
                    MutableHeaders(scope=start_message)["content-length"] = str(len(document))
                    await send(start_message)
                    await send({"type": "http.response.body", "body": document})

        headers = [(name, value) for name, value in scope["headers"] if name not in _REMOVED_REQUEST_HEADERS]
        await self.app({**scope, "headers": headers}, receive, send_with_script)


def _is_html(start_message: Message) -> bool:
    return Headers(scope=start_message).get("content-type", "").startswith("text/html")
