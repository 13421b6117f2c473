import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=150, suppress_health_check=HealthCheck
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=5000)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--huge", action="store_true", help="also run arrays of over 2^31 elements")
    parser.addoption("--download", action="store_true", help="also run GPT-2 on its real weights")


@pytest.fixture
def quiet_oracle():
    """The oracles meet inf - inf on purpose."""
    with np.errstate(all="ignore"):
        yield
