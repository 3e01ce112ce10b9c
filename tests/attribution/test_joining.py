"""Made-up recordings, in which the right answer is known exactly."""

import csv
import random
import re
import subprocess
import tracemalloc

import pytest
import support
from attribution.profiles import codes, export, report, row
from attribution.story import BUSES, CLOCK, CODE, LOAD_FROM_X1, Story
from memtraffic import cli
from memtraffic.attribution.ranges import Ranges
from memtraffic.errors import MemtrafficError

HOSTILE = '=cmd|</script><img src=x onerror="alert(1)">\x1b[2J;\n é'


def test_an_address_belongs_to_whoever_had_it_at_the_time(path):
    story = Story(path)
    story.object(10, 1, "old", 5000)
    story.add("object_free", 20, id=1)
    story.object(30, 2, "new", 5000)
    for t, address, count in ((5, 5000, 1), (15, 5099, 2), (25, 5000, 4), (35, 5000, 8), (35, 5100, 16)):
        story.touch(t, address, count)
    assert story.weights() == {"old": 2000, "new": 8000, "[unknown address]": 21000}


def test_objects_that_swap_places_are_followed_and_doubt_is_kept_apart(path):
    story = Story(path)
    story.object(1, 1, "a", 5000)
    story.object(1, 2, "b", 6000)
    story.add("move", 20, id=1, address=6000, since=10)
    story.add("move", 21, id=2, address=5000, since=10)
    story.add("gc", 50, t0=40)
    for t, address, count in ((5, 5000, 1), (15, 5000, 2), (25, 5000, 4), (25, 6000, 8), (45, 6000, 16)):
        story.touch(t, address, count)
    assert story.weights() == {
        "a": 9000,
        "b": 4000,
        "[objects being moved]": 2000,
        "[garbage collection]": 16000,
    }
    assert report(path, "site")["unplaced_share"] == pytest.approx(18 / 31)


def test_a_child_inherits_objects_and_then_goes_its_own_way(path):
    story = Story(path)
    story.object(1, 1, "shared", 5000)
    story.add("fork", 10, 8, parent=7)
    story.add("object_free", 20, id=1)
    story.add("exec", 40, 8)
    story.touch(30, 5000, 1)
    story.touch(30, 5000, 2, pid=8)
    story.touch(50, 5000, 4, pid=8)
    assert story.weights() == {"shared": 2000, "[unknown address]": 1000, "[no data address]": 4000}


@pytest.mark.slow
def test_forks_do_not_each_keep_the_parents_blocks(path):
    def peak(forks):
        story = Story(path, runtime="native")
        for n in range(3000):
            story.add("alloc", 1, address=4096 + 100 * n, size=100, weight=100, ips=[])
        for child in range(100, 100 + forks):
            story.add("fork", 10, child, parent=7)
            story.add("free", 20, child, address=4096)
            story.touch(30, 4200, pid=child)
        tracemalloc.start()
        assert story.weights() == {"[unknown]": 1000 * forks}
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(300) < 4 * peak(1)


def test_when_memory_ends_it_says_so(path, monkeypatch, capsys):
    monkeypatch.setattr("memtraffic.attribution.replay.Replay.run", lambda *_: bytearray(2**62))
    monkeypatch.setattr("sys.argv", ["memtraffic", "report", str(Story(path).save()), "--by", "site"])
    monkeypatch.setattr("gc.disable", lambda: None)
    assert cli.main() == 125 and "ran out of memory" in capsys.readouterr().err


@pytest.mark.parametrize(("pid", "recorder_at", "noted"), [(7, None, False), (8, 50, False), (8, None, True)])
def test_only_a_program_that_never_had_a_recorder_is_said_to_lack_one(path, pid, recorder_at, noted):
    story = Story(path, runtime="native")
    story.add("code", 0, 8, address=CODE, size=64, name="work", bytes=LOAD_FROM_X1 * 16, positions=[])
    story.add("map", 1, pid, address=4096, size=4096, offset=0, path="[vdso]", executable=True)
    story.touch(5, 5000, pid=pid)
    if recorder_at:
        story.add("agent", recorder_at, pid, runtime="native")
    assert ("no_recorder" in codes(report(story.save(), "site")["notes"])) == noted


def test_a_tagged_block_inside_a_mapping_wins_until_it_is_freed(path):
    story, tag = Story(path, runtime="native"), 0xB4 << 56
    story.add("mmap", 1, address=4096, size=8192, ips=[])
    story.add("alloc", 2, address=tag + 5000, size=100, weight=100, ips=[CODE + 4])
    story.add("free", 10, address=tag + 5000)
    story.add("munmap", 20, address=4096, size=4096)
    for t, address, count in ((5, tag + 5000, 1), (15, 5000, 2), (25, 5000, 4), (25, 9000, 8)):
        story.touch(t, address, count)
    assert {one["kind"]: one["samples"] for one in report(story.save(), "site")["rows"]} == {
        "heap": 1,
        "mmap": 10,
        "unplaced": 4,
    }


def counted(path, name="little"):
    """30 samples of 16 bytes a count, 30 of 32, and 20 lost, share 12,000,001 bytes."""
    story = Story(path, BUSES, read_bytes=12_000_001)
    story.object(1, 1, name, 5000)
    story.object(1, 2, "big", 10**7, size=10**7)
    story.touch(100, 5000, 30, cpu=0)
    story.touch(900, 10**7, 30, cpu=1)
    story.add("lost", 950, what="samples", count=20)
    return story


def test_counted_bytes_follow_bus_widths_and_lost_samples_keep_their_share(path):
    weights = counted(path).weights()
    assert weights == pytest.approx({"little": 3e6, "big": 6e6, "[lost samples]": 3e6}, abs=1)
    assert sum(weights.values()) == 12_000_001
    table = report(path, "site")
    assert table["lost_samples"] == 20 and "samples_lost" in codes(table["notes"])
    assert [(one["code"], one["site"]) for one in table["advice"]] == [("reread", "little")]


def test_a_span_shares_its_own_bytes_among_its_own_samples(path):
    assert counted(path).weights("--to", "500ns") == {"little": 6_000_000}


@pytest.mark.parametrize("events", [CLOCK, BUSES])
def test_without_both_a_count_and_samples_of_traffic_nothing_is_called_bytes(path, events):
    story = Story(path, events, read_bytes=10**9 if events is CLOCK else None)
    story.object(1, 1, "a", 5000)
    story.touch(5, 5000, 100)
    table = report(story.save(), "site")
    assert table["measure"]["unit"] != "bytes" and table["advice"] == []
    assert "0.0% could not be placed" in export(path, "text", "--by", "site").read_text()


def test_no_samples_and_an_unknown_loss_are_not_zero(path):
    story = Story(path, BUSES, read_bytes=1000)
    story.add("lost", 5, what="samples", count=None)
    table = report(story.save(), "site")
    assert (table["total"], table["unplaced_share"], table["lost_samples"]) == (None, None, None)
    assert "no_samples" in codes(table["notes"])
    assert "n/a could not be placed" in export(path, "text", "--by", "site").read_text()


def test_a_damaged_line_is_named(path):
    story = Story(path)
    story.add("free", 1, address="here")
    with pytest.raises(MemtrafficError, match=r"line \d+: .*address"):
        report(story.save(), "site")


def test_folded_stacks_add_up(path):
    folded = export(counted(path).save(), "folded", "--by", "access").read_text().splitlines()
    weights = dict(line.rsplit(" ", 1) for line in folded)
    assert sum(map(int, weights.values())) == 12_000_001
    assert int(weights["read_bytes;[object: big];work"]) == pytest.approx(6e6, abs=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("view", "kind", "total", "top"),
    [
        ("function", "read_bytes", 12_000_001, "work"),
        ("allocation", "allocated_bytes", 10_000_100, "[object: big]"),
    ],
)
@pytest.mark.timeout(900)  # Go compiles pprof at its first use
def test_the_real_pprof_reads_it(path, view, kind, total, top):
    profile = export(counted(path).save(), "pprof", "--by", view)
    command = [support.tool("go"), "tool", "pprof", "-top", "-unit=B", profile]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert f"Type: {kind}" in done.stdout and f"of {total}B total" in done.stdout
    assert done.stdout.split("cum%\n")[1].splitlines()[0].endswith(top)


def test_names_stay_text_in_every_format(path):
    counted(path, HOSTILE).save()
    assert row(report(path, "site"), "onerror")["site"] == HOSTILE
    texts = {
        form: export(path, form, "--by", "site").read_text() for form in ("text", "csv", "folded", "html")
    }
    assert not any("\x1b[2J" in text for text in texts.values())
    assert "<img src=x" not in texts["html"] and 'class="flames"' in texts["html"]
    assert all(re.fullmatch(r"[^;]+;[^;]+ \d+", line) for line in texts["folded"].splitlines())
    assert sorted(one["site"][0] for one in csv.DictReader(texts["csv"].splitlines())) == ["'", "[", "b"]


def test_ranges_and_their_copies_agree_with_plain_lists(monkeypatch):
    monkeypatch.setattr("memtraffic.attribution.ranges._LONGEST_RUN", 2)
    chance, ranges, plain = random.Random(2), Ranges(), [None] * 60
    for step in range(2000):
        start, end = sorted(chance.choices(range(61), k=2))
        owner = chance.choice([None, step + 1])
        copy, before = ranges.copy(), plain[:]
        ranges.put(start, end, owner)
        assert [copy.at(address) for address in range(60)] == before
        plain[start:end] = [owner] * (end - start)
        assert [ranges.at(address) for address in range(60)] == plain
