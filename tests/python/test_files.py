"""Reading recordings and results: as they are saved, cut short, damaged or not ours."""

import gzip
import io
import json
import lzma

import memtraffic
import pandas as pd
import pytest
from memtraffic.files import lines_of, load_any, read_lines
from python.made_up import CPU, GPU, MS, SAMPLES, START, Lines, bursts, figure, result

SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "blank lines": lambda text: ("\n \n" + text.replace("\n", "\r\r\n") + "\n").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip in pieces": lambda text: gzip.compress(text[:99].encode()) + gzip.compress(text[99:].encode()),
    "no last newline": lambda text: text.rstrip().encode(),
}


def result_of(path):
    loaded = load_any(path)
    return loaded.result() if isinstance(loaded, memtraffic.Recording) else loaded


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_that_went_through_windows_reads_the_same(tmp_path, save):
    path = tmp_path / "run"
    path.write_bytes(save(bursts("jeton é").text()))
    assert result_of(path).region("jeton é").source("cpu").total_bytes == 4400
    for indent in (None, 2):
        path.write_bytes(save(json.dumps(result([CPU | figure(7, 5)]), indent=indent) + "\n"))
        assert result_of(path).source("cpu").total_bytes == 12


def test_a_recording_cut_at_any_byte_keeps_its_whole_lines(tmp_path):
    whole = bursts("é日本").text().encode()
    path = tmp_path / "run.jsonl"
    for length in range(whole.index(b'{"type": "sample"'), len(whole)):
        path.write_bytes(whole[:length])
        samples = whole[:length].count(b"]]}") - whole[:length].count(b'"bytes"')
        samples += b'"bytes"' in whole[:length].split(b"\n")[-1] and not whole[:length].endswith(b"]]}")
        expected = [None, 1000, 1000, 1000, 4000][samples]
        assert memtraffic.load(path).result().source("cpu").read_bytes == expected


def test_a_packed_recording_that_was_cut_keeps_its_whole_lines(tmp_path):
    stream = io.BytesIO()
    with gzip.GzipFile(fileobj=stream, mode="wb") as packer:
        packer.write(bursts().text().encode() + b'{"type": "sam')
        packer.flush()
        (tmp_path / "run.gz").write_bytes(stream.getvalue())
    recording = memtraffic.load(tmp_path / "run.gz")
    assert recording.cut_short and recording.result().source("cpu").read_bytes == 4000
    assert len(list(lines_of(tmp_path / "run.gz"))) == len(bursts().lines)


def test_counts_beyond_a_double_stay_exact(tmp_path):
    path = Lines().sample(10, (2**53 + 1, 2**63)).save(tmp_path / "run.jsonl")
    assert memtraffic.load(path).result().source("cpu").total_bytes == 2**63 + 2**53 + 1


def test_the_last_line_of_stat_with_intervals_is_the_result(tmp_path):
    lines = [result([CPU | figure(1, 1)], interval=True), result([CPU | figure(9, 9)])]
    path = tmp_path / "stat.json"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert memtraffic.load_result(path).source("cpu").read_bytes == 9


def test_unknown_lines_and_keys_are_skipped_and_reachable(tmp_path):
    path = bursts(later_key=1).add("stack", frames=[1]).save(tmp_path / "run.jsonl")
    assert memtraffic.load(path).other_types == {"stack"}
    assert list(lines_of(path))[-1] == {"type": "stack", "frames": [1]}


def test_reading_a_stream_leaves_it_open():
    stream = io.BufferedReader(io.BytesIO(bursts().text().encode()))
    assert [line["type"] for line in read_lines(stream, "the phone")][:2] == ["header", "source"]
    assert not stream.closed


GOOD = json.dumps(result([CPU | figure(7, 5)]))
STORED = json.loads((SAMPLES / "result-1.json").read_text())
REFUSED = {
    "is empty": "\n",
    "is neither a recording": '{"traceEvents": []}',
    "neither a recording": "kind,region,name\n",
    "packed with something other than gzip": lzma.compress(b"{}"),
    "damaged gzip file": gzip.compress(bursts().text().encode())[:-8] + bytes(8),
    "one value for each event": bursts().add("sample", t=START + 50 * MS, v=[None], e=[1]).text(),
    "names a source that was not": bursts().add("incident", source=1, code="x", t0=1, t1=2).text(),
    "version 2 of its format": bursts(version=2).text(),
    "version 3 of its format": json.dumps(result([], version=3)),
    "damaged first line: JSON is malformed": bursts(pid=float("nan")).text(),
    "1.0 is not a whole number": bursts(version=1.0).text(),
    "line 4: this is not a JSON object": bursts().text().replace('{"type": "sample"', "{", 1),
    "line 10: a second recording": bursts().text() * 2,
    "time of cpu runs backwards": bursts().sample(5, (4000, 400)).text(),
    "a running total of cpu falls": bursts().sample(50, (10, 400)).text(),
    "line 10: Expected `int.*got `float`": bursts().sample(50, (4000.5, 400)).text(),
    "line 10: the sample does not have one entry": bursts().sample(50).text(),
    "line 10: the region ends before": bursts().region("x", 2, 1, None, None).text(),
    "line 10: .*missing required field `t`": bursts().add("sample").text(),
    r"got `str` .*sources\[0\].read_bytes": GOOD.replace(": 7", ': "7"'),
    ">= 0 .*write_bytes": GOOD.replace(": 5", ": -5"),
    "not one whole result": GOOD[:-9],
    "trailing characters": f"{GOOD}\n{GOOD}",
    "out of range|got `float`": bursts().sample(50, (2**64, 400)).text(),
    "does not have one figure for each source": json.dumps(STORED | {"sources": []}),
    "has only intervals": json.dumps(result([], interval=True)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_file_is_refused_by_name(tmp_path, message):
    content = REFUSED[message]
    path = tmp_path / "theirs.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(memtraffic.MemtrafficError, match=f"theirs.json.*{message}"):
        load_any(path)


def test_rows_add_up_to_the_total_across_failed_and_unknown_readings(tmp_path):
    lines = Lines(CPU, GPU).sample(10, (None, None), (5, None)).sample(20, (700, 70), None)
    lines.sample(30, (800, 80), (50, None)).sample(30, (900, 90), None)
    table = pd.DataFrame(memtraffic.load(lines.save(tmp_path / "run.jsonl")).rows())
    cpu, gpu = table[table.source == "cpu"], table[table.source == "mali"]
    assert (list(cpu.total_bytes), list(cpu.duration_ns)) == ([770, 220], [20 * MS, 10 * MS])
    assert list(gpu.read_bytes) == [5, 45]
    assert gpu.write_bytes.isna().all() and set(gpu.write_quality) == {"unavailable"}


def test_instances_are_objects_and_rows(tmp_path):
    recording = memtraffic.load(bursts().save(tmp_path / "run.jsonl"))
    _, second = recording.instances("token")
    assert (second.start_ns, second.bytes) == (START + 31 * MS, {"cpu": (3000, 300, 3300)})
    table = pd.DataFrame(recording.region_rows())
    assert (list(table.total_bytes), list(table.start_ns)) == ([1100, 3300], [MS, 31 * MS])


@pytest.mark.parametrize(
    ("start", "endless", "message"),
    [
        ("", "x", "is neither a recording"),
        ('{"traceEvents": [', "{},", "a result is under 1,000 characters"),
        ("{\n", '"key": 1,\n', "a result is under 1,000 characters"),
        (bursts().text(), "x", "line 10: it is longer than 1,000 characters"),
    ],
)
def test_a_file_past_the_limit_is_refused_before_its_end(tmp_path, monkeypatch, start, endless, message):
    monkeypatch.setattr(memtraffic.files, "MAX_LINE_LENGTH", 1000)
    (tmp_path / "big").write_bytes((start + endless * 10**7).encode() + b"\xff ")
    with pytest.raises(memtraffic.MemtrafficError, match=message):
        load_any(tmp_path / "big")
