"""One run with --frames: Perfetto traces beside `record`, and gives the rows that our sources cannot."""

import contextlib
import json
import re
import shlex
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import TraceConfig

from memtraffic import checks, specs
from memtraffic.adb import app
from memtraffic.adb.command_line import Options
from memtraffic.adb.device import Device
from memtraffic.adb.discovery import AdbError
from memtraffic.adb.remote_run import script_for
from memtraffic.errors import EXIT_USAGE, MemtrafficError, UsageError
from memtraffic.recording import Recording
from memtraffic.result import Result, Unavailable
from memtraffic.traces import capture, config, cpu_counters, gpu_counters, overlay
from memtraffic.traces.request import Request, parse_skips

DEFAULT_INTERVAL = "2ms"  # four samples to a frame at 120 Hz
TRACED_FLAG = "--traced"
_FIRST_SDK_WITH_COUNTER_GROUPS = 35  # Android 15
_PRODUCER_TRIES = 10
_SETTLE_SECONDS = 0.5  # for producers that Android starts on demand, and for their last samples

_TARGETS = ("--app", "-p", "--pid")
_EVENTS = ("-e", "--event", "--group")
_JUDGED_HERE = ("--frames", "--surface", "--expect", "--budget", "--require")
# The trial run has only the options that decide which sources work, and those whose syntax it checks for us.
_TRIED = [*_TARGETS, *_EVENTS, "--cpu", "--source", "--unlock", "--user-only", "--use-devfreq-counters"]
_TRIED += ["--duration", "-I", "--interval", "--skip", "--expect", "--budget"]


def _target(device: Device, options: Options) -> list[str]:
    """The GPU's counters need no access to the app, so one that run-as refuses is watched by its pids."""
    package = options.last("--app")
    if (
        package is None
        or options.has("-p", "--pid")
        or not re.fullmatch(r"[A-Za-z][\w.]*", package, re.ASCII)
    ):
        return options.only(*_TARGETS)
    processes = app.processes(device, package)
    if not processes:
        raise AdbError(
            f"the app {package} is not running; start it first, for example with 'adb shell monkey -p "
            f"{package} 1'. 'adb shell pm list packages' shows the names"
        )
    with contextlib.suppress(AdbError):  # an app of the system has no uid of its own
        processes = app.own_processes(device, package)
    run_as = shlex.join([*app.run_as(package, processes[0]), "true"])
    if device.shell(f'[ "$(id -u)" = 0 ] || {run_as}').returncode == 0:
        return ["--app", package]
    return ["-p", ",".join(str(process.pid) for process in processes)]


def _trial(device: Device, options: list[str], has_command: bool) -> tuple[Result, int]:
    """The result and the interval of a moment's recording, after which the options are known to be sound."""
    words = [device.install(), "record", TRACED_FLAG, "-o", "-", *options, "--duration", "1ms"]
    done = device.shell(script_for(words + ["--", "true"] * has_command))
    lines = done.stdout.splitlines()
    if lines and lines[-1].startswith('{"type":"end"'):
        with contextlib.suppress(ValueError):  # an old adb does not tell when it was cut off
            return Result.from_json(json.loads(lines[-1])["result"]), json.loads(lines[0])["interval_ns"]
    said = done.stderr.strip().removeprefix("memtraffic: ") or f"the run ended with status {done.returncode}"
    raise (UsageError if done.returncode == EXIT_USAGE else MemtrafficError)(said)


def _blame_the_app(recording: Recording) -> None:
    """The phone was given pids, and so knows only that they are another user's."""
    saved = recording.saved_result.unavailable if recording.saved_result else []
    for entry in [*recording.header.unavailable, *saved]:
        if entry.name == "cpu" and entry.reason.startswith("permission denied"):
            entry.reason = "the app is not debuggable, so only root may count its own CPU traffic"
            entry.fix = 'install a build with android:debuggable="true", or use --adb --root'


class Session:
    """Traces from when it is made. Run `record` with `options`, and then call finish() or close()."""

    def __init__(self, device: Device, words: Sequence[str], *, has_command: bool = False) -> None:
        given = Options(words)
        if given.has("-a", "--all-cpus", "-t", "--tid") or not (has_command or given.has(*_TARGETS)):
            raise UsageError("--frames needs to know whose frames: give --app PACKAGE, -p PID or a command")
        if not capture.has_program(device, "perfetto"):
            raise AdbError(f"{device.serial} has no perfetto, which --frames needs; it came with Android 9")
        self._device, self._given = device, given
        self._unavailable: list[Unavailable] = []
        interval = [] if given.has("-I", "--interval") else ["--interval", DEFAULT_INTERVAL]
        options = Options([*_target(device, given), *interval, *given.without(*_TARGETS)])
        trial, self._interval_ns = _trial(device, options.only(*_TRIED), has_command)
        self.options = [TRACED_FLAG, *options.without(*_JUDGED_HERE)]
        self._trial = trial
        self._request = Request(
            surface=given.last("--surface"), skips=parse_skips(given.values("--skip")), own=True
        )
        with contextlib.ExitStack() as self._cleanup:
            self.folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="memtraffic-")))
            self._start(children=not given.has(*_TARGETS))
            self._cleanup = self._cleanup.pop_all()

    def _sources_asked(self) -> list[str]:
        return re.findall(r"[^,\s]+", ",".join(self._given.values("--source")).lower())

    def _process_names(self) -> list[str]:
        """atrace matches whole names, so the package's would leave out a process such as PACKAGE:render."""
        if package := self._given.last("--app"):
            return [package, *(process.name for process in app.processes(self._device, package))]
        pids = re.findall("[0-9]+", ",".join(self._given.values("-p", "--pid")))
        texts = (self._device.shell(f"cat /proc/{pid}/cmdline").stdout for pid in pids)
        return [text.partition("\0")[0] for text in texts]

    def _start(self, *, children: bool) -> None:
        duration_ns = None
        with contextlib.suppress(ValueError):
            duration_ns = specs.parse_time(self._given.last("--duration") or "")
        wanted = config.sections(self._process_names(), duration_ns, children=children)
        asked = self._sources_asked() or ([] if self._given.has(*_EVENTS) else ["cpu", "gpu"])
        lacking = set(asked) - {source.engine for source in self._trial.sources}
        self._expected: dict[str, str] = {}
        if "gpu" in lacking:
            self._add_gpu(wanted)
        if "cpu" in lacking:
            self._add_cpu(wanted)
        settle = _SETTLE_SECONDS if self._expected else 0
        self._capture = capture.Capture(self._device, wanted, self.folder / "trace", settle)
        self._cleanup.callback(self._stop_quietly)

    def _add_gpu(self, wanted: TraceConfig) -> None:
        """A producer that somebody else runs is left alone: starting Android's would stop it."""
        state = capture.service_state(self._device)
        if not config.gpu_sources(state) and capture.has_program(self._device, "gpu_counter_producer"):
            self._cleanup.enter_context(capture.gpu_producer(self._device))
            for _ in range(_PRODUCER_TRIES):
                time.sleep(0.2)
                if config.gpu_sources(state := capture.service_state(self._device)):
                    break
        if config.add_gpu_counters(wanted, state, self._interval_ns):
            self._expected["gpu"] = gpu_counters.DATA_SOURCE
        else:
            reason = "this phone's Perfetto offers no counters of the GPU's memory traffic that we know"
            self._unavailable.append(Unavailable(gpu_counters.DATA_SOURCE, reason))

    def _add_cpu(self, wanted: TraceConfig) -> None:
        sdk = self._device.shell("getprop ro.build.version.sdk").stdout.strip()
        reason = "Perfetto counts the whole system's CPU events from Android 15"
        if sdk.isdecimal() and int(sdk) >= _FIRST_SDK_WITH_COUNTER_GROUPS:
            clusters = json.loads(self._device.run([self._device.install(), "doctor", "--json"]))["clusters"]
            self._request.bus_widths = config.add_cpu_counters(wanted, clusters, self._interval_ns)
            reason = "we do not know the bytes of a count on every core; 'memtraffic --adb doctor' has more"
        if self._request.bus_widths:
            self._expected["cpu"] = cpu_counters.DATA_SOURCE
        else:
            self._unavailable.append(Unavailable(cpu_counters.DATA_SOURCE, reason))

    def _stop_quietly(self) -> None:
        """On the way out from another failure, which is the one to tell of."""
        with contextlib.suppress(MemtrafficError):
            self._capture.close()

    def close(self) -> None:
        self._cleanup.close()

    def finish(self, recording: Recording) -> Result:
        """Stops tracing, adds the frames, sections and rows to the recording, and judges its result."""
        self._capture.close()
        overlay.lay_over(recording, str(self.folder / "trace"), self._request)
        overlay.warn_of_unused_skips(recording, self._request)
        known = {source.engine for source in recording.sources}
        explained = {entry.name for entry in recording.header.unavailable}
        for engine, name in self._expected.items():
            if engine not in known and name not in explained:
                self._unavailable.append(Unavailable(name, "Perfetto was asked for it, and gave no samples"))
        recording.header.unavailable += self._unavailable
        if self._given.has("--app") and "--app" not in self.options:
            _blame_the_app(recording)
        return checks.judged(recording.result(), self._trial)

    def unmet(self, result: Result) -> list[str]:
        """With --require, the sources that were asked for and gave no figure."""
        if not self._given.has("--require"):
            return []
        rows = [row for row in result.sources if (row.read_bytes, row.total_bytes) != (None, None)]
        working = {word for row in rows for word in (row.name, row.engine)}
        asked = self._sources_asked() or [row.name for row in result.sources] or ["every source"]
        return [word for word in asked if word not in working and word != "none"]
