"""The ceiling, from `calibrate` to results and recordings. tests/unit has the rules for the verdicts."""

import errno
import re

import pytest
import support
from sim.marking import marked, region, whole_lines
from sim.simulator import device

MB = 1_024_000
TOKENS = marked("repeat 3", "mark token", f"play {400 * MB} 0 5", "sleep 2", "done", "end token")


def pixel4(ceiling=50 * 10**9):
    text = (
        f"format = memtraffic.calibration\nversion = 2\nchip = CPUs 0-7\nceiling_bytes_per_s = {ceiling}\n"
        f"one_core_bytes_per_s = {ceiling // 2}\nceiling_cpus = 0-7\nceiling_core = {{}}\nend = yes\n"
    )
    phone = device("pixel4")
    phone.files["/data/local/tmp/memtraffic.calibration"] = text.format(hex(phone.clusters["little"].midr))
    return phone


def test_a_regions_share_is_its_rate_over_the_ceiling_without_clean_evictions():
    result = pixel4().run("stat", "--json", "--", *TOKENS)
    token = region(result.json, "token")
    assert token["ceiling_share"] == pytest.approx(result.played.read / token["duration_ns"] / 50)
    assert result.json["ceiling"] == {
        "bytes_per_s": 50 * 10**9,
        "one_core_bytes_per_s": 25 * 10**9,
        "origin": "calibrate, reading on CPUs 0-7",
        "disturbed": False,
    }


def test_the_text_says_what_follows():
    text = pixel4(10**15).run("stat", "--", *TOKENS).stderr
    assert re.search(
        r"token: \S+ \w+/s \(cpu, read\), 0% of what this device streams; .* not what limits it", text
    )


def test_a_recordings_header_has_it():
    phone = pixel4()
    assert phone.run("record", "-o", phone.home / "run", "--", *TOKENS).status == 0
    header, *_, end = whole_lines((phone.home / "run").read_text())
    assert header["ceiling"] == end["result"]["ceiling"]


@pytest.mark.parametrize("calibrated", [True, False])
def test_with_no_source_expected_bytes_imply_a_rate(calibrated):
    phone = pixel4() if calibrated else device("pixel4")
    flags = ("--source", "none", "--expect", "token=400MB", "--expect", "typo=1MB")
    result = phone.run("stat", "--json", *flags, "--", *TOKENS).json
    token, typo = result["expectations"]
    rate = 400e6 / result["regions"][0]["time"]["mean_ns"] * 1e9
    assert (token["source"], token["implied_bytes_per_s"]) == (None, pytest.approx(rate))
    assert token.get("ceiling_share") == (pytest.approx(rate / 50e9) if calibrated else None)
    assert (typo["implied_bytes_per_s"], "ceiling" in result) == (None, calibrated)
    text = phone.run("stat", *flags, "--", *TOKENS).stderr
    assert "if it moves the expected 400 MB" in text and "no such region" in text
    assert ("calibrate --save" in text) != calibrated


def test_another_machines_ceiling_is_not_used_and_that_is_said():
    phone = pixel4()
    path = "/data/local/tmp/memtraffic.calibration"
    phone.files[path] = re.sub("ceiling_core = .*", "ceiling_core = GenuineIntel-6-142", phone.files[path])
    result = phone.run("stat", "--json", "--source", "none", "--", *TOKENS).json
    assert "ceiling" not in result
    assert [warning["code"] for warning in result["warnings"]] == ["calibration_ignored"]


@pytest.mark.slow
def test_it_is_measured_and_saved_with_no_pmu_and_the_model_gets_no_share():
    support.tool("valgrind")
    machine = device("vm")
    done = machine.run("calibrate", "--save")
    assert (done.status, "counters are not checked" in done.stdout) == (0, True)
    saved = machine.run("doctor", "--json").json["ceiling"]
    assert saved["bytes_per_s"] >= saved["one_core_bytes_per_s"] > 0
    result = machine.run("stat", "--json", "--expect", "1MB", "--", "true").json
    (expected,) = result["expectations"]
    assert (result["ceiling"], expected["source"]) == (saved, "model")
    assert (expected["implied_bytes_per_s"], expected["ceiling_share"]) == (None, None)


@pytest.mark.slow
def test_a_ceiling_from_fewer_cpus_does_not_replace_a_higher_one():
    phone = pixel4(10**15)
    phone.options.perf_errno = errno.ENOENT
    for cpu in range(1, 8):
        phone.set_online(cpu, False)
    assert "The earlier ceiling" in phone.run("calibrate", "--save").stdout
    assert phone.run("doctor", "--json").json["ceiling"]["bytes_per_s"] == 10**15


def test_doctor_says_why_a_saved_ceiling_cannot_be_used():
    phone = pixel4()
    path = "/data/local/tmp/memtraffic.calibration"
    phone.files[path] = phone.files[path].replace("= 50000000000", "= fast")
    assert re.search(r"^  Ceiling .*memtraffic.calibration.*line 4", phone.run("doctor").stdout, re.M)
