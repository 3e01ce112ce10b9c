"""The programs of this folder, built as a user's would be."""

import subprocess

import pytest
import support
from hooks.cases import HERE, SUBJECT


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hooks")

    def built(name, *arguments, compiler="cc"):
        if not (folder / name).exists():
            command = [support.tool(compiler), "-O2", "-w", "-pthread", "-o", folder / name, *arguments]
            subprocess.run(command, check=True, capture_output=True)
        return str(folder / name)

    return built


@pytest.fixture
def subject(build):
    return build("subject", *SUBJECT, "-ldl")


@pytest.fixture
def static_subject(build):
    return build("static-subject", "-static", *SUBJECT, "-ldl")


@pytest.fixture
def own_traps(build):
    return build("own_traps", HERE / "own_traps.c")


@pytest.fixture
def plugin(build):
    return build("plugin.so", "-shared", "-fPIC", "-s", "-Wl,-Bsymbolic", HERE / "plugin.c")


@pytest.fixture
def renderer(build):
    return build("renderer", HERE / "renderer.cpp", compiler="c++")
