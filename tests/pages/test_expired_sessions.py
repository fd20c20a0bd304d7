"""A real server frees an expired session's file and results without any other session being active."""

import asyncio
import sys
import time

import requests

from benchmarks.clients import connect_clients
from benchmarks.serving import launch
from tests.support.tables import ROOT

INSTRUMENTED_APP = f"""
import sys
sys.path.insert(0, {str(ROOT)!r})
import streamlit as st
from starlette.responses import JSONResponse
from starlette.routing import Route
from app import main
from pages.ui import server
from pages.ui.state import data_source
from pages.ui.state.result_cache import RESULTS

server._SWEEP_SECONDS = 0.2
held = Route("/held", lambda _: JSONResponse([len(data_source._CONTENTS), RESULTS.size]))
watched = st.App(main, lifespan=server.lifespan, routes=[held])
"""
FLAGS = "--server.address=localhost", "--server.enableXsrfProtection=false", "--server.disconnectedSessionTTL=1"


def fetch_memory_usage(server):
    """Return the server's number of stored uploads and its cache size in bytes."""
    with requests.Session() as direct:
        direct.trust_env = False
        return direct.get(f"{server.url}/held").json()


async def upload_and_disconnect(server):
    async with connect_clients(server, 1) as (visitor,):
        await visitor.upload(b"x,y\n" + b"".join(b"%d,%d\n" % (n % 977, n % 2) for n in range(20_000)))
        await visitor.open("grow?data=upload&max_depth=2")
        return fetch_memory_usage(server)


def test_expired_session_is_freed(tmp_path):
    (script := tmp_path / "watched.py").write_text(INSTRUMENTED_APP)
    with launch([sys.executable, "-m", "streamlit", "run", script, *FLAGS], cwd=tmp_path) as server:
        files, size = asyncio.run(upload_and_disconnect(server))
        assert files == 1
        deadline = time.monotonic() + 60
        while fetch_memory_usage(server)[0] or fetch_memory_usage(server)[1] > size / 10:
            assert time.monotonic() < deadline, fetch_memory_usage(server)
            time.sleep(0.2)
