import pytest


@pytest.fixture(autouse=True)
def _use_english(english):
    """Format the test's own messages in English. A page runs in another thread and selects its own language."""
