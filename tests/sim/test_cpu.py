"""The cpu and cpu-exit rows, against the bytes that a simulated device moved."""

import csv
import errno
import resource

import pytest
import support
from sim.simulator import device, play, player

MB = 1_024_000
ON_EVERY_CLUSTER = [f"play read={n * 8 * MB} write={n * MB} cpu={cpu}" for n, cpu in enumerate((0, 5, 7), 1)]
STAT = ("stat", "--json", "--source", "cpu")
ONLY_LITTLE = {"mid": None, "big": None}


def stat(phone, command, *flags, **options):
    return phone.run(*STAT, *flags, "--", *command, **options)


def figures(row):
    return row["read_bytes"], row["write_bytes"], row["total_bytes"]


def qualities(row):
    return tuple(row["quality"][way] for way in ("read", "write", "total"))


def note(result, code):
    return next(note["text"] for note in result.source("cpu")["notes"] if note["code"] == code)


def row_names(result):
    return [row["name"] for row in result.json["sources"]]


def test_pixel4_gives_the_bytes_read_and_bounds_the_writes():
    result = stat(device("pixel4"), player(*ON_EVERY_CLUSTER))
    row = result.source("cpu")
    assert row["read_bytes"] == result.played.read
    assert row["write_bytes"] == result.played.write + result.played.read  # clean evictions
    assert qualities(row) == ("measured", "upper_bound", "upper_bound")
    assert result.note_codes("cpu") == {"clean_evictions"}
    assert (row["point"], row["scope"]) == ("core_bus", "process")


@pytest.mark.slow
def test_snapdragon_8_elite_gives_a_total():
    result = stat(device("snapdragon-8-elite"), player(*ON_EVERY_CLUSTER))
    assert figures(result.source("cpu")) == (None, None, result.played.total)


def test_an_undocumented_core_keeps_the_split_events_if_they_work():
    phone = device("pixel6", clusters={**ONLY_LITTLE, "little": {"midr": "0x412fdff0"}})
    result = stat(phone, play(read=8 * MB, cpu=0))
    assert result.source("cpu")["read_bytes"] == 8 * MB
    assert "unlisted core 0x41/0xdff" in result.source("cpu")["method"]


def test_the_width_that_the_kernel_declares_comes_before_the_table():
    phone = device("pixel6", root=True, clusters={"mid": {"bus_width": 32, "caps_bus_width": 32}})
    row = stat(phone, play(read=8 * MB, cpu=4)).source("cpu")
    assert row["read_bytes"] == 8 * MB
    assert "(caps/bus_width: Cortex-A76)" in row["method"]


def test_a_declared_width_is_ignored_when_one_pmu_covers_unlike_cores():
    phone = device("pixel4", root=True, clusters={"little": {"caps_bus_width": 32}})
    assert stat(phone, play(read=8 * MB, cpu=5)).source("cpu")["read_bytes"] == 8 * MB


@pytest.mark.parametrize(("cpu", "quality"), [(0, "measured"), (7, "estimated")])
def test_a_guessed_width_matters_only_if_that_core_contributed(cpu, quality):
    result = stat(device("pixel6", clusters={"big": {"bus_width": 48}}), play(read=48 * MB, cpu=cpu))
    assert result.source("cpu")["quality"]["read"] == quality
    assert ("width_guessed" in result.note_codes("cpu")) == (quality == "estimated")


def test_with_no_width_there_are_counts_and_no_bytes():
    result = stat(device("old-phone", clusters={"big": {"bus_width": 48}}), play(read=48 * MB))
    assert figures(result.source("cpu")) == (None, None, None)
    assert [(e["name"], e["count"]) for e in result.json["events"]] == [("BUS_ACCESS", MB)]


def test_a_combined_event_gives_a_total_and_no_split():
    result = stat(device("old-phone"), play(read=8 * MB))
    assert figures(result.source("cpu")) == (None, None, 8 * MB)
    assert "combined_only" in result.note_codes("cpu")


@pytest.mark.parametrize("clean_evictions", [False, True])
def test_clean_evictions_do_not_halve_the_probed_width_of_a_combined_event(clean_evictions):
    phone = device("old-phone", clean_evictions=clean_evictions, clusters={"big": {"bus_width": 32}})
    row = stat(phone, play(write=48 * MB)).source("cpu")
    assert (row["total_bytes"], row["quality"]["total"]) == (48 * MB, "upper_bound")


def test_counts_that_stand_in_for_bytes_have_their_columns_in_csv():
    result = device("old-phone", clusters={"big": {"bus_width": 48}}).run(
        "stat", "--csv", *play(read=48 * MB)
    )
    (event,) = [row for row in csv.DictReader(result.stderr.splitlines()) if row["kind"] == "event"]
    assert float(event["value"]) == int(event["count"]) == MB


def test_counts_that_stand_in_for_bytes_say_that_the_kernel_is_left_out():
    phone = device("old-phone", paranoid=2, clusters={"big": {"bus_width": 48}})
    (event,) = stat(phone, player(f"play read={48 * MB}", f"play read={48 * MB} kernel=1")).json["events"]
    assert (event["count"], event["quality"]) == (MB, "lower_bound")


def test_cores_with_a_shared_l2_count_its_lines():
    result = stat(device("a53-a73"), player(*ON_EVERY_CLUSTER))
    row = result.source("cpu")
    assert figures(row) == (result.played.read, result.played.write, result.played.total)
    assert (row["point"], qualities(row)) == ("cluster_exit", ("measured", "lower_bound", "lower_bound"))


def test_x86_gives_a_lower_bound_on_reads_and_no_writes():
    row = stat(device("intel-laptop"), play(read=64 * MB, write=MB)).source("cpu")
    assert 0.8 * 64 * MB < row["read_bytes"] <= 64 * MB
    assert qualities(row) == ("lower_bound", "unavailable", "lower_bound")


def test_the_small_cores_of_a_hybrid_x86_are_counted_through_their_own_pmu():
    small = {"cpus": "4-5", "core": "skylake", "pmu": "cpu_atom"}
    laptop = device("intel-laptop", clusters={"cores": {"pmu": "cpu_core"}, "small": small})
    assert stat(laptop, play(read=64 * MB, cpu=5)).source("cpu")["read_bytes"] > 0.8 * 64 * MB


@pytest.mark.parametrize(("cpu", "quality"), [(0, "lower_bound"), (5, "measured")])
def test_cpu_exit_is_as_good_as_the_cores_that_contributed(cpu, quality):
    row = stat(device("pixel4"), play(read=64 * MB, cpu=cpu)).source("cpu-exit")
    assert qualities(row) == (quality, "unavailable", "unavailable")
    assert 0.9 * 64 * MB < row["read_bytes"] <= 64 * MB


def test_two_free_counters_go_to_the_main_figure():
    result = stat(device("pixel4", clusters={"big": {"free_counters": 2}}), player(*ON_EVERY_CLUSTER))
    assert row_names(result) == ["cpu"]
    assert result.source("cpu")["read_bytes"] == result.played.read
    assert "multiplexed" not in result.note_codes("cpu")


def test_one_free_counter_gives_the_total():
    result = stat(device("pixel4", free_counters=1, clean_evictions=False), player(*ON_EVERY_CLUSTER))
    assert figures(result.source("cpu")) == (None, None, result.played.total)


def test_a_stuck_cluster_is_named_and_the_total_is_incomplete():
    result = stat(device("pixel4", clusters={"big": {"stuck": True}}), player(*ON_EVERY_CLUSTER))
    assert result.source("cpu")["read_bytes"] == result.played.where(cpu=0).read
    assert qualities(result.source("cpu")) == ("lower_bound",) * 3
    assert "CPUs 4-7" in note(result, "counter_stuck")


@pytest.mark.parametrize("flags", [(), ("-a",)])
def test_counters_that_never_move_give_no_figure(flags):
    result = stat(device("pixel4", root=True, stuck=True), play(read=8 * MB, cpu=5), *flags)
    assert figures(result.source("cpu")) == (None, None, None)
    assert "counter_stuck" in result.note_codes("cpu")


def test_an_idle_cluster_is_not_stuck():
    result = stat(device("pixel4", root=True), play(read=8 * MB, cpu=5), "-a")
    row = result.source("cpu")
    assert (row["read_bytes"], row["quality"]["read"], row["scope"]) == (8 * MB, "measured", "system")


@pytest.mark.parametrize("flags", [(), ("-a",)])
def test_shared_counters_are_scaled_and_show_their_share(flags):
    result = stat(device("pixel4", root=True, running_share=0.4), player(*ON_EVERY_CLUSTER), *flags)
    assert result.source("cpu")["read_bytes"] == pytest.approx(result.played.read, rel=0.01)
    assert result.source("cpu")["quality"]["read"] == "estimated"
    assert "40%" in note(result, "multiplexed")
    assert "counters_starved" not in result.note_codes("cpu")


def test_time_that_only_the_tasks_clock_saw_invents_no_bytes():
    result = stat(device("pixel4", clock_stretch=5), play(read=8 * MB, cpu=5, ns=10**7))
    row = result.source("cpu")
    assert (row["read_bytes"], row["quality"]["read"]) == (result.played.read, "lower_bound")


@pytest.mark.parametrize("stretch", [1.01, 1.3])
def test_a_starved_cluster_does_not_get_the_others_scaled_for_their_clocks_drift(stretch):
    phone = device("pixel4", clock_stretch=stretch, clusters={"big": {"free_counters": 0}})
    result = stat(phone, player(*(f"play read={8 * MB} cpu={cpu} ns={10**7}" for cpu in (0, 7))))
    row = result.source("cpu")
    assert (row["read_bytes"], row["quality"]["read"]) == (result.played.where(cpu=0).read, "lower_bound")


def test_a_starved_cluster_does_not_hide_that_another_was_shared():
    phone = device("pixel4", running_share=0.5, clusters={"big": {"free_counters": 0}})
    result = stat(phone, player(*(f"play read={8 * MB} cpu={cpu} ns={10**7}" for cpu in (0, 7))))
    assert result.source("cpu")["read_bytes"] == pytest.approx(result.played.where(cpu=0).read, rel=0.01)
    assert "counters_starved" in result.note_codes("cpu")


@pytest.mark.parametrize("big", [{"running_share": 0.5}, {"free_counters": 0}], ids=["shared", "starved"])
def test_time_that_is_lost_in_the_middle_of_the_last_read_is_found(big, monkeypatch):
    phone = device("pixel4", clusters={"little": {"running_share": 0.5}, "big": big})
    read_counters, clocks_read = phone.counters.before_read, []

    def play_between_the_clocks_and_the_counters(reader, event):
        if phone.played and event.task and not event.leader.pmu and event.cpu == 7:
            clocks_read.append(event)
        elif event.leader.pmu and clocks_read and not phone.played.where(cpu=7):
            phone.play(read=64 * MB, cpu=7, tid=event.task.tid)
        read_counters(reader, event)

    monkeypatch.setattr(phone.counters, "before_read", play_between_the_clocks_and_the_counters)
    pause = player("print ready", "stdin")
    program = phone.start_program(*pause).wait_for("ready")
    run = phone.start(*STAT, "-p", str(program.pid), "--", *pause).wait_for("ready")
    phone.play(read=8 * MB, cpu=0, tid=program.pid)
    row = run.wait().source("cpu")
    program.wait()
    assert phone.played.where(cpu=7)
    if "free_counters" in big:
        assert "low" in row["doubts"]["read"]
    else:
        assert row["read_bytes"] == pytest.approx(72 * MB, rel=0.01)


def test_only_the_cluster_that_lost_time_is_scaled():
    result = stat(device("pixel4", clusters={"big": {"running_share": 0.25}}), player(*ON_EVERY_CLUSTER))
    assert result.source("cpu")["read_bytes"] == pytest.approx(result.played.read, rel=0.001)


@pytest.mark.parametrize("flags", [(), ("-a",)])
def test_counters_that_never_ran_give_no_figure(flags):
    result = stat(device("pixel4", root=True, free_counters=0), play(read=8 * MB, cpu=5), *flags)
    assert figures(result.source("cpu")) == (None, None, None)
    assert "multiplexed" in result.note_codes("cpu")


def test_a_cluster_whose_counters_never_ran_makes_a_lower_bound():
    result = stat(device("pixel4", clusters={"big": {"free_counters": 0}}), player(*ON_EVERY_CLUSTER))
    assert result.source("cpu")["read_bytes"] == result.played.where(cpu=0).read
    assert result.source("cpu")["quality"]["read"] == "lower_bound"
    assert {"multiplexed", "counters_starved"} <= set(result.note_codes("cpu"))


def test_time_on_cpus_that_were_not_asked_for_is_not_lost():
    result = stat(device("pixel4"), player(*ON_EVERY_CLUSTER), "--cpu", "4-6")
    row = result.source("cpu")
    assert (row["read_bytes"], row["quality"]["read"]) == (result.played.where(cpu=5).read, "measured")


def test_without_kernel_mode_the_figure_is_a_lower_bound():
    command = player(f"play read={8 * MB}", f"play read={MB} kernel=1")
    result = stat(device("pixel4", paranoid=2), command)
    assert (result.source("cpu")["read_bytes"], result.source("cpu")["quality"]["read"]) == (
        8 * MB,
        "lower_bound",
    )
    assert "user_mode_only" in result.note_codes("cpu")


@pytest.mark.parametrize("kernel", [{"echild_every": 1}, {"echild_every": 3}, {"inherit_group_reads": False}])
def test_groups_that_cannot_be_read_whole_are_read_singly(kernel):
    result = stat(device("pixel4", **kernel), player("thread", *ON_EVERY_CLUSTER, "end"))
    row = result.source("cpu")
    assert (row["read_bytes"], row["quality"]["read"]) == (result.played.read, "measured")


def test_a_cpu_that_comes_back_is_counted_again_and_the_gap_is_reported():
    phone = device("pixel4", root=True)
    run = phone.start(*STAT, "-a", "--", *player("print ready", "stdin")).wait_for("ready")
    phone.play(read=8 * MB, cpu=7)
    opened = len(phone.counters.opened)
    phone.set_online(7, False)
    phone.set_online(7, True)
    phone.wait_until(lambda: any(e.leader is e and e.enabled for e in phone.counters.opened[opened:]))
    phone.play(read=16 * MB, cpu=7)
    result = run.wait()
    assert (result.source("cpu")["read_bytes"], result.source("cpu")["quality"]["read"]) == (
        24 * MB,
        "lower_bound",
    )
    assert "CPU 7" in note(result, "cpu_offline")


@pytest.mark.parametrize(
    ("opens_offline", "expected"), [(True, (9, "measured")), (False, (1, "lower_bound"))]
)
def test_a_task_on_a_cpu_that_was_offline_at_the_start(opens_offline, expected):
    phone = device("pixel4", offline=[7], offline_task_events=opens_offline)
    command = player(f"play read={MB} cpu=0", "print ready", "stdin", f"play read={8 * MB} cpu=7")
    run = phone.start(*STAT, "--", *command).wait_for("ready")
    phone.set_online(7, True)
    row = run.wait().source("cpu")
    assert (row["read_bytes"] / MB, row["quality"]["read"]) == expected


def test_a_whole_cluster_that_was_offline_is_an_estimate():
    phone = device("pixel4", offline=[4, 5, 6, 7])
    run = phone.start(*STAT, "--", *player("print ready", "stdin", f"play read={MB} cpu=7")).wait_for("ready")
    phone.set_online(7, True)
    result = run.wait()
    assert result.source("cpu")["quality"]["read"] == "estimated"
    assert "core_assumed" in result.note_codes("cpu")


@pytest.mark.parametrize(("limit", "rows"), [((16, 4096), ["cpu", "cpu-exit"]), ((36, 36), ["cpu"])])
def test_the_descriptor_limit_is_raised_or_lived_within(limit, rows):
    result = stat(device("pixel4"), play(read=8 * MB, cpu=5), limits={resource.RLIMIT_NOFILE: limit})
    assert (row_names(result), result.source("cpu")["read_bytes"]) == (rows, 8 * MB)


def test_too_few_descriptors_are_an_error_with_its_fix():
    result = stat(device("pixel4"), play(read=MB), limits={resource.RLIMIT_NOFILE: (24, 24)})
    assert (result.status, result.played.read) == (125, 0)
    assert "ulimit -n" in result.stderr


@pytest.mark.parametrize(
    ("name", "changes", "flags", "words"),
    [
        ("pixel4", {"paranoid": 3}, (), ["perf_event_paranoid is 3", "setprop security.perf_harden 0"]),
        ("pixel4", {"paranoid": -1, "selinux": "app"}, (), ["SELinux", "--app"]),
        ("pixel4", {}, ("-a",), ["only root", "adb root"]),
        ("intel-laptop", {"paranoid": 3}, (), ["sudo sysctl kernel.perf_event_paranoid=1"]),
        ("intel-laptop", {}, ("-a",), ["sudo sysctl kernel.perf_event_paranoid=0"]),
        ("intel-laptop", {"perf_errno": errno.EPERM}, (), ["seccomp", "--cap-add PERFMON"]),
        ("vm", {}, (), ["no hardware PMU", "root will not help"]),
        ("vm", {"paranoid": 3}, (), ["no hardware PMU", "root will not help"]),
    ],
)
def test_a_refusal_names_its_cause_and_its_fix(name, changes, flags, words):
    result = stat(device(name, **changes), play(read=MB), *flags)
    assert (result.status, result.played.read) == (125, 0)
    assert [word for word in words if word not in result.stderr] == []


def test_other_sources_work_when_the_cpu_is_refused():
    result = device("pixel6", paranoid=3).run("stat", "--json", "--", *play(read=64 * MB, engine="gpu"))
    assert result.source("mali")["read_bytes"] == 64 * MB
    assert "perf_harden" in result.unavailable("cpu")["fix"]


def test_a_marked_program_reads_the_groups_itself():
    steps = ["play 4096 0 0", "begin a", f"play {8 * MB} 0 0", f"play {8 * MB} 0 7", "end a"]
    (region,) = stat(device("pixel6"), [support.program("marked"), *steps]).json["regions"]
    row = region["sources"][0]
    assert (row["read_bytes"], row["quality"]["read"]) == (16 * MB, "measured")


# Parts


def parts(result, key):
    return {part[key]: part["read_bytes"] for part in result.source("cpu")["parts"] if part["read_bytes"]}


def test_per_core_parts_are_what_each_cpu_moved():
    result = stat(device("pixel6"), player(*ON_EVERY_CLUSTER), "--per-core")
    assert parts(result, "cpu") == {traffic.cpu: traffic.read for traffic in result.played}


@pytest.mark.parametrize("start", ["thread", "fork"])
def test_a_commands_later_threads_get_parts_of_their_own(start):
    phone = device("pixel4")
    worker = [start, "print ready", "stdin", f"play read={8 * MB} cpu=5", "end"]
    run = phone.start(*STAT, "--per-thread", "--", *player(f"play read={MB}", *worker)).wait_for("ready")

    def counted_tasks():
        return {e.task for e in phone.counters.opened if e.cpu == -1 and e.enabled_ns + e.enabled}

    phone.wait_until(lambda: len(counted_tasks()) == 2)
    result = run.wait()
    assert parts(result, "tid") == {traffic.tid: traffic.read for traffic in result.played}
    assert result.source("cpu")["quality"]["read"] == "measured"


@pytest.mark.parametrize("free_counters", [2, 6])
def test_bytes_that_cannot_be_split_are_under_no_wrong_thread(free_counters):
    command = player(f"play read={MB}", "repeat 5", "thread", f"play read={8 * MB}", "end", "join", "end")
    result = stat(device("pixel4", free_counters=free_counters), command, "--per-thread")
    by_thread = parts(result, "tid")
    assert sum(by_thread.values()) == result.source("cpu")["read_bytes"] == result.played.read
    assert all(size <= result.played.where(tid=tid).read for tid, size in by_thread.items() if tid)


# The host's kernel does the counting, with page faults for bus accesses.

FAULTS = 3000


def assert_exact(result, at_least):
    (faults,) = result.json["events"]
    assert at_least <= faults["count"] < at_least + FAULTS
    row = result.source("cpu")
    assert (row["read_bytes"], row["write_bytes"]) == (16 * faults["count"], 16 * faults["count"])
    assert "multiplexed" not in result.note_codes("cpu")


def real_kernel():
    return device("pixel4", rewrite="page-faults", clusters={"big": None})


def test_the_real_kernel_counts_threads_and_children_exactly():
    work = ["repeat 4", "thread", f"fault {FAULTS}", "end", "fork", f"fault {FAULTS}", "end", "end"]
    assert_exact(stat(real_kernel(), player(*work), "-e", "page-faults"), at_least=8 * FAULTS)


def test_the_real_kernel_counts_the_threads_that_a_process_already_has(tmp_path):
    phone = real_kernel()
    work = [f"await {tmp_path}/go", f"fault {FAULTS}"]
    later = ["thread", f"fault {FAULTS}", "end"]
    steps = [
        "repeat 3",
        "thread",
        *work,
        "end",
        "end",
        "print ready",
        *work,
        *later,
        "join",
        "print done",
        "stdin",
    ]
    target = phone.start_program(*player(*steps)).wait_for("ready")
    flags = ("-p", str(target.pid), "-e", "page-faults")
    run = phone.start(*STAT, *flags, "--", *player("print counting", "stdin")).wait_for("counting")
    (tmp_path / "go").touch()
    target.wait_for("done")
    target.wait()
    assert_exact(run.wait(), at_least=5 * FAULTS)


def test_migration_and_thread_churn_on_the_real_kernel_are_not_multiplexing():
    work = ["repeat 200", "thread", "fault 20", "end", "thread", "fault 20", "end", "join", "end"]
    result = stat(real_kernel(), player(*work), "--interval", "2")
    assert result.status == 0
    assert '"multiplexed"' not in result.stderr


def test_a_refill_event_that_never_moved_is_no_zero_however_small_the_run():
    phone = device("pixel4", clusters={"big": {"lines": {"0x2a": {"read": 0}}}})
    result = phone.run("stat", "--json", "--", *play(read=16_000, cpu=5))
    assert (result.source("cpu")["read_bytes"], result.source("cpu-exit")["read_bytes"]) == (16_000, None)
