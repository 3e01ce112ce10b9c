"""`--frames` with each step made to fail. Tracing stops, and the figure is right, doubted or an error."""

import contextlib
import itertools
import json
import threading
from types import SimpleNamespace
from typing import NamedTuple

import memtraffic
import pytest
from memtraffic import MemtrafficError
from memtraffic.adb import command_line, verbs
from memtraffic.output import OutputFile
from memtraffic.traces import capture, session
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import TraceConfig
from python.fake_phone import PACKAGE, FakePhone
from python.made_up import GPU, MS, Lines
from python.made_up_trace import CLOCKS, Packets, presents

FRAMES, READ = 200, 5_000_000
OTHER = GPU | {"name": "dram", "engine": "system", "point": "dram"}  # so that the rest is asked of Perfetto


def text_of(frames):
    lines = Lines(OTHER, **CLOCKS, interval_ns=10 * MS)
    for frame in range(1, frames + 1):
        lines.sample(20 * frame, (frame * READ, 0))
    lines.end(20 * frames, (frames * READ, 0))
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines.lines).encode()


FILES = {
    "trial": text_of(1),
    "recording": text_of(FRAMES),
    "whole": Packets().markers(presents(range(0, 20 * FRAMES + 1, 20))).bytes(),
    "half": Packets().markers(presents(range(0, 10 * FRAMES, 20))).bytes(stop=None),
}


class Outcome(NamedTuple):
    kind: str
    message: str
    phone: FakePhone


@pytest.fixture
def measure(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "time", SimpleNamespace(sleep=lambda _: threading.Event().wait(0.005)))
    monkeypatch.setattr(capture, "_WAITS_FOR_THE_END", 20_000)
    numbers = itertools.count()

    def measured(name, **faults):
        phone = FakePhone.at(tmp_path / str(next(numbers)), FILES, **faults)
        output = phone.root / "output"
        words = [name, "--app", PACKAGE, "--frames", "-o", str(output), *["--json"] * (name == "stat")]
        message = None
        try:
            with contextlib.closing(OutputFile(output)) as file:
                assert verbs._run_verb(phone, command_line.parse(words), file) or output.exists()
        except (MemtrafficError, KeyboardInterrupt) as error:
            message = str(error)
        finally:
            phone.await_being_as_it_was()
        if not output.exists():
            return Outcome("error", message or "", phone)
        result = memtraffic.load_result(output) if name == "stat" else memtraffic.load(output).result()
        if not result.regions:
            assert "without frames" in message
            return Outcome("error", message, phone)
        frame = result.region("frame")
        assert frame.source("dram").per_instance.read.max == READ
        if frame.count == FRAMES:
            return Outcome("right", "", phone)
        warned = any("low" in one.doubts for one in result.warnings)
        assert warned or "low" in frame.source("dram").doubts.read
        return Outcome("doubted", "", phone)

    return measured


@pytest.mark.slow
@pytest.mark.parametrize(("name", "how"), [("stat", "fail"), ("record", "unplug"), ("stat", "interrupt")])
def test_each_step_may_fail(measure, name, how):
    kinds = []
    for step in itertools.count(1):
        kind, _, phone = measure(name, breaks={step: how})
        kinds.append(kind)
        if len(phone.steps) < step:
            break
    assert len(kinds) > 12 and kinds[-1] == "right" and "error" in kinds


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        ("old", "right", ""),
        ("refuses", "error", "did not start on FAKE (cannot connect)"),
        ("no_base64", "error", "did not start"),
        ("loses", "error", "cannot fetch the trace"),
        ("crashes", "doubted", ""),
        ("killed", "doubted", ""),
        ("unplugged", "error", "without frames"),
    ],
)
def test_a_program_on_the_phone_may_fail(measure, fault, kind, message):
    outcome = measure("record", fault=fault)
    assert outcome.kind == kind and message in outcome.message


def test_a_perfetto_that_will_not_end_is_killed(measure, monkeypatch):
    monkeypatch.setattr(capture, "_WAITS_FOR_THE_END", 3)
    assert measure("stat", fault="hangs").kind == "doubted"


def test_ctrl_c_while_tracing_begins_stops_it(measure, monkeypatch):
    class Interrupted(threading.Event):
        def wait(self, timeout):
            super().wait()
            raise KeyboardInterrupt

    monkeypatch.setattr(capture, "threading", SimpleNamespace(Event=Interrupted))
    kind, _, phone = measure("stat")
    assert kind == "error" and (phone.root / "perfetto.pid").exists()


def test_every_process_of_the_app_is_named_for_its_own_sections(measure):
    asked = TraceConfig.FromString((measure("stat").phone.root / "config").read_bytes())
    assert asked.data_sources[0].config.ftrace_config.atrace_apps == [PACKAGE, f"{PACKAGE}:render"]
