"""A worker process's start-up, and the pipe between it and the server.

A call's messages, in order:

1. The worker sends a `CallStart`.
2. The server sends the pickled call as `bytes` chunks, then None. It may later send the call's id, to cancel it.
3. The worker sends `float` progress reports, then the pickled result as `bytes` chunks, then None.

One message for a whole pickle would be copied twice more in each process. This module imports no numerical library, so
that the priority is lowered before the slow imports start.
"""

import io
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Buffer, Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from queue import SimpleQueue

import psutil

_URGENT_NICENESS, _BACKGROUND_NICENESS = 2, 10
_REPORT_INTERVAL_SECONDS = 0.1
_CHUNK_BYTES = 2**20

_connection: Connection
_received_chunks: SimpleQueue[bytes | None] = SimpleQueue()
_cancelled_call_id: int | None = None


@dataclass(frozen=True)
class CallStart:
    process_id: int
    retained_tokens: frozenset[str]  # of the datasets that the server need not send


@dataclass(frozen=True)
class ChunkWriter:
    """A file for a pickler, which sends its content over `connection`."""

    connection: Connection

    def write(self, content: Buffer) -> None:
        view = pickle.PickleBuffer(content).raw()
        for start in range(0, len(view), _CHUNK_BYTES):
            self.connection.send(bytes(view[start : start + _CHUNK_BYTES]))


class ChunkReader(io.RawIOBase):
    """A file for an unpickler, which frees each of its `chunks` once it is read."""

    def __init__(self, chunks: Iterable[bytes] = ()) -> None:
        self.chunks, self._current = deque(chunks), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        while not (byte_count := self._current.readinto(buffer)) and self.chunks:
            self._current = io.BytesIO(self.chunks.popleft())
        return byte_count


def initialize_worker(connection: Connection, is_urgent: bool) -> None:
    """Lower this process's priority, by less if `is_urgent`, and start the thread that reads `connection`."""
    global _connection
    _connection = connection
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if is_urgent else psutil.IDLE_PRIORITY_CLASS)
    else:
        os.nice(_URGENT_NICENESS if is_urgent else _BACKGROUND_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the whole process group, and the server handles it.
    threading.Thread(target=_receive_messages, daemon=True).start()


def _receive_messages() -> None:
    """Dispatch the server's messages. Exit the process when the pipe closes, as it does however the server ends."""
    global _cancelled_call_id
    with suppress(EOFError, OSError):
        while True:
            if isinstance(message := _connection.recv(), int):
                _cancelled_call_id = message
            else:
                _received_chunks.put(message)
    os._exit(0)


class CallChannel:
    """A worker's end of the pipe during one call."""

    def __init__(self, call_id: int) -> None:
        self.writer = ChunkWriter(_connection)
        self._call_id, self._next_report_time = call_id, 0.0

    def receive_call(self, retained_tokens: Iterable[str]) -> ChunkReader:
        """Request the pickled call, without the datasets of `retained_tokens`, and wait for all of it."""
        _connection.send(CallStart(os.getpid(), frozenset(retained_tokens)))
        return ChunkReader(iter(_received_chunks.get, None))

    def check_cancellation(self) -> None:
        """Raise `CancelledError` if the server has cancelled this call."""
        if _cancelled_call_id == self._call_id:
            raise CancelledError

    def report_progress(self, fraction: float) -> None:
        """Send `fraction` to the server, at most once per `_REPORT_INTERVAL_SECONDS`."""
        self.check_cancellation()
        if (now := time.monotonic()) >= self._next_report_time:
            self._next_report_time = now + _REPORT_INTERVAL_SECONDS
            _connection.send(float(fraction))

    def close(self) -> None:
        _connection.send(None)
