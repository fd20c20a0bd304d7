"""Assumptions about Streamlit's internals. A failure here means that the installed version has changed one."""

import ast
import asyncio
import inspect
import re
import sys
from concurrent.futures import Future
from contextlib import asynccontextmanager
from pathlib import Path
from unittest.mock import Mock

import pytest
import streamlit as st
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.Common_pb2 import FileURLs
from streamlit.runtime import Runtime, RuntimeConfig
from streamlit.runtime.media_file_storage import MediaFileStorageError
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage
from streamlit.runtime.memory_session_storage import MemorySessionStorage
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.uploaded_file_manager import UploadedFile, UploadedFileRec

from pages.ui import streamlit_compat

ROOT = Path(__file__).parents[2]
TIMEOUT_SECONDS = 60
PUBLIC_MODULES = {"streamlit", "streamlit.components.v1", "streamlit.components.v2", "streamlit.errors"}
PUBLIC_SUBMODULE_ATTRIBUTES = {"column_config", "components", "errors"}
SELECTOR_PATTERNS = (
    r"""data-testid[~|^$*]?=\\?["']?([\w-]+)""",
    r"""get_by_test_id\(f?["']([\w-]+)""",
    r"""["'](st[A-Z][\w-]*)["']""",  # a value that is interpolated into a selector
)
GENERATED_TEST_ID = re.compile(r"^(stBaseButton-|glide-cell-).*")
"""The bundle appends a button's kind or a cell's coordinates to these prefixes at run time."""


class RuntimeDriver:
    """A real Streamlit runtime with one session and no web server."""

    def __init__(self, script_path):
        self.media_storage = MemoryMediaFileStorage("/media")
        self.upload_manager = MemoryUploadedFileManager("/upload")
        self.session_storage = MemorySessionStorage()
        self.runtime = Runtime(
            RuntimeConfig(
                str(script_path),
                self.media_storage,
                self.upload_manager,
                session_storage=self.session_storage,
                script_entrypoint=self._run_script,
            )
        )

    @asynccontextmanager
    async def connect(self):
        await self.runtime.start()
        self.session_id = self.runtime.connect_session(Mock(), {})
        try:
            yield
        finally:
            self.runtime.stop()
            await self.runtime.stopped

    def _run_script(self):
        try:
            self._result.set_result(self._function())
        except Exception as error:
            self._result.set_exception(error)

    async def run(self, function, **client_state):
        """Call `function` in a script run, as the browser would request it, and return its result."""
        self._function, self._result = function, Future()
        self.runtime.handle_backmsg(self.session_id, BackMsg(rerun_script=client_state))
        return await asyncio.wait_for(asyncio.wrap_future(self._result), TIMEOUT_SECONDS)

    def add_upload(self, file_id):
        record = UploadedFileRec(file_id, "table.csv", "text/csv", b"x,y")
        self.upload_manager.add_file(self.session_id, record)
        return UploadedFile(record, FileURLs())

    def read_download(self, url):
        return self.media_storage.get_file(url.removeprefix("/media/")).content


@pytest.fixture
def driver(tmp_path, monkeypatch):
    monkeypatch.setattr(Runtime, "_instance", None)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # A script run may replace it.
    (script_path := tmp_path / "script.py").touch()
    return RuntimeDriver(script_path)


def run_connected(driver, scenario):
    async def run_scenario():
        async with driver.connect():
            await scenario()

    asyncio.run(run_scenario())


@pytest.mark.parametrize("expected", [True, False])
def test_history_navigation_flag_reaches_the_script(driver, expected):
    async def check():
        assert await driver.run(streamlit_compat.is_history_navigation, is_history_navigation=expected) is expected

    run_connected(driver, check)


def test_release_uploaded_file_deletes_only_that_file(driver):
    async def check():
        released, _ = driver.add_upload("released"), driver.add_upload("retained")
        await driver.run(lambda: streamlit_compat.release_uploaded_file(released))
        remaining = driver.upload_manager.get_files(driver.session_id, ["released", "retained"])
        assert [record.file_id for record in remaining] == ["retained"]

    run_connected(driver, check)


def test_app_stores_uploads_in_the_memory_manager(tmp_path, monkeypatch):
    monkeypatch.setattr(Runtime, "_instance", None)
    (script_path := tmp_path / "script.py").touch()
    assert isinstance(st.App(script_path)._create_runtime().uploaded_file_mgr, MemoryUploadedFileManager)


def test_published_download_has_a_unique_url(driver):
    async def check():
        urls = await driver.run(lambda: [streamlit_compat.publish_download(name, b"x,y") for name in ("a", "b")])
        assert urls[0] != urls[1]
        assert [driver.read_download(url) for url in urls] == [b"x,y", b"x,y"]

    run_connected(driver, check)


def test_unreferenced_download_survives_exactly_one_cleanup(driver):
    url = streamlit_compat.publish_download("table.csv", b"first")
    streamlit_compat.publish_download("table.csv", b"replacement")
    driver.runtime.media_file_mgr.remove_orphaned_files()
    assert driver.read_download(url) == b"first"
    driver.runtime.media_file_mgr.remove_orphaned_files()
    with pytest.raises(MediaFileStorageError):
        driver.read_download(url)


@pytest.mark.parametrize(("ttl_seconds", "expected_count"), [(3600, 1), (0, 0)])
def test_list_sessions_includes_a_disconnected_session_until_it_expires(driver, ttl_seconds, expected_count):
    driver.session_storage.__init__(ttl_seconds=ttl_seconds)

    async def check():
        assert [session.id for session in streamlit_compat.list_sessions()] == [driver.session_id]
        driver.runtime.disconnect_session(driver.session_id)
        assert len(streamlit_compat.list_sessions()) == expected_count

    run_connected(driver, check)


def test_release_session_frees_state_and_uploads(driver):
    async def check():
        (session,) = streamlit_compat.list_sessions()
        session.session_state["key"] = "value"
        driver.add_upload("file")
        streamlit_compat.release_session(session)
        assert "key" not in session.session_state
        assert driver.upload_manager.get_files(driver.session_id, ["file"]) == []

    run_connected(driver, check)


def find_selected_test_ids():
    """Return the `data-testid` values that the project's CSS, JavaScript and Python select on."""
    directories = ("pages", "dtree_core", "benchmarks", "scripts", "tests")
    paths = [
        path for name in directories for suffix in ("css", "js", "py") for path in (ROOT / name).rglob(f"*.{suffix}")
    ]
    source = "\n".join(path.read_text("utf-8") for path in paths if path != Path(__file__))
    return {test_id for pattern in SELECTOR_PATTERNS for test_id in re.findall(pattern, source)}


def test_selected_test_ids_occur_in_the_static_bundle():
    test_ids = {GENERATED_TEST_ID.sub(r"\1", test_id) for test_id in find_selected_test_ids()}
    assert {"stApp", "stFileChip", "InputInstructions", "data-grid-canvas"} <= test_ids
    bundle = b"\n".join(path.read_bytes() for path in (Path(st.__file__).parent / "static").rglob("*.js"))
    # The delimiters keep a value from matching a longer one that starts with it.
    missing = [test_id for test_id in test_ids if not re.search(rf"""{test_id}["'`$]""".encode(), bundle)]
    assert missing == []


def is_private_attribute(name):
    is_submodule = inspect.ismodule(getattr(st, name, None))
    return name.startswith("_") or (is_submodule and name not in PUBLIC_SUBMODULE_ATTRIBUTES)


def find_private_api_uses(source):
    """Return the undocumented Streamlit modules that `source` imports or reaches as attributes of `st`."""
    modules = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module == "streamlit":
            modules += [f"streamlit.{alias.name}" for alias in node.names if is_private_attribute(alias.name)]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.append(node.module)
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "st" and is_private_attribute(node.attr):
            modules.append(f"streamlit.{node.attr}")
    return [name for name in modules if name.partition(".")[0] == "streamlit" and name not in PUBLIC_MODULES]


@pytest.mark.parametrize(
    "source",
    ["import streamlit.runtime", "from streamlit import config", "from streamlit.runtime import Runtime", "st.runtime"],
)
def test_private_api_use_is_detected(source):
    assert len(find_private_api_uses(source)) == 1


def test_only_the_compat_module_uses_private_api():
    paths = [ROOT / "app.py", *(ROOT / "pages").rglob("*.py")]
    users = [path.name for path in paths if find_private_api_uses(path.read_text("utf-8"))]
    assert users == ["streamlit_compat.py"]
