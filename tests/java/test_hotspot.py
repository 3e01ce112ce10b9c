"""The agent in a real OpenJDK."""

import contextlib
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import support
from attribution.profiles import assert_nine_to_one, codes, export, lines, record, record_command, report, row

pytestmark = pytest.mark.slow

# G1 never moves an array of half a region or more.
COLLECTORS = {
    "Serial": ["-XX:+UseSerialGC"],
    "Parallel": ["-XX:+UseParallelGC"],
    "G1": ["-XX:+UseG1GC", "-XX:G1HeapRegionSize=32m", "-Xms256m", "-Xmx256m"],
}
ARRAY_MEGABYTES = 8
DROIDPERF = "Generic::CYCLES:precise=2@100000000"


def line_with(text):
    source = (Path(__file__).parent / "NineToOne.java").read_text().splitlines()
    return next(number for number, line in enumerate(source, 1) if text in line)


def arrays(path, megabytes=ARRAY_MEGABYTES):
    return [one for one in lines(path, "object") if one["size"] > megabytes << 20]


def agent_notes(path):
    return " ".join(note["text"] for note in lines(path, "agent_note"))


@pytest.mark.parametrize("collector", COLLECTORS)
def test_arrays_read_nine_to_one_are_followed_across_collections(java, path, collector):
    record(path, "--objects", "--", *java, *COLLECTORS[collector], "NineToOne", ARRAY_MEGABYTES, 32)
    hot_array, cold_array = arrays(path)
    assert {hot_array["id"], cold_array["id"]} <= {move["id"] for move in lines(path, "move")}

    # From when the arrays exist: the virtual machine's own start is no part of the 9 to 1.
    begun = ("--from", f"{(cold_array['t'] - lines(path, 'header')[0]['boottime']) // 1_000_000}ms")
    sites = report(path, "site", *begun)
    assert_nine_to_one(sites, row(sites, "NineToOne.makeHot"), row(sites, "NineToOne.makeCold"))
    assert sites["lost_samples"] == 0 and "records_lost" not in codes(sites["notes"])


def test_the_views_name_java_frames(java, path):
    record(path, "--objects", "--", *java, "-XX:-Inline", "NineToOne", ARRAY_MEGABYTES, 6)
    access = report(path, "access")["rows"][0]
    assert access["site"] == f"long[] from NineToOne.makeHot (NineToOne.java:{line_with('makeHot(int') + 1})"
    assert [frame["function"] for frame in access["stack"]] == ["NineToOne.makeHot", "NineToOne.main"]
    assert (access["function"], access["file"]) == ("NineToOne.read", "NineToOne.java")
    assert access["line"] in range(line_with("long read("), line_with("return sum"))
    made = row(report(path, "allocation"), "makeCold")
    assert (made["allocations"], made["allocated_bytes"]) == (1, (ARRAY_MEGABYTES << 20) + 16)
    folded = export(path, "folded", "--by", "function").read_text().splitlines()
    heaviest = max(folded, key=lambda line: int(line.split()[-1])).rpartition(" ")[0].split(";")
    assert heaviest[-1] == "NineToOne.read" and heaviest[-2] in ("NineToOne.readFor", "Interpreter")


def test_sampled_allocations_add_up_to_what_was_allocated(java, path):
    record(path, "--objects", "--", *java, "Churn")
    table = report(path, "allocation")
    small = row(table, "byte[] from Churn.makeSmall")
    larger = row(table, "java.lang.String[] from Churn.makeLarger")
    # 10% is over four standard deviations. OpenJDK 17 gives a third of the larger arrays' turns to the small.
    assert small["allocated_bytes"] + larger["allocated_bytes"] == pytest.approx(1280e6, rel=0.1)
    assert small["allocations"] == pytest.approx(1e6, rel=0.2)
    assert (
        (256e6 * 0.4 if "Java 25" in agent_notes(path) else 256e6 * 0.75)
        < larger["allocated_bytes"]
        < 256e6 * 1.25
    )
    assert len(lines(path, "object_free")) > 0.8 * len(lines(path, "object"))


def test_the_agents_thread_does_not_hold_up_the_exit(java, path):
    """HotSpot would wait for it thirty times, for 10 ms each."""
    log = path.with_name("waits")
    trace = [support.tool("strace"), "-f", "--decode-pids=comm", "--seccomp-bpf", "-e", "futex", "-o", log]
    record(
        path,
        "--objects",
        "--",
        *trace,
        *java,
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:GuaranteedSafepointInterval=0",
        "NineToOne",
        1,
        1,
    )
    waits = [line for line in log.read_text().splitlines() if "<VM Thread>" in line]
    assert arrays(path, 1) and waits and sum("ETIMEDOUT" in line for line in waits) < 20


def test_object_size_follows_smaller_arrays(java, path):
    record(path, "--objects", "--object-size", "64KiB", "--", *java, "NineToOne", 1, 0)
    assert [one["weight"] for one in lines(path, "object")].count((128 << 10) + 16) in (63, 64)


@pytest.mark.parametrize("flag", ["+UseSerialGC", "+UseG1GC", "+UseZGC"])
def test_a_rough_host_runs_to_its_own_end(java, path, flag):
    record(path, "--objects", "--object-size", "512", "--", *java, f"-XX:{flag}", "Rough", status=7)
    assert "too many Java objects" in agent_notes(path)


def test_copies_of_arrays_are_not_taken_for_their_addresses(java, path):
    done = subprocess.run(
        record_command(path, "--objects", "--", *java, "-Xcheck:jni", "NineToOne", ARRAY_MEGABYTES, 3),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "done" in done.stdout and "FATAL" not in done.stdout
    assert [one["address"] for one in arrays(path)] == [0, 0]
    assert "-Xcheck:jni" in agent_notes(path)


@contextlib.contextmanager
def running(java, *flags):
    command = [*java, *flags, "NineToOne", str(ARRAY_MEGABYTES), "0", "wait"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        yield process
        assert process.communicate()[0] == "done\n" and process.returncode == 0


def thread_names(pid):
    names = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            names.append((task / "comm").read_text().strip())
    return names


def record_samples(path, pid, count):
    with subprocess.Popen(
        record_command(path, "--objects", "-p", pid, "--stop-on-eof"), stdin=subprocess.PIPE
    ) as run:
        while not path.exists() or path.read_bytes().count(b'"stack"') < count:
            assert run.poll() is None
            time.sleep(0.1)
        assert "memtraffic" in thread_names(pid)
    assert run.returncode == 0


def test_attaching_finds_the_arrays_that_exist_and_leaves_nothing_running(java, tmp_path):
    with running(java, "-XX:+UseSerialGC") as process:
        for attempt in ("first", "again"):
            path = tmp_path / f"{attempt}.jsonl"
            record_samples(path, process.pid, 400)
            top = report(path, "site")["rows"][0]
            assert (top["site"], top["function"]) == ("long[]", "NineToOne.read") and top["share"] > 0.8
            assert [one["weight"] for one in arrays(path)] == [0, 0]
            while "memtraffic" in thread_names(process.pid):
                time.sleep(0.02)


def test_a_process_that_sigquit_would_kill_is_not_sent_it(java, path):
    with running(java, "-Xrs", "-XX:+DisableAttachMechanism") as process:
        command = record_command(path, "--objects", "-p", process.pid, "--duration", "0.1")
        done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "will not be followed" in done.stderr and "-Xrs" in done.stderr


def test_the_users_options_stay_and_the_agents_path_may_have_spaces(java, agent, tmp_path, path):
    folder = tmp_path / "my tools"
    folder.mkdir()
    for file in (support.MEMTRAFFIC, agent):
        shutil.copy(file, folder)
    command = record_command(path, "--objects", "--", *java, "-XshowSettings:properties", "-version")
    environment = os.environ | {"JAVA_TOOL_OPTIONS": "-Dmine=kept"}
    done = subprocess.run(
        [folder / "memtraffic", *command[1:]], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0 and "mine = kept" in done.stderr
    assert [one["runtime"] for one in lines(path, "agent")] == ["hotspot"]


def test_droidperfs_string_chooses_the_event_and_period(path):
    record(path, "--stacks", "--", "true", event="generic::PERF_COUNT_SW_CPU_CLOCK:precise=2@2000000")
    event = lines(path, "sampler")[0]["events"][0]
    assert (event["name"], event["period"]) == ("cpu-clock", 2_000_000)


def test_the_agent_takes_droidperfs_string_and_says_how_to_record(java, agent, path):
    command = [*java, f"-agentpath:{agent}={DROIDPERF}", "-version"]
    alone = subprocess.run(command, capture_output=True, text=True)
    assert alone.returncode == 0 and f"record --objects --sample-event {DROIDPERF}" in alone.stderr
    record(path, "--objects", "--", *command)
    assert [one["runtime"] for one in lines(path, "agent")].count("hotspot") == 1
    assert f"--sample-event {DROIDPERF}" in agent_notes(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Other::CYCLES@1000", "must start with Generic::"),
        ("Generic::CYCLES:precise=2", "must end with @ and a period"),
        ("Generic::CYCLES@0", "must end with @ and a period"),
        ("Generic:::precise=2@1000", "an event's name"),
        ("Generic::CYCLES:precise=4@1000", "the only modifiers"),
        ("Generic::CYCLES@1000,Generic::CACHE-MISSES@1000", "only one event"),
    ],
)
def test_a_bad_droidperf_string_is_refused_with_its_cause(java, agent, path, text, cause):
    for command in (
        [*java, f"-agentpath:{agent}={text}", "-version"],
        record_command(path, "--stacks", "--", "true", event=text),
    ):
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode in (1, 2) and cause in done.stderr
