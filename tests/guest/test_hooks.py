"""Regions at functions on arm64: the real kernel's ptrace and PMU driver, as the shell user."""

import json

import pytest
from guest.machine import BYTES_PER_BUS_ACCESS
from guest.test_app import APP, installed_app  # noqa: F401
from hooks.cases import CASES, HERE, OWN_TRAPS, SUBJECT, Region, check


@pytest.fixture
def subject(guest):
    # Functions then begin as Android's do, though this processor takes those instructions for no-ops.
    return guest.compile(
        *SUBJECT, f"-DBYTES_PER_BUS_ACCESS={BYTES_PER_BUS_ACCESS}", "-mbranch-protection=standard", "-w"
    )


@pytest.mark.parametrize("step", ["race", "children", "jumps", "generate", "process", "ifunc", "awkward"])
def test_each_way_of_calling_and_leaving(guest, subject, step):
    flags, expected = CASES[step]
    first = "" if "work" in flags else "work"  # or a counter that never moves is taken for stuck
    result = guest.stat(f"--source cpu {flags} -- {subject} {first} {step}", root=False)
    check(result, expected, tolerance=0.01)


def test_sigtrap_stays_blocked_handled_or_ignored(guest):
    program = guest.compile(HERE / "own_traps.c", "-w")
    alone, traced = (
        guest.run("\n".join(f"{stat} {program} {steps}; echo $?" for steps in OWN_TRAPS), root=False).stdout
        for stat in ("", "memtraffic stat --source none --region tick --")
    )
    assert traced == alone
    assert [int(line) for line in alone.splitlines() if line.isdigit()] == list(OWN_TRAPS.values())


def test_a_static_programs_function_over_adb(guest, subject, run, tmp_path):
    flags, expected = CASES["calls"]
    run(
        "stat",
        "--json",
        "-o",
        "result.json",
        "--source",
        "cpu",
        *flags.split(),
        "--",
        guest.folder / "subject",
        "calls",
    )
    check(json.loads((tmp_path / "result.json").read_text()), expected, tolerance=0.01)


@pytest.mark.usefixtures("installed_app")
def test_a_debuggable_app_is_attached_to_and_runs_on(guest, subject):
    app = guest.popen(f"exec run-as {APP} sh -c 'exec -a {APP} {subject} busy serve'", root=False)
    app.stdout.readline()
    flags = "--source cpu --region work --region tick --stop-on-eof --interval 100 --json -o -"
    stat = guest.popen(f"memtraffic stat --app {APP} {flags}", root=False)
    assert stat.stdout.readline(), stat.stderr.read()

    def ask():
        print(file=app.stdin, flush=True)
        assert app.stdout.readline() == "done\n"

    ask()
    stat.stdin.close()
    result = json.loads(stat.stdout.readlines()[-1])
    assert stat.wait() == 0
    result["regions"] = [region for region in result["regions"] if region["name"] != "tick"]
    check(result, {"work": Region(1, 2)}, tolerance=0.01)
    ask()
    app.communicate()
    assert app.returncode == 0
