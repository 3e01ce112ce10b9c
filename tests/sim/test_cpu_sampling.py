"""Counting and sampling side by side: they open their events in one way, and share the counters."""

import json

import pytest
from sim.simulator import device, play, player
from sim.simulator.linux import format_cpus
from sim.simulator.rewrite import host_cpus

MB = 1_024_000


def record(machine, path, *flags, command=None):
    done = machine.run("record", "--stacks", *flags, "-o", path, "--", *command or player("fault 100"))
    assert done.status == 0, done.stderr
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    (sampler,) = (line for line in lines if line.get("type") == "sampler")
    return sampler["events"], [row["name"] for row in lines[-1]["result"]["sources"]]


@pytest.mark.skipif(len(host_cpus()) < 2, reason="each kind of core needs one of the host's CPUs")
def test_the_small_cores_of_a_hybrid_x86_are_sampled_through_their_own_pmu(tmp_path):
    small = {"cpus": "4-5", "core": "skylake", "pmu": "cpu_atom"}
    laptop = device(
        "intel-laptop", rewrite="cpu-clock", clusters={"cores": {"pmu": "cpu_core"}, "small": small}
    )
    (event,), _ = record(laptop, tmp_path / "run")
    assert (event["name"], event["cpus"]) == ("LONGEST_LAT_CACHE.MISS", list(host_cpus()))
    assert record(laptop, tmp_path / "run", "--sample-event", "cycles")[0][0]["cpus"] == list(host_cpus())


def test_a_driver_that_takes_only_the_hosts_events_counts_and_samples(tmp_path):
    apple = {"little": {"midr": "0x611f0221", "host_only": True}, "big": None}
    counted = device("pixel4", clusters=apple).run("stat", "--json", "-e", "r11", "--", *play(ns=1000))
    assert counted.json["events"][0]["count"] >= 2000
    events, rows = record(
        device("pixel4", rewrite="cpu-clock", clusters=apple), tmp_path / "run", "--sample-event", "cycles"
    )
    assert ([event["name"] for event in events], rows) == (["cycles"], [])


@pytest.mark.parametrize(
    ("free", "flags", "rows"),
    [
        (3, (), ["cpu"]),
        (4, (), ["cpu", "cpu-exit"]),
        (3, ("--sample-event", "cpu-clock"), ["cpu", "cpu-exit"]),
    ],
)
def test_sampling_on_a_counter_reserves_it(free, flags, rows, tmp_path):
    phone = device("pixel4", free_counters=free)
    assert record(phone, tmp_path / "run", *flags, command=play(read=MB))[1] == rows


def test_it_samples_the_event_that_the_row_counts_with_the_rows_width(tmp_path):
    core = {"little": {"midr": "0x514f0014"}, "big": None}  # an Oryon, whose events the table leaves open
    saved = (
        f"format = memtraffic.calibration\nversion = 1\nchip = CPUs {format_cpus(host_cpus())}\n"
        "core = 0x514f0014\nevents = split\nbytes_per_count = 16\nend = yes\n"
    )
    phone = device(
        "pixel4", rewrite="cpu-clock", clusters=core, files={"/data/local/tmp/memtraffic.calibration": saved}
    )
    (event,), _ = record(phone, tmp_path / "run")
    assert (event["name"], event["bytes_per_count"]) == ("BUS_ACCESS_RD", 16)
