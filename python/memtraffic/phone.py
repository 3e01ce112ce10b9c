"""Watching a phone's memory traffic from a benchmark harness, while the harness does its own work."""

import contextlib
import io
import json
import os
import statistics
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from memtraffic import additions, files, output
from memtraffic.adb import AdbError, Device
from memtraffic.adb.remote_run import STOP_FLAG, RemoteRun
from memtraffic.errors import MemtrafficError, UsageError
from memtraffic.output import OutputFile
from memtraffic.recording import Interval, Recording
from memtraffic.result import DIRECTIONS, Direction, Figure, Note, Quality, Result, Unavailable

_SECOND = 10**9


@dataclass(frozen=True)
class Status:
    serial: str
    connected: bool
    running: bool
    sources: list[str]
    """Of the current run, or else of the last one."""
    unavailable: list[Unavailable]


@dataclass(frozen=True)
class Traffic:
    """One direction over a time range. Rates are bytes a second, and None is unknown.

    `mean` is `bytes` over the range's length. `median` and `max` are over the samples that overlap it.
    """

    bytes: int | None
    mean: float | None
    median: float | None
    max: float | None
    quality: Quality


@dataclass(frozen=True)
class Statistics:
    duration_ns: int
    read: Traffic
    write: Traffic
    total: Traffic
    notes: list[Note]


def _traffic(direction: Direction, figure: Figure, duration_ns: int, samples: list[Interval]) -> Traffic:
    moved = figure.of(direction)
    amounts = [(getattr(s, f"{direction}_bytes"), s.end_ns - s.start_ns) for s in samples]
    rates = [amount * _SECOND / span for amount, span in amounts if amount is not None and span]
    if moved is None or not rates:
        return Traffic(moved, None, None, None, figure.quality.of(direction))
    mean = moved * _SECOND / duration_ns
    return Traffic(moved, mean, statistics.median(rates), max(rates), figure.quality.of(direction))


class _Run:
    """One `memtraffic record` on the phone, read into memory as it arrives."""

    def __init__(self, device: Device, options: list[str], save: str | None) -> None:
        words = [device.install(), "record", "-o", "-", STOP_FLAG, *options]
        self.changed = threading.Condition()
        self.recording: Recording | None = None
        self.ended = False
        self.judged: Result | None = None
        self._saved = OutputFile(save) if save else None
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115  closed by finish()
        self._remote = RemoteRun(device, words, self._consume, self._messages)

    def _consume(self, stream: io.BufferedReader) -> None:
        try:
            for line in files.read_lines(stream, "the phone's output"):
                with self.changed:
                    if self.recording is None:
                        self.recording = Recording(line)
                        if self._saved:
                            self._saved.publish(keep_earlier=True)
                    else:
                        self.recording.add(line)
                    self.changed.notify_all()
                if self._saved:
                    self._saved.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")
        finally:
            with self.changed:
                self.ended = True
                self.changed.notify_all()

    def await_sample(self, after_ns: int) -> None:
        def arrived() -> bool:
            return self.recording is not None and self.recording.end_ns > max(
                after_ns, self.recording.start_ns
            )

        with self.changed:
            while not self.changed.wait_for(lambda: self.ended or arrived(), timeout=1):
                if self.recording and not self.recording.sources:
                    return  # a run with no source has no samples

    def finish(self) -> None:
        """Stops the run, and raises whatever kept it from ending whole."""
        if self._messages.closed:
            return
        with self._messages:
            self._remote.stop()
            try:
                status = self._remote.wait()
            finally:
                if self._saved:
                    self._saved.close()
            if self.recording is None or self.recording.cut_short:
                self._messages.seek(0)
                said = self._messages.read().decode(errors="replace").strip().removeprefix("memtraffic: ")
                raise AdbError(said or f"memtraffic on the phone ended with status {status}")


class _TracedRun(_Run):
    """One with frames, which it has once it is finished."""

    def __init__(self, device: Device, options: list[str], save: str | None) -> None:
        from memtraffic.traces.session import Session

        self._session: Session | None = Session(device, options)
        try:
            super().__init__(device, self._session.options, save)
        except BaseException:
            self._session.close()
            raise

    def finish(self) -> None:
        session, self._session = self._session, None
        if session is None:
            return
        with contextlib.closing(session):
            super().finish()
            assert self.recording
            self.judged = session.finish(self.recording)
        if self._saved and self._saved.path.is_file():
            self.recording.path = self._saved.path
            output.write(self._saved.path, additions.file_lines(self.recording, self.judged))


class Phone:
    """Times are nanoseconds on the phone's CLOCK_BOOTTIME, as now() gives them."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._run: _Run | None = None
        self._cleared_ns = 0

    @classmethod
    def connect(cls, serial: str | None = None, *, root: bool = False) -> "Phone":
        return cls(Device.connect(serial, root=root))

    def __enter__(self) -> "Phone":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.stop()

    def status(self) -> Status:
        recording = self._run.recording if self._run else None
        return Status(
            serial=self.device.serial,
            connected=self.device.is_connected(),
            running=self._running,
            sources=[source.name for source in recording.sources] if recording else [],
            unavailable=recording.header.unavailable if recording else [],
        )

    def now(self) -> int:
        """The phone's time, to the 10 ms of /proc/uptime, taken during one round trip over adb."""
        return int(Decimal(self.device.run(["cat", "/proc/uptime"]).split()[0]) * _SECOND)

    def start(
        self,
        interval: float | None = None,
        *,
        app: str | None = None,
        pid: int | None = None,
        frames: bool = False,
        sources: Sequence[str] = (),
        options: Sequence[str] = (),
        save: str | os.PathLike[str] | None = None,
    ) -> None:
        """Starts sampling every `interval` seconds, and returns once the first sample is here.

        With neither `app` nor `pid` it watches the whole system. `options` are further words for `record`.
        `save` also writes the recording to a file. The samples of an earlier run are dropped.
        With `frames`, result() has the app's frames after stop(), and the interval is 2 ms and not 100.
        """
        if self._running:
            raise UsageError("the phone is being sampled already; call stop() first")
        if app is not None and pid is not None:
            raise UsageError("give app or pid, not both")
        self.stop()
        target = ["--app", app] if app is not None else ["-p", str(pid)] if pid is not None else ["-a"]
        if interval is None:
            interval = 0.002 if frames else 0.1
        words = [*target, "--interval", f"{interval}s", *options]
        if sources:
            words += ["--source", sources if isinstance(sources, str) else ",".join(sources)]
        self._cleared_ns = 0
        self._run = (_TracedRun if frames else _Run)(self.device, words, os.fspath(save) if save else None)
        self._run.await_sample(0)
        if self._run.ended:
            self.stop()

    def stop(self) -> None:
        """Ends the run. Its samples stay, even if this raises because the phone was lost."""
        if self._run:
            self._run.finish()

    def result(self, start_ns: int | None = None, end_ns: int | None = None) -> Result:
        """What `stat` would give for the run or a part of it, with its regions."""
        if self._run is None or (recording := self._run.recording) is None:
            raise UsageError("there are no samples; call start() first")
        start_ns = max(start_ns or 0, self._cleared_ns) or None
        if self._run.judged and (start_ns, end_ns) == (None, None):
            return self._run.judged
        with self._run.changed:
            return recording.result(start_ns, end_ns)

    def clear(self) -> None:
        """Leaves out all samples so far from later answers. A run that is going on goes on."""
        if self._running:
            self._cleared_ns = self.now()
        else:
            self.stop()
            self._run = None

    def samples(self, source: str, start_ns: int | None = None, end_ns: int | None = None) -> list[Interval]:
        """The intervals of a source, such as "cpu" or "mali", that overlap the range."""
        if self._run is None:
            return []
        recording, start_ns, end_ns = self._range(source, start_ns, end_ns)
        with self._run.changed:
            intervals = recording.source(source).intervals()
            return [each for each in intervals if each.end_ns > start_ns and each.start_ns < end_ns]

    def statistics(self, source: str, start_ns: int | None = None, end_ns: int | None = None) -> Statistics:
        """By default over all that has arrived. A sample that an end of the range cuts is shared out."""
        recording, start_ns, end_ns = self._range(source, start_ns, end_ns)
        if start_ns >= end_ns:
            raise UsageError("no samples fall in that time range; its ends are values of now()")
        assert self._run
        with self._run.changed:
            result = recording.result(start_ns, end_ns)
        figure = next(each for each in result.sources if each.name == source)
        samples = self.samples(source, start_ns, end_ns)
        read, write, total = (_traffic(each, figure, result.duration_ns, samples) for each in DIRECTIONS)
        return Statistics(result.duration_ns, read, write, total, [*figure.notes])

    @property
    def _running(self) -> bool:
        return self._run is not None and not self._run.ended

    def _range(self, source: str, start_ns: int | None, end_ns: int | None) -> tuple[Recording, int, int]:
        """The range, cut to what was recorded, once the samples up to its end have arrived."""
        if self._run is None or (recording := self._run.recording) is None:
            raise UsageError("there are no samples; call start() first")
        names = [each.name for each in recording.sources]
        if source not in names:
            reasons = [each.reason for each in recording.header.unavailable if each.name == source]
            reason = reasons[0] if reasons else f"the sources are {', '.join(names)}"
            raise MemtrafficError(f"'{source}' was not sampled: {reason}")
        if self._running and end_ns is not None and end_ns > recording.end_ns:
            self._run.await_sample(min(end_ns, self.now()))
        else:
            self._run.await_sample(self._cleared_ns)
        start_ns = max(start_ns or 0, self._cleared_ns, recording.start_ns)
        return recording, start_ns, recording.end_ns if end_ns is None else min(end_ns, recording.end_ns)
