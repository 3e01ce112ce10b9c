"""A stand-in plays the machine's adb here, so a broken guard starts no server."""

import os
import subprocess
import sys

import pytest
from memtraffic.adb.discovery import find_adb

import adb_guard


def test_this_run_is_guarded():
    assert os.path.dirname(find_adb()) == adb_guard.FOLDER
    assert adb_guard.NO_SERVER.items() <= os.environ.items()


@pytest.mark.parametrize("variable", ["PATH", "ANDROID_HOME", "ANDROID_SDK_ROOT"])
@pytest.mark.parametrize(
    "words",
    [["-m", "memtraffic", "--adb", "doctor"], ["-c", "import memtraffic; memtraffic.Phone.connect()"]],
    ids=["command", "Phone"],
)
def test_the_machines_adb_runs_only_without_the_guard(tmp_path, variable, words):
    adb = tmp_path / "platform-tools/adb"
    adb.parent.mkdir()
    adb.write_text("#!/bin/sh\necho the machine has it >&2\nexit 1\n")
    adb.chmod(0o755)
    environment = {"PYTHONPATH": os.environ["PYTHONPATH"], "PATH": str(tmp_path)}
    environment[variable] = str(adb.parent if variable == "PATH" else tmp_path)

    def complaint():
        return subprocess.run(
            [sys.executable, *words], env=environment, capture_output=True, text=True
        ).stderr

    assert "the machine has it" in complaint()
    adb_guard.install(environment)
    assert "only through the guest's fixture" in complaint()
