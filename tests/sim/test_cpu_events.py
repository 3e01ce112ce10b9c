"""Raw CPU events, as simpleperf's users type them, and `list`."""

import csv

import pytest
from sim.simulator import device, play, player

MB = 1_024_000


def events(phone, *flags, command=None):
    result = phone.run("stat", "--json", *flags, "--", *(command or play(read=16 * MB, cpu=5)))
    assert result.status == 0, result.stderr
    return result.json["events"]


def test_every_spelling_names_the_same_event():
    names = ["r60", "R060", "r0x60", "bus_access_rd", "BUS_ACCESS_RD", "raw-bus-access-rd"]
    found = events(device("pixel4"), "-e", ",".join(names))
    assert [(event["name"], event["count"]) for event in found] == [(name, MB) for name in names]
    assert {event["quality"] for event in found} == {"measured"}


def test_modes_split_user_from_kernel():
    command = player(f"play read={16 * MB}", f"play read={32 * MB} kernel=1")
    found = events(device("pixel4"), "-e", "r60:u,r60:K,r60:uk", command=command)
    assert [event["count"] for event in found] == [MB, 2 * MB, 3 * MB]


def test_sysfs_names_and_terms_count_where_their_pmu_is():
    phone = device(
        "pixel6", root=True, clusters={"mid": {"pmu_files": {"events/vendor_reads": "event=0x60"}}}
    )
    found = events(phone, "-e", "Vendor_Reads", "-e", "armv8_cortex_a76/event=0x60/u")
    assert [(event["cpus"], event["count"]) for event in found] == [([4, 5], MB)] * 2


def test_each_cluster_can_count_its_own_events():
    command = player(f"play read={16 * MB} cpu=0", f"play read={32 * MB} cpu=5")
    found = events(
        device("pixel4"), "--cpu", "0-3", "-e", "r60", "--cpu", "4-7", "-e", "r60,r2a", command=command
    )
    assert [(e["cpus"][0], e["count"], e["quality"]) for e in found] == [
        (0, MB, "measured"),
        (4, 2 * MB, "measured"),
        (4, MB // 2, "measured"),
    ]


@pytest.mark.parametrize("flags", [(), ("-a",), ("--cpu", "4-7")])
def test_seven_events_on_six_counters_report_their_share(flags):
    command = player(f"play read={MB} cpu=0", f"play read={160 * MB} cpu=5") if flags[1:] else None
    for event in events(
        device("pixel4", root=True), *flags, "-e", "r60,r61,r70,r71,r73,r40,r41", command=command
    ):
        assert event["time_running_ns"] / event["time_enabled_ns"] == pytest.approx(6 / 7, rel=0.01)
        assert event["quality"] == "estimated"


def test_per_core_gives_a_counter_for_each_cpu():
    found = events(device("pixel4"), "--per-core", "--group", "r60,r61")
    assert {(e["name"], *e["cpus"]): e["count"] for e in found if e["count"]} == {
        ("r60", 5): MB,
        ("r61", 5): MB,
    }


def test_no_inherit_leaves_out_later_threads():
    command = player(f"play read={16 * MB}", "thread", f"play read={16 * MB}", "end")
    assert events(device("pixel4"), "--no-inherit", "-e", "r60", command=command)[0]["count"] == MB


def test_an_event_that_never_moves_says_so():
    (event,) = events(device("pixel4"), "-e", "r7777")
    assert "never moved" in event["note"]


def test_software_events_need_no_pmu():
    (event,) = events(device("vm"), "-e", "task-clock", command=play(read=64, ns=5_000_000))
    assert (event["count"], event["unit"]) == (pytest.approx(5_000_000, rel=0.01), "ns")


def test_events_and_traffic_share_the_counters_without_multiplexing():
    phone = device("pixel4", free_counters=3)
    result = phone.run("stat", "--json", "--source", "cpu", "-e", "r70", "--", *play(read=16 * MB, cpu=5))
    assert [(row["name"], row["quality"]["read"]) for row in result.json["sources"]] == [("cpu", "measured")]


def test_a_simpleperf_command_line_runs_as_it_is():
    governor = "/sys/class/devfreq/cpu0-memlat/governor"
    phone = device("pixel4", root=True, files={governor: "mem_latency"})
    line = (
        "stat -a -e r73,r70,r41 --csv --interval 100 --per-core --interval-only-values --use-devfreq-counters"
    )
    result = phone.run(*line.split(), "--", *play(read=16 * MB, cpu=5))
    rows = [row for row in csv.DictReader(result.stderr.splitlines()) if row["kind"] == "event"]
    assert len(rows) == 3 * 8
    assert [int(row["count"]) for row in rows if (row["name"], row["cpus"]) == ("r70", "5")] == [MB]
    assert phone.files[governor].strip() == "mem_latency"


@pytest.mark.parametrize(
    ("name", "flags", "words"),
    [
        ("pixel4", "-e bus_acess", "did you mean bus_access?"),
        ("pixel4", "-e r10060", "no event 'r10060'"),
        ("pixel4", "-e r60:x", "not a mode"),
        ("pixel4", "-e nothing/event=1/", "cannot read PMU nothing"),
        ("pixel4", "-e bus-cycles", "cannot count bus-cycles"),
        ("pixel4", "--cpu 9 -e r60", "no CPU 9"),
        ("pixel4", "--group r1,r2,r3,r4,r5,r6,r7", "must fit"),
        ("intel-laptop", "-e bus_access", "event of Arm cores"),
        ("intel-laptop", "-e uncore_imc/data_reads/", "needs -a"),
    ],
)
def test_a_bad_event_is_refused_before_the_command_runs(name, flags, words):
    result = device(name).run("stat", *flags.split(), "--", *play(read=MB))
    assert (result.status, result.played.read) == (2, 0)
    assert words in result.stderr


def test_list_shows_the_counters_that_are_really_free():
    phone = device("pixel4", clusters={"big": {"free_counters": 2}})
    assert [cluster["free_counters"] for cluster in phone.run("list", "--json").json["clusters"]] == [6, 2]
    assert phone.run("stat", "--print-hw-counter").stdout.split()[-1] == "2"


@pytest.mark.parametrize("name", ["pixel4", "intel-laptop", "vm"])
def test_the_events_that_list_shows_can_be_counted(name):
    phone = device(name, root=True)
    names = [
        event["name"] for event in phone.run("list", "--json").json["events"] if event["source"] == "cpu"
    ]
    some = names[:4] + names[4::12]
    assert [event["name"] for event in events(phone, "-e", ",".join(some), command=["true"])] == some
