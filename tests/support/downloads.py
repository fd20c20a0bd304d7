"""Fetch and parse the files behind the app's download buttons."""

import csv
import io
from unittest.mock import patch

from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage


def download_file(visit, file_name):
    """Click the button for `file_name`, and return the bytes that the server would send for its URL."""
    visit.session.download_clicks[file_name] = "1"
    original = MemoryMediaFileStorage.get_url
    # AppTest discards its storage after each run, so the spy keeps a reference to it.
    with patch.object(MemoryMediaFileStorage, "get_url", autospec=True, side_effect=original) as get_url:
        visit.run()
    storage = get_url.call_args.args[0]
    return storage.get_file(get_button(visit, file_name)["url"].rpartition("/")[2]).content


def get_button(visit, file_name):
    return next(
        component
        for component in visit.components
        if isinstance(component, dict) and component.get("name") == file_name
    )


def parse_csv_rows(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))
