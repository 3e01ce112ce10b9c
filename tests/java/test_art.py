"""The agent in a stand-in for ART, and its way into an app, with stand-ins for the phone's commands."""

import os
import shutil
from dataclasses import dataclass

import pytest
import support
from attribution.profiles import assert_nine_to_one, lines, record, report, row
from memtraffic.adb import java_agent
from memtraffic.adb.device import Device

PACKAGE = "com.example.app"
COMMANDS = {
    "ps": """echo "PID PPID UID NAME"; echo "7 1 0 zygote"; echo "8 1 0 zygote64"
        echo "9 8 10124 com.example.apple"; echo "10 8 99001 com.example.app:isolated"
        echo "11 8 1010123 com.example.app"; echo "$APP_PID ${ZYGOTE:-8} 10123 com.example.app:ui" """,
    "am": "echo 0",
    "run-as": """[ -z "$RELEASE" ] || { echo "run-as: package not debuggable: $1" >&2; exit 1; }
        cd "$PHONE/$1" && shift && exec "$@" """,
    "cmd": '[ "$1 $2 $3" = "activity attach-agent $APP_PID" ] && echo "$4" >"$PHONE/attached"',
}


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["slots"], ["indexes", "not-debuggable"]], ids="-".join)
def test_objects_that_move_after_the_pause_are_followed(agent, path, arguments):
    support.tool("javac")  # the stand-in is built with its JDK's headers
    record(path, "--objects", "--", support.program("art_stand_in"), *arguments, input=f"{agent}\n")
    sites = report(path, "site")
    hot, cold = row(sites, "int[] from com.example.App.makeHot (App.kt:42)"), row(sites, "float[]")
    assert_nine_to_one(sites, hot, cold)
    notes = " ".join(note["text"] for note in sites["notes"])
    assert "a release build's traffic differs" in notes
    assert ("only arrays of primitives" in notes) == ("indexes" in arguments)

    (pause,) = lines(path, "gc")
    assert [move["since"] for move in lines(path, "move")] == [pause["t0"]] * 2
    (dropped,) = (one for one in lines(path, "object") if one["size"] == 16 << 10)
    assert bool(dropped["address"]) == ("slots" in arguments)
    assert dropped["id"] in [one["id"] for one in lines(path, "object_free")]

    made = report(path, "allocation")
    assert row(made, "com.example.Point from")["allocations"] == pytest.approx(1_000_000, rel=0.02)
    assert row(made, "java.lang.String[] from")["allocated_bytes"] == 16 << 10


@dataclass(frozen=True)
class LocalPhone(Device):
    def shell_command(self, script, *, terminal=False):
        return ["sh", "-c", script]

    def is_connected(self):
        return True

    def push(self, local, name):
        return shutil.copy(local, os.path.join(os.environ["PHONE"], os.path.basename(name)))


@pytest.fixture
def attach(agent, tmp_path, monkeypatch):
    """Returns the options that were added, and what was said."""
    (tmp_path / PACKAGE).mkdir()
    for name, script in COMMANDS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    def run(*options, verb="record", **variables):
        for name, value in (
            {"PHONE": tmp_path, "APP_PID": 2, java_agent.AGENT_VARIABLE: agent} | variables
        ).items():
            monkeypatch.setenv(name, str(value))
        said = []
        return java_agent.attach_to_app(
            LocalPhone("adb", "A1", "arm64"), verb, list(options), said.append
        ), said

    return run


def test_a_loaded_copy_of_the_agent_is_never_written_to(attach, tmp_path):
    copy = tmp_path / PACKAGE / "code_cache" / java_agent.LIBRARY
    attach("--objects", f"--app={PACKAGE}")
    with copy.open("rb") as loaded:
        attach("--objects", f"--app={PACKAGE}")
        assert os.path.samestat(os.fstat(loaded.fileno()), copy.stat())
        (tmp_path / "newer.so").write_bytes(b"newer")
        attach("--objects", f"--app={PACKAGE}", MEMTRAFFIC_JAVA_AGENT=tmp_path / "newer.so")
        assert (loaded.read(4), copy.read_bytes()) == (b"\x7fELF", b"newer")


@pytest.mark.parametrize(
    ("package", "variables", "cause"),
    [
        (PACKAGE, {"RELEASE": "yes"}, "not debuggable"),
        (PACKAGE, {java_agent.AGENT_VARIABLE: "absent.so"}, "there is no absent.so"),
        ("com.example", {}, "not running"),
    ],
)
def test_an_app_that_cannot_take_the_agent_is_told_why(attach, tmp_path, package, variables, cause):
    _, (said,) = attach("--objects", "--app", package, **variables)
    assert cause in said and not (tmp_path / "attached").exists()


def test_other_runs_leave_the_app_alone(attach):
    assert attach("--stacks", "--app", PACKAGE) == attach("--objects", "-a") == ([], [])
    assert attach("--objects", "--app", PACKAGE, verb="stat") == ([], [])


@pytest.mark.parametrize(("zygote", "abi"), [(7, "armv7"), (8, "arm64")])
def test_the_agent_has_the_word_size_of_the_apps_zygote(attach, tmp_path, zygote, abi):
    (tmp_path / abi).mkdir()
    (tmp_path / abi / java_agent.LIBRARY).write_text(abi)
    variables = {java_agent.AGENT_VARIABLE: "", "MEMTRAFFIC_BUILD": tmp_path, "ZYGOTE": zygote}
    assert attach("--objects", "--app", PACKAGE, **variables)[1] == []
    assert (tmp_path / PACKAGE / "code_cache" / java_agent.LIBRARY).read_text() == abi
