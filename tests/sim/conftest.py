import pytest
from sim.simulator.device import living_devices


@pytest.fixture(autouse=True)
def close_devices():
    """No program outlives the test that made its device."""
    made_by_wider_fixtures = set(living_devices)
    yield
    for device in set(living_devices) - made_by_wider_fixtures:
        device.close()
