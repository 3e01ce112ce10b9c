"""What a region tells of one instance, and which doubts are its own."""

import csv
import io
import re
import subprocess
import sys

import pytest
import support
from sim.marking import marked, region, whole_lines
from sim.simulator import device
from sim.simulator.runs import wait_until

MB = 1_000_000


def tokens(*megabytes, name="token"):
    return [step for each in megabytes for step in (f"begin {name}", f"play {each * MB} 0", f"end {name}")]


def stat(*steps, on=None, flags=()):
    return (on or device("pixel4")).run("stat", "--json", *flags, "--", *marked(*steps))


def verdicts(result):
    return [budget["passed"] for budget in result.json["budgets"]]


def budgets(*specs):
    return [word for spec in specs for word in ("--budget", spec)]


def test_one_instances_bytes_lead_every_format():
    steps = tokens(*range(1, 21), 189)
    token = region(stat(*steps).json, "token")
    assert token["per_instance"]["read"] == {
        "mean": 19 * MB,
        "median": 11 * MB,
        "p95": 20 * MB,
        "max": 189 * MB,
    }
    assert token["per_instance"]["total"]["p95"] == token["p95_bytes"]
    assert region(stat(*steps).json, "token", "cpu-exit")["per_instance"]["write"] is None

    phone = device("pixel4")
    text = phone.run("stat", "--", *marked(*steps)).stderr
    assert re.search(r"per instance .*\n  token +21 .* cpu +19.0 MB .* 20.0 MB", text)
    assert re.search(r"sum of instances .*\n  token .* cpu +399 MB", text)
    rows = csv.DictReader(io.StringIO(phone.run("stat", "--csv", "--", *marked(*steps)).stderr))
    (row,) = [row for row in rows if (row["kind"], row["name"]) == ("region", "cpu")]
    assert (row["per_instance_read_mean"], row["write_doubts"]) == (str(19 * MB), "high")


def test_a_budget_takes_a_direction_and_a_statistic():
    specs = [
        "token:cpu.read.p95<=20MB",
        "token:cpu.read.p95<20MB",
        "token:cpu.READ.max<=20MB",
        "token:cpu.read.mean<=19MB",
    ]
    assert verdicts(stat(*tokens(*range(1, 21), 189), flags=budgets(*specs))) == [True, False, False, True]


def test_a_median_just_over_its_limit_fails():
    steps = [
        "begin t",
        "play 100139008 0",
        "end t",
        "repeat 99",
        "begin t",
        "play 100663232 0",
        "end t",
        "done",
    ]
    result = stat(*steps, flags=budgets("t:cpu.read.median<=100.25MB", "t:cpu.read.p95<=100663232"))
    assert verdicts(result) == [False, True]


@pytest.mark.slow
def test_past_the_exact_count_a_budget_judges_the_worse_end_of_a_bucket():
    low, high = 100139008, 100663232
    steps = [
        "repeat 2100",
        "mark t",
        f"play {low} 0",
        "mark t",
        f"play {high} 0",
        "done",
        "mark t",
        f"play {high} 0",
        "end t",
    ]
    flags = [
        "--source",
        "cpu",
        "--cpu",
        "0",
        *budgets(f"t:cpu.read.median<{high}", f"t:cpu.read.median<={high}"),
    ]
    result = stat(*steps, flags=flags)
    assert verdicts(result) == [False, True]
    assert 0 < region(result.json, "t")["percentile_error"] < 0.008


def test_warm_up_is_left_out_of_a_region_or_of_all():
    steps = [*tokens(50, 40, 1, 1), *tokens(9, 2, 2, name="frame")]
    result = stat(*steps, flags=["--skip", "token=2", "--skip", "1"]).json
    figures = [
        (each["count"], each["skipped"], each["sources"][0]["read_bytes"]) for each in result["regions"]
    ]
    assert figures == [(2, 2, 2 * MB), (2, 1, 4 * MB)]
    assert [each["code"] for each in stat(*steps, flags=["--skip", "tokn=2"]).json["warnings"]] == [
        "skip_unused"
    ]
    assert stat(*tokens(1), flags=["--skip", "1", *budgets("token:cpu<=1GB")]).status == 123
    assert "not a number" in stat(flags=["--skip", "token=-1"]).stderr


def test_warm_up_is_the_first_instance_in_whichever_process():
    steps = [*tokens(3, name="load"), "fork", *tokens(50), "done", "join", *tokens(1)]
    assert region(stat(*steps, flags=["--skip", "token=1"]).json, "token")["read_bytes"] == MB


@pytest.mark.parametrize("flags", [["--source", "none"], []], ids=["asked", "none works"])
def test_with_no_source_regions_have_counts_and_times(flags):
    steps = ["repeat 3", "begin nap", "sleep 2", "end nap", "done"]
    vm = device("vm")
    result = vm.run("stat", "--json", *flags, "--", *marked(*steps), env={"PATH": "/nonexistent"})
    (nap,) = result.json["regions"]
    assert (result.status, result.json["sources"], nap["count"], nap["sources"]) == (0, [], 3, [])
    assert 2 * MB <= nap["time"]["median_ns"] <= nap["time"]["max_ns"] < nap["duration_ns"]
    assert re.search(
        r"\n  nap +3 ", vm.run("stat", *flags, "--", *marked(*steps), env={"PATH": "/nonexistent"}).stderr
    )


def test_with_no_source_and_no_region_nothing_passes():
    vm = device("vm")
    assert vm.run("stat", "--", *marked(), env={"PATH": "/nonexistent"}).status == 125
    assert stat(*tokens(1), on=vm, flags=["--source", "none", *budgets("token:cpu<=1GB")]).status == 123
    assert "cannot be used with 'cpu'" in stat(flags=["--source", "none,cpu"]).stderr


def test_a_region_has_only_the_incidents_of_its_own_instances(tmp_path):
    out = tmp_path / "run"
    steps = [
        "begin load",
        f"play {MB} 0",
        "print ready",
        "stdin",
        "end load",
        "print loaded",
        "stdin",
        *tokens(2, 2),
    ]
    phone = device("pixel4", root=True)
    flags = ["-a", "-o", out, *budgets("token:cpu.read<=2MB", "load:cpu.read<=2MB")]
    run = phone.start("record", *flags, "--", *marked(*steps)).wait_for("ready")

    def incidents():
        return [line for line in whole_lines(out.read_text()) if line["type"] == "incident"]

    phone.set_online(7, False)
    wait_until(lambda: "cpu_offline" in [line["code"] for line in incidents()])
    run.send()
    run.wait_for("loaded").send()
    run.wait()
    *lines, end = whole_lines(out.read_text())
    load, token = region(end["result"], "load"), region(end["result"], "token")
    assert [budget["passed"] for budget in end["result"]["budgets"]] == [True, False]
    assert (token["read_bytes"], token["doubts"]["read"]) == (4 * MB, [])
    assert "low" in end["result"]["sources"][0]["doubts"]["read"]
    assert load["quality"]["read"] != "measured"
    marked_names = {line["name"] for line in lines if line["type"] == "region" and "cpu_offline" in str(line)}
    assert marked_names <= {"load"}


def test_raw_events_have_a_timeline_and_reach_regions(tmp_path):
    out = tmp_path / "run"
    flags = ["--cpu", "0", "-e", "r60", "-o", out]
    device("pixel4").run("record", *flags, "--", *marked("play 6400 0", "sleep 30", *tokens(1, 2)))
    lines = whole_lines(out.read_text())
    (event,) = [line for line in lines if line["type"] == "event"]
    counts = [line["e"][0] for line in lines if line["type"] == "sample"]
    beats = [line["events"][0] for line in lines if line["type"] == "region"]
    assert (event["name"], event["kind"]) == ("r60", "total")
    assert beats == [MB // 16, 2 * MB // 16]
    assert counts == sorted(counts) and counts[-1] == (3 * MB + 6400) // 16
    assert lines[-1]["result"]["regions"][0]["events"][0]["count"] == 3 * MB // 16


def test_a_gpus_derived_events_are_worked_out_for_a_region():
    steps = [f"gpu {64 * MB} 0", "begin frame", f"gpu {32 * MB} 0", "end frame"]
    result = stat(*steps, on=device("pixel6"), flags=["-e", "MaliExtBusRdBy"]).json
    assert [each["events"][0]["value"] for each in (result, result["regions"][0])] == [96 * MB, 32 * MB]


def test_each_run_is_kept_whole_and_its_doubts_are_the_medians(tmp_path):
    runs = [[*tokens(1)], [*tokens(2, 2)], [*tokens(3, 3, 3), "repeat 65", "begin deep", "done"], ["abort"]]
    cases = "".join(f"{i}) exec {' '.join(map(repr, marked(*steps)))};;" for i, steps in enumerate(runs, 1))
    script = f"echo >>runs; case $(wc -l <runs) in {cases} esac"
    flags = ["--json", "--repeat", "5", *budgets("token:cpu.read<=1GB")]
    done = device("pixel4").run("stat", *flags, "--", support.tool("sh"), "-c", script, cwd=tmp_path)
    result = done.json
    assert (done.status, result["runs"], verdicts(done)) == (134, 3, [False])
    assert [run["exit_status"] for run in result["each_run"]] == [0, 0, 0, 134]
    own = [region(run, "token") for run in result["each_run"][:3]]
    assert [(each["count"], each["doubts"]["read"]) for each in own] == [(1, []), (2, []), (3, ["low"])]
    assert (region(result, "token")["count"], region(result, "token")["doubts"]["read"]) == (2, ["low"])


def test_names_that_are_not_utf8_stay_apart():
    names = ["caf\udce9", "caf\udce8", "caf\\xe9", "café"]
    steps = [step for i, name in enumerate(names, 1) for step in tokens(i, name=name)]
    result = stat(*steps, flags=budgets("caf\\xe8:cpu.read<=2MB", "caf\udce9:cpu.read<=1MB"))
    assert len({each["name"] for each in result.json["regions"]}) == 4
    assert [budget["measured_bytes"] for budget in result.json["budgets"]] == [2 * MB, MB]


def test_each_instance_of_a_multiplexed_region_is_scaled_by_its_own_share():
    steps = ["begin t", f"play {100 * MB} 0 5", "end t", "begin t", f"play {MB} 0 0 {1000 * MB}", "end t"]
    phone = device("pixel4", clusters={"big": {"running_share": 0.25}})
    assert region(stat(*steps, on=phone).json, "t")["read_bytes"] == pytest.approx(101 * MB, rel=0.001)


def test_a_region_does_not_hide_a_little_multiplexing():
    token = region(stat(*tokens(100), on=device("pixel4", running_share=0.992)).json, "token")
    assert (token["read_bytes"], token["quality"]["read"]) == (
        pytest.approx(100 * MB, rel=0.001),
        "estimated",
    )


def test_with_instances_missing_no_lower_limit_holds_on_the_rest():
    steps = [*tokens(100), "repeat 65", "begin deep", "done"]
    assert (
        verdicts(stat(*steps, flags=budgets("token:cpu.read.median>=50MB", "token:cpu.read>=50MB")))
        == [False] * 2
    )


def test_the_bytes_of_one_of_several_overlapping_instances_are_an_upper_bound():
    steps = ["begin t", "thread", *tokens(10, name="t"), "done", "join", f"play {10 * MB} 0", "end t"]
    specs = ["t:cpu.read.mean>=14MB", "t:cpu.read.mean<=15MB", "t:cpu.read>=10MB"]
    result = stat(*steps, flags=budgets(*specs))
    assert (verdicts(result), region(result.json, "t")["quality"]["read"]) == (
        [False, True, True],
        "measured",
    )
    assert re.search(
        r"\n  t +2 .* cpu +<=15.0 MB", device("pixel4").run("stat", "--", *marked(*steps)).stderr
    )


def test_a_thread_that_is_not_counted_gives_its_region_no_figure():
    result = stat(*tokens(1, name="main"), "thread", *tokens(100), "done", flags=["--no-inherit"]).json
    assert (region(result, "main")["read_bytes"], region(result, "token")["read_bytes"]) == (MB, None)


def test_an_instance_that_may_be_wrong_on_both_sides_is_not_shown_as_a_bound():
    phone = device("pixel4", paranoid=2)  # kernel mode is missing, and clean evictions count as writes
    work = marked("begin token", f"play {MB} {MB}", "end token")
    phone.run("stat", "--json", "-o", phone.home / "result.json", "--", *work)
    report = [sys.executable, "-m", "memtraffic", "report", phone.home / "result.json"]
    for text in (phone.run("stat", "--", *work).stderr, subprocess.check_output(report, text=True)):
        assert re.search(r"token +1 .* cpu +>=1.00 MB +~[\d.]+ MB", text), text
