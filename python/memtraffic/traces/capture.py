"""Runs the phone's own `perfetto`, and the GPU vendor's producer.

Each is looked after by a shell on the phone that waits for its input to end. That happens when we ask, when
we are killed, and when the cable is pulled, so tracing always stops, and Perfetto puts its settings back.
"""

import base64
import contextlib
import io
import secrets
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.message import DecodeError
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import TraceConfig, TracingServiceState

from memtraffic.adb.device import Device
from memtraffic.adb.discovery import AdbError
from memtraffic.adb.remote_run import RemoteRun

_STARTED = b"started\n"
# Android lets perfetto write only to its own folder, and read no file of the shell's. Before Android 13 it
# cannot say when tracing has begun, and the shell keeps it as a child so as to be sure of its pid. One that
# hangs is killed, which also ends its session. $1 is the trace's name, $2 its configuration, $3 the
# seconds to settle, and $4 how often to wait for its end.
_TRACE = """trap : HUP INT TERM PIPE
name=$1 file=/data/misc/perfetto-traces/$1
[ -d "${file%/*}" ] || file=$PWD/$1
if perfetto --help 2>&1 | grep -q -e --background-wait; then
    pid=$(echo "$2" | base64 -d | perfetto --background-wait -c - -o "$file")
    sleep "$3"
else
    echo "$2" | base64 -d | perfetto -c - -o "$file" >/dev/null &
    pid=$!
    sleep 1
fi
tracing() { case $(cat "/proc/${pid:-0}/cmdline" 2>/dev/null) in *"$name"*) true ;; *) false ;; esac; }
if tracing; then
    echo started
    read -r _
    sleep "$3"
    tracing && kill -TERM "$pid"
    waits=0
    while tracing && [ $((waits += 1)) -lt $4 ]; do sleep 0.1; done
    tracing && kill -KILL "$pid"
    cat "$file"
    status=$?
fi
rm -f "$file"
exit ${status:-1}"""
_WAITS_FOR_THE_END = 600  # of 0.1 s
# A pid that is left in its file would be interrupted by the next producer.
_PRODUCER = """trap : HUP INT TERM PIPE
gpu_counter_producer -f >/dev/null 2>&1 </dev/null &
read -r _
file=/data/local/tmp/gpu_counter_producer.pid
{ kill $! || grep -qw $! $file; } 2>/dev/null && rm -f $file"""


def has_program(device: Device, name: str) -> bool:
    return device.shell(f"command -v {name}").returncode == 0


def service_state(device: Device) -> TracingServiceState:
    """It is empty if this release cannot give one."""
    command = device.shell_command("perfetto --query-raw")
    answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    with contextlib.suppress(DecodeError):
        return TracingServiceState.FromString(answer.stdout)
    return TracingServiceState()


@contextlib.contextmanager
def gpu_producer(device: Device) -> Iterator[None]:
    run = RemoteRun(device, ["sh", "-c", _PRODUCER])
    try:
        yield
    finally:
        run.stop()
        with contextlib.suppress(AdbError):
            run.wait()


class Capture:
    """Tracing, from when this is made until close(). The trace is then in `path`."""

    def __init__(self, device: Device, config: TraceConfig, path: Path, settle_seconds: float) -> None:
        self._serial, self._path = device.serial, path
        self._answered, self._started = threading.Event(), False
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115  closed by close()
        encoded = base64.b64encode(config.SerializeToString()).decode()
        arguments = [
            f"memtraffic-{secrets.token_hex(8)}",
            encoded,
            str(settle_seconds),
            str(_WAITS_FOR_THE_END),
        ]
        with contextlib.ExitStack() as on_failure:
            on_failure.enter_context(self._messages)
            words = ["sh", "-c", _TRACE, "sh", *arguments]
            self._run = RemoteRun(device, words, self._consume, self._messages)
            on_failure.callback(self._run.stop)
            while not self._answered.wait(0.1):  # Windows delivers Ctrl-C only between waits
                pass
            on_failure.pop_all()
        if not self._started:
            self.close()

    def _consume(self, stream: io.BufferedReader) -> None:
        try:
            self._started = stream.readline() == _STARTED
        finally:
            self._answered.set()
        with self._path.open("wb") as file:
            shutil.copyfileobj(stream, file)

    def close(self) -> None:
        """Stops tracing and fetches the trace. Raises AdbError if there is none."""
        if self._messages.closed:
            return
        with self._messages:
            self._run.stop()
            if self._run.wait() == 0:
                return
            self._messages.seek(0)
            said = self._messages.read().decode(errors="replace").strip().rpartition("\n")[2]
        if self._started:
            raise AdbError(f"cannot fetch the trace from {self._serial}: {said}")
        raise AdbError(
            f"perfetto did not start on {self._serial}{f' ({said})' if said else ''}. Its service may be "
            "off: run 'adb shell setprop persist.traced.enable 1'"
        )
