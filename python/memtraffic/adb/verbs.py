"""`memtraffic --adb VERB ...`"""

import contextlib
import io
import json
import os
import secrets
import shlex
import signal
import stat
import subprocess
import sys
from collections.abc import Iterator

from memtraffic.adb import command_line, java_agent, local_command
from memtraffic.adb.command_line import CommandLine
from memtraffic.adb.device import OUR_FOLDER, Device
from memtraffic.adb.discovery import AdbError
from memtraffic.adb.remote_run import STOP_FLAG, Consumer, RemoteRun, script_for
from memtraffic.errors import MemtrafficError, UsageError
from memtraffic.labels import printable
from memtraffic.output import OutputFile

_MEASURING_VERBS = ("stat", "record")


def _say(message: str) -> None:
    print(printable(f"memtraffic: {message}"), file=sys.stderr)


@contextlib.contextmanager
def _stopped_by_signals(run: RemoteRun, *, in_order: bool) -> Iterator[None]:
    """With `in_order` the first signal asks the run to stop, and only the second gives up on it."""

    def on_signal(_number: int, _frame: object) -> None:
        nonlocal in_order
        if in_order:
            run.stop()
        else:
            run.abandon()
            raise KeyboardInterrupt
        in_order = False

    earlier = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _run(device: Device, line: CommandLine, *more_options: str, consume: Consumer | None = None) -> int:
    stoppable = line.verb in _MEASURING_VERBS
    words = line.words(*more_options, *([STOP_FLAG] if stoppable else []))
    settings = [f"{name}={value}" for name, value in line.environment.items()]
    run = RemoteRun(device, [*(["env", *settings] if settings else []), device.install(), *words], consume)
    with _stopped_by_signals(run, in_order=stoppable):
        return run.wait()


def _run_on_terminal(device: Device, line: CommandLine) -> int:
    script = script_for([device.install(), *line.words()])
    status = subprocess.call(device.shell_command(script, terminal=True))
    device.require_connection()
    return status


def _recording_chunks(stream: io.BufferedReader, line: CommandLine) -> Iterator[bytes]:
    """After the header come the origins of the pushed files, in which `report` finds symbols."""
    if header := stream.readline():
        yield header
    for copy in line.pushed if header.startswith(b'{"type":"header"') and header.endswith(b"\n") else ():
        origin = {"path": copy.remote, "from": str(copy.local), "size": copy.size, "mtime_ns": copy.mtime_ns}
        text = json.dumps({"type": "pushed", **origin}, separators=(",", ":"), ensure_ascii=False)
        yield text.encode(errors="replace") + b"\n"  # a path that is not UTF-8 must not spoil the recording
    yield from iter(stream.read1, b"")


def _print_recording(device: Device, line: CommandLine) -> int:
    def consume(stream: io.BufferedReader) -> None:
        for chunk in _recording_chunks(stream, line):
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()

    return _run(device, line, line.result_flag, "-", consume=consume)


def _stream_recording(device: Device, line: CommandLine, result: OutputFile) -> int:
    """The recording comes home as it is made, so a pulled cable loses at most its last moment."""

    def consume(stream: io.BufferedReader) -> None:
        for chunk in _recording_chunks(stream, line):
            if result.size == 0 and (kept := result.publish(keep_earlier=True)):
                _say(f"the earlier {result.path} is now {kept}")
            result.write(chunk)

    try:
        return _run(device, line, line.result_flag, "-", consume=consume)
    except AdbError as error:
        if result.size:
            raise AdbError(f"{error}. What was recorded until then is in {result.path}") from error
        raise


def _fetch_result(device: Device, line: CommandLine, result: OutputFile) -> int:
    """The result goes through a file on the phone, which leaves both of the command's streams to it."""
    remote = f"{OUR_FOLDER}/result-{secrets.token_hex(4)}"
    try:
        status = _run(device, line, line.result_flag, remote)
        fetch = RemoteRun(
            device,
            ["sh", "-c", f"! test -e {remote} || cat {remote}"],
            lambda stream: result.write(stream.read()),
        )
        if fetch.wait():
            raise AdbError(f"cannot read the result on {device.serial}")
        if result.size:
            result.publish()
    except MemtrafficError as error:
        rescue = shlex.join(["adb", "-s", device.serial, "pull", remote])
        raise MemtrafficError(f"{error}. Any result is still on the phone: {rescue}") from error
    with contextlib.suppress(AdbError):  # the result is here, which is what counts
        device.run(["rm", "-f", remote])
    return status


def _warn_of_unused_input() -> None:
    status = os.fstat(0)
    if stat.S_ISREG(status.st_mode) and status.st_size:
        _say("standard input does not reach a command on the phone; --push the file and name it instead")


def _run_verb(device: Device, line: CommandLine, result: OutputFile | None) -> int:
    recorder = _stream_recording if line.verb == "record" else _fetch_result
    if line.verb in _MEASURING_VERBS and "--frames" in line.options:
        from memtraffic.traces import verb as traced

        if traced.takes(device, line):
            return traced.run(device, line, result, recorder, _say)
    if result:
        return recorder(device, line, result)
    if line.result_file == "-":
        is_recording = line.verb == "record"
        return _print_recording(device, line) if is_recording else _run(device, line, line.result_flag, "-")
    interactive = line.verb == "top" and sys.stdin.isatty() and sys.stdout.isatty()
    return _run_on_terminal(device, line) if interactive else _run(device, line)


def main(serial: str | None, root: bool, args: list[str]) -> int:
    """Runs a device verb on a phone, and returns its exit status. `args` starts at the verb."""
    line = command_line.parse(args)
    if line.to_push and line.verb not in _MEASURING_VERBS:
        raise UsageError("--push goes with stat and record")
    files = local_command.asked_for(line.to_push)
    # Opened first, so that a bad path costs neither a measurement nor the sending of a model.
    result = OutputFile(line.result_file) if line.result_file not in (None, "-") else None
    with contextlib.closing(result) if result else contextlib.nullcontext():
        device = Device.connect(serial, root=root)
        if line.verb in _MEASURING_VERBS:
            local_command.Shipment(device, line, files).send(_say)
        if line.command and line.verb in _MEASURING_VERBS:
            _warn_of_unused_input()
        if line.result_file:
            line.options += java_agent.attach_to_app(device, line.verb, line.options, _say)
        return _run_verb(device, line, result)
