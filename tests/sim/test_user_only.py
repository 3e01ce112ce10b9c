"""Where kernel mode is refused, as on Android 16, and --user-only."""

import sys

import pytest
from sim.marking import marked, region, whole_lines
from sim.simulator import device, player

MB = 1_024_000
WORK = player(f"play read={64 * MB} cpu=8", f"play read={MB} cpu=8 kernel=1")
BUDGET = ("--budget", "cpu.read<=1GB")


def test_android_16_is_named_and_a_refused_budget_says_what_to_do():
    result = device("pixel8").run("stat", *BUDGET, "--", *WORK)
    assert result.status == 123
    assert [word for word in ("SELinux", "Android 16", "--root") if word not in result.stderr] == []
    assert "sudo" not in result.stderr
    assert "--user-only" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "changes", "advice"),
    [("pixel4", {"paranoid": 2}, "security.perf_harden"), ("intel-laptop", {"paranoid": 2}, "sudo sysctl")],
)
def test_elsewhere_the_advice_is_that_systems_own(name, changes, advice):
    text = device(name, **changes).run("stat", "--", *player(f"play read={MB}")).stderr
    assert advice in text and "Android 16" not in text


def test_raw_events_name_the_same_cause():
    phone = device("pixel8")
    (event,) = phone.run("stat", "--json", "-e", "r60", "--", *WORK).json["events"]
    assert (event["quality"], "Android 16" in event["note"]) == ("lower_bound", True)
    assert "--root" in phone.run("stat", "-e", "r60:k", "--", *WORK).stderr


@pytest.mark.parametrize("root", [False, True])
def test_user_mode_on_purpose_is_measured_and_holds_a_budget(root):
    flags = ("--user-only", "--source", "cpu", "-e", "r60", "--per-core", *BUDGET)
    result = device("pixel8", root=root).run("stat", "--json", *flags, "--", *WORK)
    row = result.source("cpu")
    assert (result.status, row["mode"], row["read_bytes"], row["quality"]["read"]) == (
        0,
        "user",
        64 * MB,
        "measured",
    )
    assert {part["quality"]["read"] for part in row["parts"] if part["read_bytes"]} == {"measured"}
    assert [(e["count"] * 32, e["quality"]) for e in result.json["events"] if e["count"]] == [
        (64 * MB, "measured")
    ]


def test_without_the_flag_root_counts_the_kernel_and_the_row_has_no_mode():
    row = device("pixel8", root=True).run("stat", "--json", "--", *WORK).source("cpu")
    assert (row["read_bytes"], "mode" in row) == (65 * MB, False)


def test_regions_and_recordings_have_the_mode_too():
    phone = device("pixel8")
    command = marked("begin token", f"play {8 * MB} 0 8", "end token")
    flags = ("--user-only", "--stacks", "--budget", "token:cpu.read<=9MB", "-o", phone.home / "run")
    assert phone.run("record", *flags, "--", *command).status == 0
    lines = whole_lines((phone.home / "run").read_text())
    assert [(line["name"], line["mode"]) for line in lines if line["type"] == "source"] == [("cpu", "user")]
    assert region(lines[-1]["result"], "token")["quality"]["read"] == "measured"


@pytest.mark.slow
def test_sessions_in_unlike_modes_share_no_counters():
    script = """import memtraffic
with memtraffic.measure("cpu") as whole, memtraffic.measure("cpu", user_only=True) as user:
    pass
print([(m["cpu"].mode, "user_mode_only" in [n.code for n in m["cpu"].notes]) for m in (whole, user)])"""
    done = device("pixel8").run_program(sys.executable, "-c", script)
    assert done.stdout == "[(None, True), ('user', False)]\n", done.stderr
