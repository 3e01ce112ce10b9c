"""The record verb and its file."""

import random
import resource
import signal
from collections import Counter
from itertools import pairwise

import pytest
import support
from sim.marking import marked, whole_lines
from sim.simulator import device, play, player
from sim.simulator.runs import wait_until


def of_type(lines, kind):
    return [line for line in lines if line["type"] == kind]


def totals(lines, name):
    (index,) = [line["id"] for line in of_type(lines, "source") if line["name"] == name]
    return [(line["t"], *line["v"][index]) for line in of_type(lines, "sample") if line["v"][index]]


@pytest.mark.parametrize("seed", range(4))
def test_intervals_and_regions_add_up_whatever_the_bursts_and_migrations(tmp_path, seed):
    chance, steps = random.Random(seed), []
    for _ in range(40):
        amounts = f"{640 * chance.randrange(1 << chance.randrange(26))} {640 * chance.randrange(1000)}"
        burst = chance.choice([f"play {amounts} {chance.randrange(8)}", f"gpu {amounts}"])
        steps += ["mark step"] * chance.randrange(2) + [burst, f"sleep {chance.random()}"]
    command = marked("mark step", *steps, "end step")
    out = tmp_path / "run.jsonl"
    result = device("pixel6", echild_every=7).run("record", "--interval", "1", "-o", out, "--", *command)
    lines = whole_lines(out.read_text())
    for name, engine in [("cpu", "cpu"), ("mali", "gpu")]:
        played, timeline = result.played.where(engine=engine).read, totals(lines, name)
        assert all(b[0] > a[0] and b[1] >= a[1] for a, b in pairwise(timeline))
        assert timeline[-1][:2] == (lines[-1]["t"], played)
        index = [row["name"] for row in lines[-1]["result"]["sources"]].index(name)
        assert lines[-1]["result"]["sources"][index]["read_bytes"] == played
        assert sum(line["bytes"][index][0] for line in of_type(lines, "region")) == played


def test_the_file_holds_only_records_and_the_program_keeps_its_streams(tmp_path):
    command = player("repeat 3", "print out", "warn err", "play read=6400", "sleep 60", "end")
    flags = ["--source", "cpu", "--interval", "100", "-o", tmp_path / "run"]
    result = device("pixel4").run("record", *flags, "--", *command)
    lines = whole_lines((tmp_path / "run").read_text())
    assert (result.stdout, result.stderr) == (3 * "out\n", 3 * "err\n")
    assert (lines[0]["type"], lines[-1]["type"]) == ("header", "end")


def test_on_standard_output_the_commands_own_output_moves_aside():
    result = device("pixel4").run("record", "--source", "cpu", "-o", "-", "--", *player("print hello"))
    assert (whole_lines(result.stdout)[-1]["type"], result.stderr) == ("end", "hello\n")


def test_a_part_that_a_source_cannot_tell_is_null_everywhere():
    result = device("old-phone").run(
        "record", "-o", "-", "--", *marked("begin a", "play 6400 0", "end a", "begin b")
    )
    lines = whole_lines(result.stdout)
    assert totals(lines, "cpu")[-1][1:3] == (None, None)
    assert of_type(lines, "region")[0]["bytes"][0][:2] == [None, None]
    assert of_type(lines, "unfinished")[0]["name"] == "b"


def test_earlier_recordings_are_kept(tmp_path):
    (tmp_path / "run").write_text("second")
    (tmp_path / "run.1").write_text("first")
    phone = device("pixel4")
    assert phone.run("record", "-o", "run", "--", "./missing", cwd=tmp_path).status == 127
    assert (tmp_path / "run").read_text() == "second"
    assert "is now run.2" in phone.run("record", "-o", "run", "--", *play(read=64), cwd=tmp_path).stderr
    assert [(tmp_path / name).read_text() for name in ("run.1", "run.2")] == ["first", "second"]


def test_a_killed_recording_has_its_samples_and_regions(tmp_path):
    out = tmp_path / "run"
    command = marked("begin a", "play 6400 0", "end a", "stdin")
    run = device("pixel4").start("record", "--interval", "300", "-o", out, "--", *command)
    wait_until(lambda: out.exists() and "[[6400," in out.read_text().partition('"sample"')[2])
    wait_until(lambda: '"region"' in out.read_text())
    run.signal(signal.SIGKILL)
    run.wait()
    lines = whole_lines(out.read_text())
    assert (totals(lines, "cpu")[-1][1], len(of_type(lines, "region")), of_type(lines, "end")) == (
        6400,
        1,
        [],
    )


def test_a_full_disk_leaves_whole_lines_and_lets_the_command_finish(tmp_path):
    command = player("sleep 200", "print finished")
    limits = {resource.RLIMIT_FSIZE: (2500, 2500)}
    flags = ["--source", "cpu", "--interval", "1", "-o", tmp_path / "run"]
    result = device("pixel4").run("record", *flags, "--", *command, limits=limits)
    assert (result.status, result.stdout) == (125, "finished\n")
    assert "File too large" in result.stderr
    assert whole_lines((tmp_path / "run").read_text())[0]["type"] == "header"


def test_the_end_of_input_ends_a_recording_whole():
    result = device("pixel4", root=True).run("record", "-a", "--stop-on-eof", "-o", "-")
    assert (result.status, whole_lines(result.stdout)[-1]["type"]) == (0, "end")


@pytest.mark.slow
def test_the_model_gives_no_zero_for_what_it_has_not_reported_yet():
    support.tool("valgrind")
    flags = ["--source", "model", "--interval", "20"]
    (only,) = totals(whole_lines(device("vm").run("record", *flags, "-o", "-", "--", "true").stdout), "model")
    *intervals, whole = whole_lines(device("vm").run("stat", *flags, "--json", "--", "true").stderr)
    assert {each["sources"][0]["read_bytes"] for each in intervals} == {None}
    assert min(only[1], whole["sources"][0]["read_bytes"]) > 0


def test_no_line_overtakes_the_samples_before_it(tmp_path):
    out = tmp_path / "run"
    command = marked("repeat 8", "mark a", "play 6400 0", "sleep 20", "done", "end a")
    device("pixel4").run("record", "--interval", "2", "-o", out, "--", *command)
    lines = whole_lines(out.read_text())
    places = [i for i, line in enumerate(lines) if line["type"] == "region"]
    assert of_type(lines[places[0] : places[-1]], "sample")


@pytest.mark.parametrize("kind", [{}, {"running_share": 0.5}], ids=["alone", "shared"])
def test_each_burst_is_in_the_timeline_when_it_happens(tmp_path, kind):
    out = tmp_path / "run"
    command = marked("play 64000 0 0", "sleep 99", "play 64000 0 5", "sleep 99", "play 64000 0 7", "sleep 99")
    device("pixel4", **kind).run("record", "--interval", "2", "-o", out, "--", *command)
    reads = [read for _, read, *_ in totals(whole_lines(out.read_text()), "cpu") if read]
    # A burst that lands between two reads of one sample is scaled only in the next.
    lasting = [read for read, samples in Counter(reads).items() if samples > 1]
    assert reads == sorted(reads) and lasting == [64000, 128000, 192000]


def test_samples_reach_the_file_only_with_their_doubts(tmp_path):
    out = tmp_path / "run"
    phone = device("pixel4", clusters={"little": {"stuck": True}})
    command = marked("play 64000 0 5", "sleep 50", "play 64000 0 0 100000000", "play 64000 0 5", "stdin")
    run = phone.start("record", "-o", out, "--", *command)
    wait_until(lambda: out.exists() and "[[128000," in out.read_text())
    assert of_type(whole_lines(out.read_text()), "quality")[-1]["quality"]["read"] == "lower_bound"
    run.wait()
