"""Every use of Streamlit's private or undocumented Python API. It imports nothing else of this project.

tests/pages/test_streamlit_compat.py checks each assumption against the installed version.
"""

import secrets

from streamlit.runtime import Runtime
from streamlit.runtime.app_session import AppSession as AppSession
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile


def is_history_navigation() -> bool:
    """Return whether the browser's Back or Forward button triggered this script run."""
    context = get_script_run_ctx()
    return context is not None and context.is_history_navigation


def release_uploaded_file(file: UploadedFile) -> None:
    """Delete Streamlit's copy of `file`, which it would otherwise keep until the session ends."""
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)


def publish_download(file_name: str, content: bytes) -> str:
    """Serve `content` until shortly after this session's next run, and return its URL relative to the app's root.

    Streamlit derives the URL from the name and from samples of `content`. A random name makes the URL unguessable, and
    keeps two sessions from sharing it when their files differ only outside those samples.
    """
    return Runtime.instance().media_file_mgr.add(
        content,
        "application/octet-stream",
        coordinates=f"download:{file_name}",
        file_name=secrets.token_hex(),
        is_for_static_download=True,
    )


def list_sessions() -> set[AppSession]:
    """Return the connected sessions and the disconnected ones that have not expired. Call it on the event loop.

    Streamlit evicts expired sessions from its storage only as a side effect of this listing.
    """
    return {info.session for info in Runtime.instance()._session_mgr.list_sessions()}


def release_session(session: AppSession) -> None:
    """Free the files and state of an expired `session`, which the event loop may reference until the next connects."""
    session.shutdown()
    session.session_state.clear()
