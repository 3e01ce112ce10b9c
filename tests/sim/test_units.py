"""`calibrate` settles what the counters outside the cores stand for, and later runs use that."""

import re
import signal

import pytest
from sim.controllers import IMX8
from sim.simulator import device, play, player

READ, WRITTEN = 768_000_000, 192_000_000
UNITS = "/data/local/tmp/memtraffic.calibration.units"
EVERY_SOURCE = "system,llcc,wow-profile"
ONE_CLUSTER = {"mid": None, "big": None}


def phone_with(uncore=None, **drivers):
    drivers = {"kgsl": None} | drivers
    return device(
        "pixel4", root=True, clean_evictions=False, clusters=ONE_CLUSTER, drivers=drivers, uncore=uncore or {}
    )


def stat(phone, source, engine="cpu"):
    return phone.run("stat", "--json", "--source", source, "--", *play(READ, WRITTEN, engine=engine))


def calibrate(phone, *flags):
    result = phone.run("calibrate", *flags)
    assert result.status == 0, result
    return result.stdout


def totals(result):
    return {row["name"]: row for row in result.json["sources"] if row["engine"] == "system"}


# A calibration takes seconds, so each made-up phone has several chips' counters.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("hardware", "expected"),
    [
        (
            {
                "gem": {"kilobyte": 4096, "idle_bytes_per_s": 5e6},
                "wow": {"beat": 64},
                "ppmu": {"beats": (16, 64), "dram_side": 1},
                "llcc": {"units": (512, 2048)},
            },
            {
                "dram": ("dram", "measured"),
                "wow": ("dram", "estimated"),
                "slc-0": ("system_cache", "measured"),
                "slc-1": ("dram", "measured"),
                "llcc": ("system_cache", "measured"),
                "llcc-dram": ("dram", "measured"),
            },
        ),
        (
            {
                "swpm": {"scale": 0.5},
                "wow": {"beat": 16, "form": 2, "side": "cache"},
                "ppmu": {"beats": (64, 48), "dram_side": 0},
            },
            {
                "dram": ("dram", "estimated"),  # the run is short
                "wow-profile": ("memory_bus", "estimated"),
                "slc-0": ("dram", "measured"),
                "slc-1": ("system_cache", "estimated"),  # 48 is no usual unit
            },
        ),
    ],
    ids=["fresh counters", "firmware's and rates"],
)
def test_units_and_points_that_differ_from_the_built_in_ones_are_found_and_kept(hardware, expected):
    phone = phone_with(**hardware)
    before = totals(stat(phone, EVERY_SOURCE))
    said = calibrate(phone, "--save")
    after = totals(stat(phone, EVERY_SOURCE))
    assert {name: (row["point"], row["quality"]["total"]) for name, row in after.items()} == expected, said
    for name in expected:
        assert before[name]["total_bytes"] != pytest.approx(READ + WRITTEN, rel=0.2)
        assert after[name]["total_bytes"] == pytest.approx(READ + WRITTEN, rel=0.01)
        assert re.search(rf"^  {name}: .*MISMATCH", said, re.M)


@pytest.mark.slow
def test_the_cpu_is_checked_against_dram_and_nothing_is_kept_unasked():
    narrow = IMX8 | {"counts": [count | {"bytes": 4} for count in IMX8["counts"]]}
    phone = phone_with(uncore={"imx8_ddr0": narrow}, ppmu={"cache_bytes": 0})
    said = calibrate(phone)
    assert "cpu read 0.25 times what dram did" in said  # its bus is a quarter of the table's
    assert "dram: 4 B a count" in said
    assert "slc-1: whether it sees hits in a system cache could not be told" in said
    assert UNITS not in phone.files


@pytest.mark.slow
def test_counts_that_make_no_sense_settle_nothing():
    phone = phone_with(llcc={"fused": True}, swpm={"scale": 0.7}, wow={"idle_bytes_per_s": 5e10})
    said = calibrate(phone, "--save")
    for name, words in {"llcc": "no whole figure", "dram": "fits no unit", "wow": "too busy"}.items():
        assert re.search(rf"^  {name}: not settled.*{words}", said, re.M), said
    assert UNITS not in phone.files


@pytest.mark.slow
def test_an_interrupted_calibration_puts_the_llcc_back():
    phone = phone_with(llcc={})
    run = phone.start("calibrate")
    phone.wait_until(lambda: phone.drivers["llcc"].clock_on)
    run.signal(signal.SIGINT)
    assert run.wait().status == 128 + signal.SIGINT
    assert phone.drivers["llcc"].configured == []


@pytest.mark.parametrize(
    ("hardware", "name"), [({"ppmu": {"tpu_beat": 64}}, "tpu"), ({"rknpu": {"unit": 8}}, "rknpu")], ids=str
)
def test_an_npus_unit_is_settled_by_a_command_of_known_size(hardware, name):
    phone = phone_with(**hardware)
    with_activations = play(read=1.05e9, engine="npu")
    assert "MISMATCH" in calibrate(phone, "--save", "--npu-reads", "1GB", "--", *with_activations)
    row = stat(phone, "npu", engine="npu").source(name)
    assert (row["read_bytes"], row["write_bytes"]) == (READ, WRITTEN)
    assert "width_guessed" not in {note["code"] for note in row["notes"]}


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--npu-reads", "1GB"], 2, "go together"),
        (["--", "true"], 2, "go together"),
        (["--npu-reads", "1GB", "--", "false"], 1, "nothing is concluded"),
        (["--npu-reads", "1GB", "--", "no-such-program"], 125, "cannot run"),
        (["--npu-reads", "1GB", "--", *play(read=0.7e9, engine="npu")], 125, "fits no unit"),
    ],
)
def test_an_npu_calibration_that_shows_nothing_saves_nothing(flags, status, words):
    phone = phone_with(rknpu={})
    result = phone.run("calibrate", "--save", *flags)
    assert (result.status, words in result.stdout + result.stderr) == (status, True)
    assert UNITS not in phone.files


def test_an_npu_that_lost_counts_is_not_given_a_larger_unit():
    phone = phone_with(rknpu={})
    pause = player("print ready", "stdin")
    run = phone.start("calibrate", "--save", "--npu-reads", "200MB", "--", *pause).wait_for("ready")
    with phone.lock:
        phone.play(read=1e8, engine="npu")
        phone.drivers["rknpu"].clear()
        phone.play(read=1e8, engine="npu")
    result = run.wait()
    assert (result.status, "counts were lost" in result.stderr) == (125, True)
    assert UNITS not in phone.files


@pytest.mark.parametrize(
    "text",
    [
        b"# version 1\nmemtraffic.units 1\ndevice = Pixel 4\nslc-0 = 64 behind_cache\nslc-1 = 32\n",
        b"\xef\xbb\xbfmemtraffic.units 1\r\n\r\n slc-0=64.0\tbehind_cache \r\n",
    ],
)
def test_a_file_is_read_as_written_or_edited(text):
    phone = phone_with(ppmu={"beats": (64, 32)})
    phone.files[UNITS] = text
    row = stat(phone, "slc").source("slc-0")
    assert (row["read_bytes"], row["point"], row["quality"]["read"]) == (READ, "dram", "measured")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("memtraffic.units 1\ndevice = Pixel 9\nslc-0 = 64", "another kind of device"),
        ("memtraffic.units 2\nslc-0 = 64", "does not begin with"),
        ("memtraffic.units 1\nslc-0 = 64\nslc-1 = 0", "'slc-1'"),
        ("memtraffic.units 1\nslc-0 = 64,5", "'slc-0'"),
        ("memtraffic.units 1\nslc-0 = 64 dram", "'slc-0'"),
    ],
)
def test_a_file_that_cannot_be_used_is_ignored_whole_and_said_to_be(text, words):
    phone = phone_with(ppmu={})
    phone.files[UNITS] = text
    row = stat(phone, "slc").source("slc-0")
    notes = {note["code"]: note["text"] for note in row["notes"]}
    assert (row["read_bytes"], set(notes)) == (READ, {"calibration_ignored", "width_guessed"})
    assert words in notes["calibration_ignored"]
