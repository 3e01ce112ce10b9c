"""Doubts in the files of the first release, which state none, and the stored samples of that release."""

import json
import re

import memtraffic
import pytest
import support
from memtraffic import diff, notes, report
from memtraffic.result import Result
from python.made_up import CPU, SAMPLES, figure, result


def test_the_migration_and_the_biases_agree_with_the_table_of_codes():
    table = support.note_codes()
    migrated = {code: set(doubts) for code, doubts in notes.DOUBTS_OF_CODE.items()}
    assert migrated == {code: table[code] for code in migrated}
    assert all(
        {*table[code], *notes.INSTANCE_DOUBTS_OF_CODE.get(code, ())} & {"low", "high"}
        for code in notes.BIASES
    )
    rows = re.findall(
        r"^ON_INSTANCES\((\w+), (.*)\)$", (support.ROOT / "src/sources/notes.def").read_text(), re.M
    )
    assert {
        name.lower(): tuple(sorted(doubts.lower().split(" | "))) for name, doubts in rows
    } == notes.INSTANCE_DOUBTS_OF_CODE


@pytest.mark.parametrize(
    ("read", "write", "codes", "doubts"),
    [
        ("measured", "upper_bound", "clean_evictions", ([], ["high"])),
        ("lower_bound", "lower_bound", "clean_evictions user_mode_only", (["low"], ["high", "low"])),
        ("estimated", "estimated", "multiplexed cpu_offline", (["low", "estimated"],) * 2),
        ("estimated", "estimated", "multiplexed", (["estimated"],) * 2),
        ("measured", "measured", "region_too_short", ([], [])),
        ("measured", "unavailable", "reads_only", ([], ["unknown"])),
        ("modelled", "modelled", "modelled markers_lost", (["low", "modelled"],) * 2),
    ],
)
def test_a_quality_and_its_notes_give_the_doubts(read, write, codes, doubts):
    source = CPU | figure(
        1, None if write == "unavailable" else 1, {"read": read, "write": write, "total": write}
    )
    source["notes"] = [{"code": code, "text": ""} for code in codes.split()]
    found = Result.from_json(result([source])).source("cpu").doubts
    assert (list(found.read), list(found.write)) == doubts


def test_stated_doubts_are_taken_as_they_are():
    stated = {"read": ["high", "estimated"], "write": ["estimated"], "total": ["high", "estimated"]}
    source = CPU | figure(1, 1, dict.fromkeys(stated, "estimated")) | {"doubts": stated}
    source["notes"] = [{"code": "cpu_offline", "text": ""}]
    assert Result.from_json(result([source])).source("cpu").doubts.read == ("high", "estimated")


def saved_result(path):
    text = path.read_text()
    return json.loads(text.splitlines()[-1])["result"] if path.suffix == ".jsonl" else json.loads(text)


@pytest.mark.parametrize("path", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_a_stored_sample_opens_whole(path, tmp_path, capsys):
    for form in ("text", "csv", "html", "json"):
        assert report.main([str(path), "-o", str(tmp_path / "out"), "--format", form]) == 0
    assert json.loads((tmp_path / "out").read_text()) == saved_result(path)
    assert diff.main([str(path), str(path), "--threshold", "token:cpu.read=0%"]) == 0


def test_the_first_releases_repeats_and_events_keep_their_figures():
    repeated = memtraffic.load_result(SAMPLES / "result-1-repeat.json")
    assert (repeated.runs, repeated.source("cpu").repeat.read.values) == (3, [10_000_000] * 3)
    token = repeated.region("token").source("cpu")
    assert (token.per_instance.read.mean, token.per_instance.total.max) == (3_000_000, 2 * 6_000_000)
    assert (token.per_instance.read.p95, token.doubts.write) == (None, ("high",))
    events = memtraffic.load_result(SAMPLES / "result-1-events.json").events
    assert sum(event.count for event in events if event.name == "r60") == 10_000_000 // 16
