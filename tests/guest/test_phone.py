"""The Python client for a phone, through the real adb."""

import memtraffic
import pytest
from guest.machine import BYTES_PER_BUS_ACCESS, ROOT_SERIAL, SHELL_SERIAL
from memtraffic import MemtrafficError, Phone

TICK_NS = 10_000_000  # of now()


@pytest.fixture(autouse=True)
def guests_adb(guest, monkeypatch):
    monkeypatch.setenv("PATH", guest.environment["PATH"])
    monkeypatch.delenv("ADB_SERVER_SOCKET")


def burst(guest, phone, play, reads):
    """Plays reads, with whole idle samples on both sides, and returns a range around them."""
    start = phone.now()
    phone.samples("cpu", end_ns=start + TICK_NS)
    guest.run(f"sleep 0.2; {play} 0x60={reads}; sleep 0.2")
    phone.samples("cpu", end_ns=phone.now() + TICK_NS)
    return start, phone.now()


def test_statistics_over_a_range_hold_the_bytes_of_that_range(guest, play, tmp_path):
    with Phone.connect(ROOT_SERIAL) as phone:
        assert not phone.status().running
        phone.start(0.05, sources=["cpu"], save=tmp_path / "run.jsonl")
        assert phone.status().running and "cpu" in phone.status().sources
        burst(guest, phone, play, 1)  # a counter that has never moved has no figure
        first, second = burst(guest, phone, play, 10**6), burst(guest, phone, play, 3 * 10**6)

        during = phone.statistics("cpu", *second)
        assert during.read.bytes == 3 * 10**6 * BYTES_PER_BUS_ACCESS
        assert during.read.mean == pytest.approx(during.read.bytes / (second[1] - second[0]) * 1e9, rel=0.05)
        assert during.read.median == 0 < during.read.mean < during.read.max
        assert phone.statistics("cpu", *first).read.bytes == 10**6 * BYTES_PER_BUS_ACCESS
        assert (
            sum(sample.read_bytes for sample in phone.samples("cpu", first[0]))
            == 4 * 10**6 * BYTES_PER_BUS_ACCESS
        )

        phone.clear()
        burst(guest, phone, play, 500)
    assert not phone.status().running
    assert phone.statistics("cpu").read.bytes == 500 * BYTES_PER_BUS_ACCESS
    saved = memtraffic.load(tmp_path / "run.jsonl").saved_result
    assert saved.sources[0].read_bytes == 4_000_501 * BYTES_PER_BUS_ACCESS
    with pytest.raises(MemtrafficError, match="'mali' was not sampled"):
        phone.statistics("mali")
    phone.clear()
    assert phone.samples("cpu") == []


def test_a_run_that_cannot_start_raises_the_phones_own_advice():
    with Phone.connect(SHELL_SERIAL) as phone, pytest.raises(MemtrafficError, match="perf_event_paranoid"):
        phone.start(sources=["cpu"])


def test_a_lost_phone_raises_and_its_samples_stay(guest, play):
    phone = Phone.connect(ROOT_SERIAL)
    phone.start(0.05)
    burst(guest, phone, play, 10**6)
    guest.adb("disconnect", ROOT_SERIAL)
    try:
        assert not phone.status().connected
        with pytest.raises(MemtrafficError, match="lost the connection"):
            phone.stop()
    finally:
        guest.connect(ROOT_SERIAL)
    assert phone.statistics("cpu").read.bytes == 10**6 * BYTES_PER_BUS_ACCESS
