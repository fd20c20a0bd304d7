import pytest
from hypothesis import HealthCheck, settings

from dtree_core.render.catalogue import use_language

_HYPOTHESIS_SETTINGS = {"database": None, "deadline": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=30, derandomize=True, **_HYPOTHESIS_SETTINGS)
settings.register_profile("thorough", max_examples=500, derandomize=False, **_HYPOTHESIS_SETTINGS)
settings.load_profile("quick")


@pytest.fixture
def english():
    """Select English for messages that a test formats outside a page."""
    with use_language("en"):
        yield
