"""`calibrate`, and what later runs make of its file."""

import os

import pytest
from sim.simulator import device, play

MB = 1_024_000
SAVED = "/data/local/tmp/memtraffic.calibration"
FILE = (
    "format = memtraffic.calibration\nversion = 1\nchip = CPUs 0-3\n"
    "core = 0x412fd050\nevents = split\nbytes_per_count = 32\nend = yes\n"
)


def one_cluster(little=None, **changes):
    return device("pixel6", clusters={"little": little or {}, "mid": None, "big": None}, **changes)


def stat(phone, **options):
    return phone.run("stat", "--json", "--source", "cpu", "--", *play(read=48 * MB, write=48 * MB), **options)


@pytest.mark.slow
def test_a_factor_that_is_wrong_for_the_chip_is_flagged_and_can_be_corrected():
    phone = one_cluster({"bus_width": 16 / 3})
    assert stat(phone).source("cpu")["read_bytes"] == pytest.approx(3 * 48 * MB)
    check = phone.run("calibrate", "--save")
    assert "MISMATCH: figures with the 16 B in use are 3.00 times the truth" in check.stdout
    assert f"Saved in {SAVED}" in check.stdout
    row = stat(phone).source("cpu")
    assert (row["read_bytes"], row["quality"]["read"]) == (pytest.approx(48 * MB, rel=0.001), "estimated")
    assert "x 5.333 B (calibration: Cortex-A55)" in row["method"]
    assert "mode = all" in phone.files[SAVED]


@pytest.mark.slow
def test_it_finds_the_width_exact_writes_and_a_good_refill_event(tmp_path):
    victim, link = tmp_path / "victim", tmp_path / "link"
    victim.write_text("precious")
    link.symlink_to(victim)
    env = {"MEMTRAFFIC_CALIBRATION": str(link)}
    phone = one_cluster({"bus_width": 32, "lines": {"0x2a": {"read": 1}}}, clean_evictions=False)
    assert phone.run("calibrate", "--save", env=env).status == 0
    assert victim.read_text() == "precious"
    result = stat(phone, env=env)
    row = result.source("cpu")
    assert (row["read_bytes"], row["write_bytes"]) == (48 * MB, 48 * MB)
    assert set(row["quality"].values()) == {"measured"}
    assert result.source("cpu-exit")["quality"]["read"] == "measured"


@pytest.mark.slow
def test_without_save_nothing_changes_and_with_it_a_pc_keeps_the_file_at_home():
    laptop = device("intel-laptop")
    assert "Nothing was saved" in laptop.run("calibrate").stdout
    assert list(laptop.home.iterdir()) == []
    assert laptop.run("calibrate", "--save").status == 0
    assert "GenuineIntel-6-142" in (laptop.home / ".config/memtraffic.calibration").read_text()


@pytest.mark.slow
def test_clean_evictions_do_not_halve_the_width_of_a_combined_event():
    phone = device("old-phone", clean_evictions=True, clusters={"big": {"bus_width": 32}})
    env = {"MEMTRAFFIC_CALIBRATION": str(phone.home / "calibration")}
    assert "32 B a count (32.00 measured)" in phone.run("calibrate", "--save", env=env).stdout
    row = phone.run("stat", "--json", "--source", "cpu", "--", *play(write=48 * MB), env=env).source("cpu")
    assert (row["total_bytes"], row["quality"]["total"]) == (48 * MB, "upper_bound")


@pytest.mark.slow
def test_writes_that_are_both_missed_and_padded_are_no_bound():
    phone = one_cluster({"beats": {"0x61": {"write": 0.5}}}, clean_evictions=True)
    assert "writes: an estimate" in phone.run("calibrate", "--save").stdout
    result = phone.run("stat", "--json", "--source", "cpu", "--", *play(read=48 * MB))
    assert result.source("cpu")["write_bytes"] > result.played.write
    assert result.source("cpu")["quality"] == {"read": "measured", "write": "estimated", "total": "estimated"}
    assert "writes_unreliable" in result.note_codes("cpu")


@pytest.mark.slow
def test_counters_that_never_move_are_not_calibrated():
    phone = one_cluster(stuck=True)
    result = phone.run("calibrate", "--save")
    assert result.status == 125
    assert "never moves" in result.stdout
    assert "Only the ceiling is saved" in result.stdout and "\ncore = " not in phone.files[SAVED]


@pytest.mark.slow
def test_a_width_that_was_found_without_the_kernel_is_not_used_with_it():
    phone = one_cluster({"user_mode_share": 1 / 28}, paranoid=2)
    assert "where 16 B was expected" in phone.run("calibrate", "--save").stdout
    assert stat(phone).source("cpu")["read_bytes"] == pytest.approx(48 * MB, rel=0.001)
    phone.files["/proc/sys/kernel/perf_event_paranoid"] = 1
    assert_ignored(stat(phone), "made without kernel mode")


def test_a_saved_file_is_used():
    row = stat(one_cluster({"bus_width": 32}, files={SAVED: FILE})).source("cpu")
    assert row["read_bytes"] == 48 * MB


def assert_ignored(result, words):
    row = result.source("cpu")
    assert row["read_bytes"] == 48 * MB
    assert words in next(note["text"] for note in row["notes"] if note["code"] == "calibration_ignored")


@pytest.mark.parametrize(
    ("text", "words"),
    [(FILE.replace("d050", "d0b0"), "not a core of this device"), (FILE[:-11], "cut short")],
)
def test_a_foreign_or_damaged_file_is_ignored_with_a_warning(text, words):
    assert_ignored(stat(one_cluster(files={SAVED: text})), words)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_a_file_in_utf_16_is_named_as_such(encoding, tmp_path):
    (tmp_path / "file").write_text(FILE, encoding=encoding)
    assert_ignored(stat(one_cluster(), env={"MEMTRAFFIC_CALIBRATION": str(tmp_path / "file")}), "UTF-16")


def test_a_link_or_a_pipe_is_not_read(tmp_path):
    (tmp_path / "real").write_text(FILE)
    (tmp_path / "link").symlink_to(tmp_path / "real")
    os.mkfifo(tmp_path / "pipe")
    for name, words in (("link", "symbolic link"), ("pipe", "not a regular file"), ("none", "No such file")):
        assert_ignored(stat(one_cluster(), env={"MEMTRAFFIC_CALIBRATION": str(tmp_path / name)}), words)


@pytest.mark.slow
def test_a_cluster_that_is_offline_keeps_what_was_saved_for_it():
    big = "core = 0x411fd440\nevents = split\nbytes_per_count = 21.5\n"
    earlier = FILE.replace("0-3", "0-5").replace("end = yes", f"{big}end = yes")
    clusters = {"mid": None, "big": {"cpus": "4-5"}}
    phone = device("pixel6", clusters=clusters, offline=[4, 5], files={SAVED: earlier})
    assert phone.run("calibrate", "--save").status == 0
    assert big in phone.files[SAVED] and "bytes_per_count = 16" in phone.files[SAVED]
