"""Runs that are given the same output file."""

import json

import pytest
from sim.simulator import device, play, player


def reads_in(folder):
    """The result in each file: the last line of a recording, or all that `stat` wrote."""
    documents = [json.loads(path.read_text().splitlines()[-1]) for path in folder.iterdir()]
    return sorted(document.get("result", document)["sources"][0]["read_bytes"] for document in documents)


def start(phone, verb, path, read):
    command = player("print ready", f"play read={read} cpu=0", "stdin")
    return phone.start(*verb.split(), "--source=cpu", "-o", path, "--", *command)


@pytest.mark.parametrize("earlier", [False, True], ids=["no file", "an empty file"])
def test_recordings_that_start_together_are_all_kept(tmp_path, earlier):
    if earlier:
        (tmp_path / "run").touch()
    phone, reads = device("pixel4"), [64_000, 128_000, 192_000]
    runs = [start(phone, "record", tmp_path / "run", read) for read in reads]
    assert [run.wait_for("ready").wait().status for run in runs] == [0, 0, 0]
    assert reads_in(tmp_path) == reads


def test_stat_does_not_empty_a_recording_that_is_being_written(tmp_path):
    phone = device("pixel4")
    recording = start(phone, "record", tmp_path / "run", 64_000).wait_for("ready")
    phone.run("stat", "--json", "--source=cpu", "-o", tmp_path / "run", "--", *play(read=128_000, cpu=0))
    recording.wait()
    assert json.loads((tmp_path / "run").read_text())["sources"][0]["read_bytes"] == 128_000
    assert json.loads((tmp_path / "run.1").read_text().splitlines()[-1])["type"] == "end"


def test_a_later_result_replaces_the_whole_of_one_that_was_written_meanwhile(tmp_path):
    phone = device("pixel4")
    later = start(phone, "stat --json", tmp_path / "run", 64_000).wait_for("ready")
    phone.run("stat", "--json", "--per-core", "-o", tmp_path / "run", "--", *play(read=128_000, cpu=0))
    later.wait()
    assert json.loads((tmp_path / "run").read_text())["sources"][0]["read_bytes"] == 64_000
