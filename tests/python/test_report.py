"""`memtraffic report` as text, JSON and CSV."""

import csv
import io
import json
import os
import re
import sys
from pathlib import Path

import memtraffic
import pytest
from memtraffic import progress, report
from python.made_up import CPU, HOSTILE, SAMPLES, Lines, bursts, figure, result, run
from sim.simulator import device

PROGRAM = [sys.executable, str(Path(__file__).with_name("marked_program.py"))]


def without_times(text):
    """Two runs differ only in how long they took, and so in their rates and the widths of those."""
    text = re.sub(r"[\d.]+ (\w?B/s|[mun]?s)\b", "TIME", text)
    return [line.split() for line in text.strip().splitlines() if "they disturb it" not in line]


def csv_without_times(text):
    rows = list(csv.DictReader(io.StringIO(text)))
    for row in rows:
        row.update({key: "" for key in row if key.endswith("_ns")})
        row["notes"] = row["notes"].replace("region_too_short", "")
    return rows


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        ["--per-core", "--repeat=2", "--expect=token=3MB", "--budget=token:cpu.read<=1MB"],
        ["-e", "r19", "--skip=token=1"],
        ["--source=none"],
    ],
    ids=["figures", "events", "no source"],
)
def test_text_and_csv_are_those_of_stat(tmp_path, options):
    source = [] if "--source=none" in options else ["--source=cpu"]
    for name, form in (("json", ["--json"]), ("csv", ["--csv"]), ("text", [])):
        device("pixel6", clean_evictions=False).run(
            "stat", *source, *options, *form, "-o", tmp_path / name, "--", *PROGRAM
        )
    saved = {name: (tmp_path / name).read_text() for name in ("json", "csv", "text")}
    shown = {name: run("report", tmp_path / "json", "--format", name).stdout for name in saved}
    assert "per instance" in shown["text"] and ("10.0 MB" in shown["text"]) == bool(source)
    assert json.loads(shown["json"]) == json.loads(saved["json"])
    assert csv_without_times(shown["csv"]) == csv_without_times(saved["csv"])
    assert without_times(shown["text"]) == without_times(saved["text"])


@pytest.mark.slow
def test_a_recording_gives_the_same_bytes_without_its_end_line(tmp_path):
    path = tmp_path / "run.jsonl"
    played = device("pixel6", clean_evictions=False).run("record", "-o", path, "--", *PROGRAM).played
    whole = memtraffic.load(path)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    saved, worked_out = whole.result(), memtraffic.load(path).result()

    for source in worked_out.sources + saved.sources:
        source.notes = [note.code for note in source.notes]  # their texts go on counting incidents
    assert worked_out.sources == saved.sources
    assert sum(one.read_bytes for one in whole.source("cpu").intervals()) == played.read
    assert [region.name for region in worked_out.regions] == [region.name for region in saved.regions]
    for ours, theirs in zip(worked_out.regions, saved.regions, strict=True):
        assert (ours.count, ours.duration_ns) == (theirs.count, theirs.duration_ns)
        assert ours.time == theirs.time
        for field in ("read_bytes", "write_bytes", "total_bytes", "median_bytes", "per_instance", "doubts"):
            assert getattr(ours.source("cpu"), field) == getattr(theirs.source("cpu"), field)


@pytest.mark.parametrize("name", ["recording-1.jsonl", "result-1.json"])
def test_version_1_stays_readable(name, capsys):
    """The samples are the first release's output for marked_program.py on the simulated pixel6."""
    report.main([str(SAMPLES / name), "--format", "csv"])
    rows = {(row["region"], row["name"]): row for row in csv.DictReader(io.StringIO(capsys.readouterr().out))}
    assert (rows["", "cpu"]["read_bytes"], rows["", "cpu"]["write_bytes"]) == ("10000000", "8000000")
    assert (rows["token", "cpu"]["count"], rows["token", "cpu"]["max_bytes"]) == ("3", "6000000")


def test_the_formats_agree_on_a_range_and_keep_names_as_text(tmp_path):
    path = bursts(HOSTILE, command=[HOSTILE, "\x9b"]).save(tmp_path / "run.jsonl")
    shown = {
        form: run("report", path, "--from", "25ms", "--format", form).stdout
        for form in ("text", "json", "csv")
    }
    assert not any(control in text for text in shown.values() for control in "\x1b\x9b")

    document = json.loads(shown["json"])
    source, region, warning = csv.DictReader(io.StringIO(shown["csv"]))
    assert (warning["name"], warning["total_doubts"]) == ("cut_short", "low")
    assert document["sources"][0]["total_bytes"] == int(source["total_bytes"]) == 3300
    assert re.search(r"cpu +3.00 kB +300 B +3.30 kB +220 kB/s", shown["text"])
    assert document["regions"][0]["name"] == HOSTILE
    assert region["region"] == "'" + HOSTILE.replace("\x1b", "\\x1b").replace("\n", "\\x0a")


@pytest.mark.parametrize("form", ["text", "json", "csv", "perfetto"])
def test_every_format_tells_that_a_recording_was_cut_short(tmp_path, capfdbinary, form):
    report.main([str(bursts().save(tmp_path / "run.jsonl")), "--format", form])
    assert b"was cut short" in b"".join(capfdbinary.readouterr())


def test_a_note_that_many_regions_share_is_given_once(tmp_path, capsys):
    lines = Lines(CPU | {"late": True}).sample(10, (9, 9))
    for name in "abcde":
        lines.region(name, 1, 2, (0, 0), (1, 1))
    report.main([str(lines.save(tmp_path / "run.jsonl"))])
    assert re.findall(".*interpolated", capsys.readouterr().out) == [
        "  a, b, c and 2 more (cpu): interpolated"
    ]


def test_a_result_has_no_timeline(tmp_path):
    (tmp_path / "stat.json").write_text(json.dumps(result([CPU | figure(1, 1)])))
    for options in (["--to", "1"], ["--format", "perfetto"]):
        assert "has only totals" in run("report", tmp_path / "stat.json", *options, status=2).stderr


def test_the_input_is_never_overwritten(tmp_path):
    path = bursts().save(tmp_path / "run.jsonl")
    (tmp_path / "link").symlink_to(path)
    for output in (path, tmp_path / "link"):
        assert "would overwrite the input" in run("report", path, "-o", output, status=2).stderr
    assert path.read_text() == bursts().text()


def test_a_failure_leaves_an_earlier_report_alone(tmp_path):
    (tmp_path / "report.csv").write_text("earlier")
    (tmp_path / "run.jsonl").write_text("not ours")
    run("report", tmp_path / "run.jsonl", "-o", tmp_path / "report.csv", status=125)
    assert (tmp_path / "report.csv").read_text() == "earlier"
    assert (
        "No space left"
        in run("report", bursts().save(tmp_path / "run.jsonl"), "-o", "/dev/full", status=125).stderr
    )


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's link")
def test_a_planted_link_is_not_followed(tmp_path):
    (tmp_path / "out").symlink_to(tmp_path / "victim")
    os.lchown(tmp_path / "out", 12345, 12345)
    done = run("report", bursts().save(tmp_path / "run.jsonl"), "-o", tmp_path / "out", status=125)
    assert "another user's link" in done.stderr and not (tmp_path / "victim").exists()


@pytest.mark.parametrize("terminal", [False, True])
def test_a_large_file_shows_progress_on_standard_error(tmp_path, monkeypatch, capsys, terminal):
    monkeypatch.setattr(progress, "LARGE_FILE_BYTES", 1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.chdir(tmp_path)
    report.main([bursts().save(tmp_path / "[run].jsonl").name, "--format", "json"])
    shown = capsys.readouterr()
    assert "reading [run].jsonl" in shown.err and ("100%" in shown.err) == terminal
    assert json.loads(shown.out)["sources"][0]["read_bytes"] == 4000


def test_the_page_marks_instances_that_overlap_as_upper_bounds(tmp_path):
    lines = Lines().region("token", 1, 6, (0, 0), (700, 0))
    lines.region("token", 4, 9, (300, 0), (700, 0), tid=71).sample(10, (1000, 0))
    run("report", lines.save(tmp_path / "run.jsonl"), "-o", tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text(encoding="utf-8")
    assert 'title="700 bytes, upper bound"' in page and 'title="700 bytes, measured"' not in page
