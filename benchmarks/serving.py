"""Loopback servers for benchmarks and browser tests: the app, and baseline Streamlit pages."""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

APP = Path(__file__).resolve().parents[1] / "app.py"
_STARTUP_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Server:
    port: int
    process_id: int
    path: str

    @property
    def url(self) -> str:
        return f"http://localhost:{self.port}{self.path}"


@contextmanager
def serve(source: str | None = None, *flags: str) -> Iterator[Server]:
    """Serve the app or, if `source` is given, that script with Streamlit's default settings."""
    with tempfile.TemporaryDirectory() as directory:
        script = Path(directory, "page.py")
        script.write_text(source or "", "utf-8")
        local_flags = ["--server.address=localhost", "--browser.gatherUsageStats=false"]
        command = [sys.executable, "-m", "streamlit", "run", str(script if source else APP), *local_flags, *flags]
        with launch(command, cwd=directory, stderr=subprocess.DEVNULL) as server:
            yield server


@contextmanager
def launch(command: Sequence[str | Path], base: str = "", port: int = 0, **popen: Any) -> Iterator[Server]:
    """Run a command that takes Streamlit's flags, on `port` or a free one, and under the path `base`."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = port or probe.getsockname()[1]
    flags = [f"--server.port={port}", "--server.headless=true", f"--server.baseUrlPath={base}"]
    with subprocess.Popen([*command, *flags], stdout=subprocess.DEVNULL, **popen) as process:
        try:
            server = Server(port, process.pid, f"/{base}".rstrip("/"))
            deadline = time.monotonic() + _STARTUP_TIMEOUT_SECONDS
            while not _is_healthy(server):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("The server did not start.")
                time.sleep(0.02)
            yield server
        finally:
            process.kill()


def _is_healthy(server: Server) -> bool:
    with closing(HTTPConnection("127.0.0.1", server.port)) as probe, suppress(OSError):
        probe.request("GET", f"{server.path}/_stcore/health")
        return probe.getresponse().status == HTTPStatus.OK
    return False
