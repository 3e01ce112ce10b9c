"""The `memtraffic` command of the package."""

import os
import re
import subprocess
import sys

import memtraffic
import pytest
import support
from python.made_up import run
from sim.simulator import device


def test_the_version_is_the_same_everywhere():
    native = subprocess.check_output([support.MEMTRAFFIC, "--version"], text=True)
    assert native == run("--version").stdout == f"memtraffic {memtraffic.__version__}\n"
    assert f'\nversion = "{memtraffic.__version__}"' in (support.ROOT / "pyproject.toml").read_text()


def test_help_lists_every_verb_of_the_native_program():
    verbs = re.compile(r"^  (?!memtraffic)(\w+) ", re.MULTILINE)
    native = subprocess.check_output([support.MEMTRAFFIC, "--help"], text=True)
    assert set(verbs.findall(native)) == set(verbs.findall(run("--help").stdout)) > {"stat", "diff"}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "Usage"),
        (["stats"], "unknown verb 'stats'"),
        (["--adb", "R58M", "stat"], "--adb=R58M"),
        (["--adb=", "stat"], "no serial"),
        (["--push", "x", "stat"], "--push goes with --adb"),
        (["--adb", "--push=absent", "stat", "ls"], "no file 'absent'"),
        (["--root", "stat"], "goes with --adb"),
        (["stat", "--adb", "--", "true"], "goes before the verb"),
        (["--adb", "report", "x"], "leave out --adb"),
    ],
)
def test_bad_usage_is_named(args, message):
    assert message in run(*args, status=2).stderr


def test_a_missing_program_is_named(tmp_path):
    done = run("stat", "--", "true", status=125, env=os.environ | {"MEMTRAFFIC_BUILD": str(tmp_path)})
    assert f"{tmp_path}/memtraffic is missing" in done.stderr


def test_a_device_verb_imports_no_library():
    traced = run("stat", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "memtraffic.cli" in traced
    assert not re.search(r"msgspec|plotly|rich|memtraffic\.adb", traced)


@pytest.mark.slow
def test_the_measured_command_sees_nothing_of_python():
    command = ["stat", "--", "sh", "-c", 'echo "[$LC_CTYPE]"; grep SigIgn /proc/self/status; exit 7']
    plain = ["env", "-u", "LC_ALL", "-u", "LC_CTYPE", "LANG=C"]
    direct = device("pixel6").run_program(*plain, support.MEMTRAFFIC, *command)
    through = device("pixel6").run_program(*plain, sys.executable, "-m", "memtraffic", *command)
    assert (through.status, through.stdout) == (7, direct.stdout)
    assert through.stdout.startswith("[]")
