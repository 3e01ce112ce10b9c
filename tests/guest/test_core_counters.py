"""The cpu source on the kernel's own PMU driver. The judges are the events played, and perf."""

import csv
import json

import pytest
from guest.image import HERE
from guest.machine import BYTES_PER_BUS_ACCESS

READ, WRITE = "0x60", "0x61"
PMUS = ["armv8_cortex_a55", "armv8_cortex_a76", "armv8_cortex_x1"]
MIGRATING = (
    f"cpu=1 {READ}=1000 {WRITE}=10 cpu=4 {READ}=20000 {WRITE}=200 fork cpu=7 {READ}=300000 {WRITE}=3000"
)
SEVEN_EVENTS = ",".join(f"r{code:x}" for code in range(0x60, 0x67))


def cpu_row(result):
    return next(source for source in result["sources"] if source["name"] == "cpu")


def note_codes(row):
    return {note["code"] for note in row["notes"]}


def assert_whole(guest, row, quality="measured"):
    """Before Linux 6.2, a virtual CPU that stalls in a switch looks like lost time. On a busy host the row
    may rightly say so, but is never scaled for it: callers check that its bytes are exact."""
    suspects_a_loss = guest.version == "6.1" and "counters_starved" in note_codes(row)
    assert row["quality"]["read"] == ("lower_bound" if suspects_a_loss else quality)
    assert ("multiplexed" in note_codes(row)) == suspects_a_loss


def perf_count(guest, event, command):
    events = ",".join(f"{pmu}/event={event}/" for pmu in PMUS)
    report = guest.run(f"perf stat --no-scale -x, -e {events} {command}").stderr
    return sum(int(row[0]) for row in csv.reader(report.splitlines()))


def test_a_task_that_migrates_and_forks_is_counted_as_perf_counts_it(each_guest, play):
    row = cpu_row(each_guest.stat(f"-- {play} {MIGRATING}"))
    assert perf_count(each_guest, READ, f"{play} {MIGRATING}") == 321000
    assert (row["read_bytes"], row["write_bytes"]) == (
        321000 * BYTES_PER_BUS_ACCESS,
        3210 * BYTES_PER_BUS_ACCESS,
    )
    assert_whole(each_guest, row)


def test_each_core_gets_its_own_share(each_guest, play):
    parts = cpu_row(each_guest.stat(f"--per-core -- {play} {MIGRATING}"))["parts"]
    reads = {part["cpu"]: part["read_bytes"] // BYTES_PER_BUS_ACCESS for part in parts if part["read_bytes"]}
    assert reads == {1: 1000, 4: 20000, 7: 300000}


@pytest.mark.parametrize("target", ["", "-a"], ids=["task", "system"])
def test_real_multiplexing_is_detected_and_corrected(each_guest, play, target):
    # A rival asks for every counter, so the kernel takes turns between us.
    rival = f"perf stat -o /dev/null {target} -e " + ",".join([f"{PMUS[1]}/event=0x19/"] * 12)
    script = f"{rival} taskset -c 4 memtraffic stat {target} --json -o /tmp/out -- {play} steady=2000"
    played = int(each_guest.run(script).stdout)
    row = cpu_row(json.loads(each_guest.read("/tmp/out")))
    assert "multiplexed" in note_codes(row)
    assert row["quality"]["read"] == "estimated"
    assert row["read_bytes"] == pytest.approx(played * BYTES_PER_BUS_ACCESS, rel=0.3)


def test_many_short_children_are_not_taken_for_multiplexing(each_guest, play):
    row = cpu_row(each_guest.stat(f"-- sh -c 'for i in $(seq 30); do {play} {READ}=10; done'"))
    assert_whole(each_guest, row)
    assert row["read_bytes"] == 300 * BYTES_PER_BUS_ACCESS


def test_a_child_on_a_cpu_with_no_free_counter_is_not_passed_over(each_guest, play):
    holder = "perf stat -o /dev/null -C 6 -e " + ",".join([f"{PMUS[2]}/event=0x19/D"] * 6)
    command = f"{play} cpu=0 {READ}=1000 fork cpu=6 {READ}=1000 steady=200"
    each_guest.run(f"taskset -c 0 {holder} memtraffic stat --json -o /tmp/out -- {command}")
    row = cpu_row(json.loads(each_guest.read("/tmp/out")))
    assert (row["read_bytes"], row["quality"]["read"]) == (1000 * BYTES_PER_BUS_ACCESS, "lower_bound")


def test_seven_events_on_six_counters_report_their_share_of_the_time(each_guest, play):
    script = f"taskset -c 4 memtraffic stat -e {SEVEN_EVENTS} --json -o /tmp/out -- {play} steady=1500"
    played = int(each_guest.run(script).stdout)
    events = json.loads(each_guest.read("/tmp/out"))["events"]
    shares = [event["time_running_ns"] / event["time_enabled_ns"] for event in events]
    assert len(shares) == 7 and max(shares) < 1
    assert sum(shares) == pytest.approx(6, rel=0.05)
    assert sum(event["count"] for event in events) == pytest.approx(6 * played, rel=0.05)
    assert {event["quality"] for event in events} == {"estimated"}


def test_a_cpu_that_comes_back_is_counted_again_and_the_gap_reported(each_guest, play):
    online = "/sys/devices/system/cpu/cpu5/online"
    # Writes are played until one shows, which tells that the CPU has been picked up again.
    script = f"""{play} cpu=5 {READ}=1000; echo 0 >{online}; echo 1 >{online}
        for try in $(seq 50); do
            grep -q '"write_bytes": *[1-9]' /tmp/out && break
            {play} cpu=5 {WRITE}=1; sleep 0.1
        done
        {play} cpu=5 {READ}=20000"""
    each_guest.run(
        [
            "memtraffic",
            "stat",
            "-a",
            "--interval",
            "100",
            "--json",
            "-o",
            "/tmp/out",
            "--",
            "sh",
            "-c",
            script,
        ]
    )
    row = cpu_row(json.loads(each_guest.read("/tmp/out").splitlines()[-1]))
    assert row["read_bytes"] == 21000 * BYTES_PER_BUS_ACCESS
    assert "cpu_offline" in note_codes(row)
    assert row["quality"]["read"] == "lower_bound"


@pytest.fixture
def set_paranoid(each_guest):
    yield lambda level: each_guest.run(f"echo {level} >/proc/sys/kernel/perf_event_paranoid")
    each_guest.run("echo 1 >/proc/sys/kernel/perf_event_paranoid")


@pytest.mark.parametrize(
    ("level", "own_quality", "system_wide"),
    [
        (3, None, False),
        (2, "lower_bound", False),
        (1, "measured", False),
        (0, "measured", True),
        (-1, "measured", True),
    ],
)
def test_each_paranoid_level_gives_a_user_a_result_or_advice(
    each_guest, play, set_paranoid, level, own_quality, system_wide
):
    set_paranoid(level)
    for target, quality in (("", own_quality), ("-a", "measured" if system_wide else None)):
        arguments = f"{target} --source cpu -- {play} {READ}=1000"
        if quality is None:
            refusal = each_guest.run(f"memtraffic stat {arguments}", root=False, check=False)
            assert refusal.returncode == 125
            assert "perf_event_paranoid" in refusal.stderr
            continue
        row = cpu_row(each_guest.stat(arguments, root=False))
        assert row["read_bytes"] == 1000 * BYTES_PER_BUS_ACCESS
        assert_whole(each_guest, row, quality)
        assert ("user_mode_only" in note_codes(row)) == (level == 2)


def test_a_setuid_program_loses_its_counters_and_the_row_says_so(each_guest, play):
    def row(command):
        done = each_guest.run(f"memtraffic stat --json --source cpu -- {command}", root=False, check=False)
        return cpu_row(json.loads(done.stderr[done.stderr.index("{") :]))

    elevated = "/system/bin/su -c true"
    direct = row(elevated)
    assert (direct["read_bytes"], "counters_dropped" in note_codes(direct)) == (None, True)
    behind_a_shell = row(f'sh -c "{play} {READ}=1000; {elevated}; true"')
    assert behind_a_shell["read_bytes"] == 1000 * BYTES_PER_BUS_ACCESS
    assert "counters_dropped" in note_codes(behind_a_shell)


def test_a_counter_that_never_moves_is_diagnosed_and_not_shown_as_zero(each_guest):
    row = cpu_row(each_guest.stat("--source cpu -- dd if=/dev/zero of=/dev/null bs=32M count=4"))
    assert (row["read_bytes"], row["write_bytes"], row["total_bytes"]) == (None, None, None)
    assert "counter_stuck" in note_codes(row)


def test_simpleperfs_command_line_runs_with_only_the_name_changed(each_guest, play):
    options = (
        "-a -e r73,r70,r41 --csv --interval 100 --per-core --interval-only-values --use-devfreq-counters"
    )
    each_guest.run(
        f"memtraffic stat {options} -o /tmp/out -- sh -c '{play} cpu=0 0x73=7 cpu=6 0x70=90; sleep 0.3'"
    )
    rows = list(csv.DictReader(each_guest.read("/tmp/out").splitlines()))
    for kind in ("event", "event_interval"):
        counts = {}
        for row in rows:
            if row["kind"] == kind and int(row["count"] or 0):
                key = (row["name"], row["cpus"])
                counts[key] = counts.get(key, 0) + int(row["count"])
        assert counts == {("r73", "0"): 7, ("r70", "6"): 90}


def test_clusters_can_count_different_events(each_guest, play):
    steps = "cpu=2 0x73=1 0x70=20 cpu=5 0x73=300 0x70=4000 cpu=6 0x70=50000"
    events = each_guest.stat(f"--cpu 0-3 -e r73 --cpu 4-7 -e r70 -- {play} {steps}")["events"]
    assert [(event["name"], event["count"]) for event in events] == [("r73", 1), ("r70", 54000)]


def test_a_marked_programs_regions_are_exact_across_clusters(each_guest):
    marked = each_guest.compile_marked(HERE / "programs/play.c", "-DMARKED")
    token = f"begin=token cpu=0 {READ}=100 cpu=6 {READ}=900 {WRITE}=5 end=token {READ}=77"
    (region,) = each_guest.stat(f"-- {marked} {READ}=12345 {token} {token} {token}", root=False)["regions"]
    row = cpu_row(region)
    assert (region["name"], region["count"]) == ("token", 3)
    assert (row["read_bytes"], row["max_bytes"]) == (3000 * BYTES_PER_BUS_ACCESS, 1005 * BYTES_PER_BUS_ACCESS)


def test_a_marker_makes_one_read_for_each_cpu_and_at_most_one_check(guest):
    marked = guest.compile_marked(HERE / "programs/play.c", "-DMARKED")

    def system_calls(regions):
        mounted = "unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing; exec \"$@\"' sh"
        counted = f"perf stat -x, -o /tmp/calls -e raw_syscalls:sys_enter {marked}"
        guest.run(f"{mounted} memtraffic stat --source cpu -- {counted}" + " begin=a end=a" * regions)
        return int(guest.read("/tmp/calls").splitlines()[-1].split(",")[0])

    # The rounding allows for the wait at the first marker, which takes more calls in some runs.
    assert 8 <= round((system_calls(101) - system_calls(1)) / 200) <= 9
