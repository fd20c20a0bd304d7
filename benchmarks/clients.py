"""Simulated clients that use Streamlit's WebSocket protocol over loopback."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.asyncio.client import ClientConnection, connect

from .serving import Server

_RECEIVE_TIMEOUT_SECONDS = 400


class SimulatedClient:
    """One browser session. It records the errors and the clickable widgets of the pages that it opens."""

    def __init__(self, server: Server, socket: ClientConnection) -> None:
        self.server, self.socket = server, socket
        self.uploader_id, self.page_count = "", 0
        self.received = bytearray()
        self.errors: list[str] = []
        self.memory_rejections: list[str] = []
        self.clicks: dict[str, list[list[WidgetState]]] = {}  # on the last page: "download", and "start" for long work
        self.actions: dict[str, list[WidgetState]] = {}
        """On the last page, the states that click a button or open a section by its label, or download a file."""

    async def open(self, url: str, widgets: Sequence[WidgetState] = ()) -> float:
        """Run the page at the relative `url` with the given `widgets`, and return the seconds until it finishes."""
        page, _, query = url.partition("?")
        message = BackMsg()
        message.rerun_script.page_name, message.rerun_script.query_string = page, query
        message.rerun_script.widget_states.widgets.extend(widgets)
        started, self.received = time.perf_counter(), bytearray()
        self.clicks, self.actions = {"download": [], "start": []}, {}
        self.page_count += 1
        await self.socket.send(message.SerializeToString())
        while (response := await self._receive_message()).WhichOneof(
            "type"
        ) != "script_finished" or response.script_finished:
            self._record_element(response.delta.new_element)
            for section in (response.delta.add_block.popover, response.delta.add_block.expandable):
                if section.id:
                    self.actions[section.label] = [WidgetState(id=section.id, bool_value=True)]
        return time.perf_counter() - started

    @property
    def has_download(self) -> bool:
        """Whether the last page published a file."""
        return re.search(rb'"url": ?"/media/', self.received) is not None

    def _record_element(self, element: Any) -> None:
        self.uploader_id = element.file_uploader.id or self.uploader_id
        if element.HasField("exception"):
            self.errors.append(f"{element.exception.type} {element.exception.message}")
        elif element.alert.format == element.alert.ERROR:
            (self.memory_rejections if " MB" in element.alert.body else self.errors).append(element.alert.body)
        elif element.button.id:
            self.actions[element.button.label] = [WidgetState(id=element.button.id, trigger_value=True)]
            if "-ask:" in element.button.id:
                self.clicks["start"].append(self.actions[element.button.label])
        elif element.bidi_component.component_name == "dtree_download":
            trigger = f"$$STREAMLIT_INTERNAL_KEY_{element.bidi_component.id}__events"
            click = json.dumps([{"event": "event", "value": "click"}])
            component_state = WidgetState(id=element.bidi_component.id, json_value="{}")
            self.clicks["download"].append([component_state, WidgetState(id=trigger, json_trigger_value=click)])
            self.actions[json.loads(element.bidi_component.json)["name"]] = self.clicks["download"][-1]

    async def upload(self, content: bytes) -> float:
        """Upload `content` on the Data page, and return the seconds that the following rerun takes."""
        await self.open("data")
        message = BackMsg()
        message.file_urls_request.request_id = "1"
        message.file_urls_request.file_names.append("data.csv")
        await self.socket.send(message.SerializeToString())
        while not (response := await self._receive_message()).HasField("file_urls_response"):
            pass
        urls = response.file_urls_response.file_urls[0]
        with requests.Session() as http_session:
            http_session.trust_env = False
            put_response = await asyncio.to_thread(
                http_session.put, self.server.url + urls.upload_url, files={"file": ("data.csv", content)}
            )
        put_response.raise_for_status()
        widget = BackMsg().rerun_script.widget_states.widgets.add(id=self.uploader_id)
        widget.file_uploader_state_value.uploaded_file_info.add(name="data.csv", file_id=urls.file_id, file_urls=urls)
        return await self.open("data", [widget])

    async def _receive_message(self) -> Any:
        content = await asyncio.wait_for(self.socket.recv(decode=False), _RECEIVE_TIMEOUT_SECONDS)
        self.received += content
        return ForwardMsg.FromString(content)


@asynccontextmanager
async def connect_clients(server: Server, count: int) -> AsyncIterator[list[SimulatedClient]]:
    url = f"ws://localhost:{server.port}/_stcore/stream"
    async with AsyncExitStack() as stack:
        sockets = (connect(url, max_size=None, ping_interval=None, proxy=None) for _ in range(count))
        yield [SimulatedClient(server, await stack.enter_async_context(socket)) for socket in sockets]
