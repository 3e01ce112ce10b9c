"""The Perfetto export, as Perfetto's trace processor reads it."""

from itertools import pairwise

import pytest
from memtraffic.report.perfetto import PACKETS_AT_ONCE
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace
from python.made_up import MS, START, Lines, bursts, run
from python.trace_processor import query

pytestmark = pytest.mark.slow


def system_trace():
    """A clock snapshot, and a scheduler slice of the thread that has our regions."""
    trace = Trace()
    clocks = [{"clock_id": 6, "timestamp": START}, {"clock_id": 3, "timestamp": 1000}]
    trace.packet.add(clock_snapshot={"clocks": clocks}, trusted_packet_sequence_id=1)
    events = trace.packet.add(trusted_packet_sequence_id=1, ftrace_events={"cpu": 0}).ftrace_events.event
    events.add(
        timestamp=START + MS, pid=0, sched_switch={"prev_pid": 0, "next_pid": 70, "next_comm": "bench"}
    )
    events.add(timestamp=START + 9 * MS, pid=70, sched_switch={"prev_pid": 70, "prev_comm": "bench"})
    return trace.SerializeToString()


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("perfetto")
    lines = bursts().region("outer", 1, 39, (0, 0), (2**53 + 1, 0)).region("crossing", 5, 35, None, None)
    lines.region("token", 9, 31, (1000, 100), (0, 0)).add("unfinished", name="open", pid=70, tid=71, t0=START)
    run("report", lines.save(folder / "run.jsonl"), "-o", folder / "run.pftrace")
    return query(
        system_trace() + (folder / "run.pftrace").read_bytes(),
        faults="select name from stats where severity != 'info' and value > 0",
        counters="select name, ts, value from counter join counter_track t on t.id = track_id order by ts",
        slices=f"""select name, (ts - {START}) / {MS}, iif(dur < 0, dur, dur / {MS}), depth,
                   extract_arg(arg_set_id, 'debug.cpu_read_bytes') from slice order by ts, dur""",
        aligned="""select s.name from slice s join thread_track t on t.id = s.track_id
                   join sched using (utid, ts, dur)""",
    )


def test_it_joins_a_system_trace_on_the_same_thread_and_clock(tables):
    assert tables["faults"] == []
    assert tables["aligned"] == [("token",)]


@pytest.mark.parametrize(("direction", "total"), [("read", 4000), ("write", 400)])
def test_the_area_under_a_track_is_the_total_and_idle_time_is_zero(tables, direction, total):
    points = [(ts, value) for name, ts, value in tables["counters"] if name == f"cpu {direction} (B/s)"]
    assert sum(rate * (end - start) / 1e9 for (start, rate), (end, _) in pairwise(points)) == pytest.approx(
        total
    )
    assert points[1:] == [(START + 10 * MS, 0), (START + 30 * MS, total * 75), (START + 40 * MS, 0)]


def test_regions_are_slices_with_their_exact_bytes(tables):
    assert set(tables["slices"]) == {
        ("read measured, write measured, total measured", 0, 40, 0, None),
        ("open", 0, -1, 0, None),
        ("outer", 1, 38, 0, 2**53 + 1),
        ("token", 1, 8, 1, 1000),
        ("token", 9, 22, 1, 0),
        ("token", 31, 8, 1, 3000),
        ("crossing", 5, 30, 0, "n/a"),
    }


def test_a_long_recording_keeps_every_byte(tmp_path):
    lines, read = Lines(), 0
    for tick in range(1, 2 * PACKETS_AT_ONCE + 2):
        moved = tick % 5 and 3 ** (tick % 23)
        lines.region("frame", tick - 1, tick, (read, 0), (moved, 0)).sample(tick, (read + moved, 0))
        read += moved
    run("report", lines.save(tmp_path / "run.jsonl"), "-o", tmp_path / "run.pftrace")
    tables = query(
        (tmp_path / "run.pftrace").read_bytes(),
        points="""select ts, value from counter join counter_track t on t.id = track_id
                  where name = 'cpu read (B/s)' order by ts""",
        frames="""select count(*), max(depth), sum(extract_arg(arg_set_id, 'debug.cpu_read_bytes'))
                  from slice where name = 'frame' """,
    )
    assert (
        sum(round(rate * (end - start) / 1e9) for (start, rate), (end, _) in pairwise(tables["points"]))
        == read
    )
    assert tables["frames"] == [(tick, 0, read)]


def test_raw_events_and_incidents_have_tracks_and_an_instance_its_own_quality(tmp_path):
    lines = Lines(instance_notes=True).noted(cpu_offline=True)
    lines.add("event", id=0, name="r19", source="cpu", cpus=[0, 1], kind="total")
    lines.add("event", id=1, name="busy", source="mali", unit="%", kind="gauge")
    for ms, values in ((10, [70, 5.5]), (20, [None, None]), (30, [100, 80])):
        lines.add("sample", t=START + ms * MS, v=[[0, 0, 0]], e=values)
    lines.incident("cpu_offline", 10, 20).incident("cpu_offline", 15, 25).region(
        "token", 1, 9, (0, 0), (0, 0)
    )
    run("report", lines.save(tmp_path / "run.jsonl"), "-o", tmp_path / "run.pftrace")
    tables = query(
        (tmp_path / "run.pftrace").read_bytes(),
        events=f"""select name, (ts - {START}) / {MS}, value from counter
                   join counter_track t on t.id = track_id where name like '% on %' order by name, ts""",
        offline=f"select min(ts - {START}) / {MS}, sum(dur) / {MS} from slice where name = 'cpu_offline'",
        token="select extract_arg(arg_set_id, 'debug.cpu_quality') from slice where name = 'token'",
    )
    assert tables["events"] == [
        *(("busy on mali (%)", *point) for point in [(0, 5.5), (20, 80)]),
        *(("r19 on cpu 0-1 (/s)", *point) for point in [(0, 7000), (10, 1500), (30, 0)]),
    ]
    assert tables["offline"] == [(10, 15)]
    assert tables["token"] == [("read measured, write measured, total measured",)]
