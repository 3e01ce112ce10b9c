import subprocess
from pathlib import Path

import pytest
import support


@pytest.fixture(scope="session")
def agent():
    return support.BUILD / "libmemtraffic-jvmti.so"


@pytest.fixture(scope="session")
def java(agent, tmp_path_factory):
    """The start of a command that runs this folder's programs."""
    classes = tmp_path_factory.mktemp("classes")
    subprocess.run([support.tool("javac"), "-d", classes, *Path(__file__).parent.glob("*.java")], check=True)
    return [support.tool("java"), "-Xmx128m", "-cp", classes]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"
