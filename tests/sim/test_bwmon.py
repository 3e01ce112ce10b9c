"""The bwmon source, and how tracefs is used and left."""

import signal

import pytest
from sim.simulator import device, play, player

STAT = ("stat", "--json", "--source", "bwmon")
TRACEFS = "/sys/kernel/tracing"
EVENT = "dcvs/bw_hwmon_meas"
STEADY = 5000 * 2**20
GOLD, PRIME, DDR = (
    "240b3400.qcom,bwmon-llcc-gold",
    "240b7400.qcom,bwmon-llcc-prime",
    "24091000.qcom,bwmon-ddr",
)


def phone_with(tracefs=None, **monitors):
    return device("vm", drivers={"tracefs": tracefs or {}, "bwmon": monitors})


def start_paused(phone):
    return phone.start(*STAT, "--", *player("print ready", "stdin")).wait_for("ready")


def settings(phone):
    files = [phone.files[f"{TRACEFS}/{name}"] for name in ("tracing_on", f"events/{EVENT}/enable")]
    return files, phone.drivers["tracefs"].instances


@pytest.mark.parametrize(
    ("tracefs", "monitors", "point"),
    [
        ({}, {}, "dram"),
        ({"instances": False}, {"system": "power"}, "dram"),
        ({"clocks": ("local", "global")}, {}, "dram"),
        ({}, {"names": {GOLD: 0.75, PRIME: 0.25}}, "system_cache"),
        ({}, {"names": {GOLD: 3, DDR: 1, "60300.qcom,npudsp-npu-ddr-bwmon": 7}}, "dram"),
    ],
    ids=["ddr", "old kernel", "no boot clock", "clusters add up", "places never add up"],
)
def test_a_steady_load_comes_out_right(tracefs, monitors, point):
    result = phone_with(tracefs, steady=STEADY, **monitors).run(*STAT, "--", *player("sleep 200"))
    row = result.source("bwmon")
    assert row["total_bytes"] == pytest.approx(
        STEADY * result.json["duration_ns"] / 1e9, rel=0.25 if tracefs else 0.01
    )
    assert (row["point"], row["read_bytes"], row["write_bytes"]) == (point, None, None)
    assert row["quality"]["total"] == "estimated"


BURST = player("sleep 50", "play read=400000000 ns=8000000", "sleep 100")


def test_a_peak_is_called_a_peak():
    result = phone_with().run(*STAT, "--", *BURST)
    assert result.source("bwmon")["total_bytes"] > 4 * result.played.total
    assert "peak_rate" in result.note_codes("bwmon")


def test_a_mean_gives_the_bytes_of_a_burst():
    result = phone_with(sample_ms=40).run(*STAT, "--", *BURST)
    assert result.source("bwmon")["total_bytes"] == pytest.approx(result.played.total, rel=0.01)
    assert "peak_rate" not in result.note_codes("bwmon")


def test_it_runs_only_when_named():
    phone = device("pixel6", drivers={"tracefs": {}, "bwmon": {}})
    result = phone.run("stat", "--json", "--", *play(1e6))
    assert "bwmon" not in [row["name"] for row in result.json["sources"]]
    assert phone.files.writes == []


@pytest.mark.parametrize(
    "fields", [None, f"dev: {DDR}, mbps = 18446744073709551615, us = 4000, wake = 0", f"dev: {DDR}, mbps ="]
)
def test_lost_and_garbled_reports_are_noted(fields):
    phone = phone_with(steady=STEADY)
    run = start_paused(phone)
    with phone.lock:
        tracefs = phone.drivers["tracefs"]
        tracefs.emit(EVENT, fields) if fields else tracefs.overflow(EVENT)
    result = run.wait()
    assert "events_lost" in result.note_codes("bwmon")
    assert (result.source("bwmon")["total_bytes"] or 0) <= 1.01 * STEADY * result.json["duration_ns"] / 1e9


@pytest.mark.parametrize(
    ("drivers", "words"),
    [
        ({}, "tracefs is not mounted"),
        ({"tracefs": {}}, "no bw_hwmon_meas tracepoint"),
        ({"tracefs": {"instances": False, "writable": False}, "bwmon": {}}, "Permission denied"),
        pytest.param(
            {"tracefs": {}, "bwmon": {"names": {}}}, "no DDR or system-cache monitor", marks=pytest.mark.slow
        ),
    ],
)
def test_what_is_missing_is_named(drivers, words):
    result = device("vm", drivers=drivers).run(*STAT, "--", *play(1e6))
    assert result.status == 125 and words in result.stderr


@pytest.mark.parametrize("instances", [True, False])
@pytest.mark.parametrize("name", [None, "SIGTERM", "SIGUSR1"])
def test_tracefs_is_left_as_it_was(instances, name):
    phone = phone_with({"instances": instances})
    before = settings(phone)
    run = start_paused(phone)
    assert settings(phone) != before
    assert (settings(phone)[0] == before[0]) == instances
    if name:
        run.signal(getattr(signal, name))
    run.wait(close_stdin=not name)
    assert settings(phone) == before


def test_what_sigkill_left_is_removed_by_the_next_run():
    phone = phone_with()
    run = start_paused(phone)
    run.kill()
    run.wait()
    assert phone.drivers["tracefs"].instances
    phone.run(*STAT, "--", *play(1e6))
    assert phone.drivers["tracefs"].instances == []


def test_two_copies_never_share_one_buffer():
    phone = phone_with({"instances": False})
    first = start_paused(phone)
    second = phone.run(*STAT, "--", *play(1e6))
    assert second.status == 125 and "another tool is using" in second.stderr
    assert "events_lost" not in first.wait().note_codes("bwmon")


def test_a_tool_that_turns_tracing_off_is_noticed():
    phone = phone_with({"instances": False}, steady=STEADY)
    run = start_paused(phone)
    phone.files[f"{TRACEFS}/tracing_on"] = 0
    assert "another tool turned off" in str(run.wait().source("bwmon")["notes"])


def test_a_user_who_cannot_enable_the_event_leaves_the_systems_buffer_unread():
    phone = phone_with({"instances": False, "writable": False})
    buffer = phone.drivers["tracefs"].buffers[TRACEFS]
    buffer.text = b"what an earlier trace left\n"
    assert "run as root" in phone.run(*STAT, "--", "true").stderr
    assert buffer.text == b"what an earlier trace left\n"
