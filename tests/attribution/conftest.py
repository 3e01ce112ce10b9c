import pytest
from attribution import profiles
from sim.conftest import close_devices  # noqa: F401


@pytest.fixture(scope="session")
def nine_to_one(tmp_path_factory):
    return profiles.build("nine_to_one.c", tmp_path_factory.mktemp("programs") / "nine_to_one")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"
