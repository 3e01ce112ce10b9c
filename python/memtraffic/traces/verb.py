"""`memtraffic --adb stat|record --frames`. Both record on the phone, and the result is worked out here."""

import contextlib
import dataclasses
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from memtraffic import additions, checks, files
from memtraffic.adb.command_line import CommandLine, Options
from memtraffic.adb.device import Device
from memtraffic.adb.discovery import AdbError
from memtraffic.errors import EXIT_FAILURE, MemtrafficError, UsageError
from memtraffic.output import OutputFile
from memtraffic.recording import Recording
from memtraffic.report.data import result_csv, result_json
from memtraffic.report.text import result_text
from memtraffic.result import Result
from memtraffic.traces import capture
from memtraffic.traces.session import Session

Recorder = Callable[[Device, CommandLine, OutputFile], int]
"""Runs a verb on the phone, brings its output to the file, and returns its exit status."""

_FORMS = {"--json": "json", "--csv": "csv"}
_FORMS_OF_RESULTS = {"text": result_text, "json": result_json, "csv": result_csv}
_NOT_WITH_STAT = ("-I", "--interval", "--interval-only-values", "-r", "--repeat", "--idle", "-v", "--verbose")


def takes(device: Device, line: CommandLine) -> bool:
    """A command on a device without Perfetto, which is not Android, has its presents hooked there instead."""
    options = Options(line.options)
    if options.has("-h", "--help"):
        return False
    return options.has("--app") or capture.has_program(device, "perfetto")


class _Output:
    """The file of -o, or else a standard stream."""

    def __init__(self, line: CommandLine, file: OutputFile | None, say: Callable[[str], None]) -> None:
        self._file = file
        self._stream = sys.stdout.buffer if line.result_file else sys.stderr.buffer
        self._is_recording, self._say = line.verb == "record", say

    def write(self, pieces: Iterable[bytes]) -> None:
        if self._file is None:
            self._stream.writelines(pieces)
            self._stream.flush()
            return
        if self._is_recording and (kept := self._file.publish(keep_earlier=True)):
            self._say(f"the earlier {self._file.path} is now {kept}")
        for piece in pieces:
            self._file.write(piece)
        if not self._is_recording:
            self._file.publish()


def _form(line: CommandLine) -> str:
    options = Options(line.options)
    if line.verb == "record":
        if line.result_file is None:
            raise UsageError("record needs -o FILE, or -o - for standard output")
        return "recording"
    if refused := [flag for flag in _NOT_WITH_STAT if options.has(flag)]:
        raise UsageError(
            f"with --adb, 'stat --frames' cannot take {refused[0]}; 'record --frames' has a timeline"
        )
    forms = [form for flag, form in _FORMS.items() if options.has(flag)]
    if len(forms) > 1:
        raise UsageError("--json cannot be used with --csv")
    return forms[0] if forms else "text"


def _keep_plain_recording(path: Path, output: _Output, line: CommandLine, error: BaseException) -> None:
    if line.verb == "record" and path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            output.write(file)
        cause = error.__cause__ if isinstance(error.__cause__, AdbError) else error
        raise MemtrafficError(
            f"{str(cause) or 'interrupted'}. What was recorded is in {line.result_file}, without frames"
        ) from error


def _write(
    output: _Output, form: str, recording: Recording, result: Result, say: Callable[[str], None]
) -> None:
    """As on the phone, what the output has no place for goes to standard error."""
    if form == "recording":
        output.write(additions.file_lines(recording, result))
    else:
        output.write([_FORMS_OF_RESULTS[form](result).encode(errors="replace")])
    if form == "recording" and sys.stderr.isatty():
        sys.stderr.write(result_text(result))
        return
    for entry in result.unavailable if form == "recording" else []:
        if entry.matters:
            say(f"{entry.name} is unavailable: {entry.reason}" + (f"; {entry.fix}" if entry.fix else ""))
    for warning in result.warnings if form in ("recording", "csv") else []:
        say(f"warning: {warning.text}")


def _status(result: Result, session: Session, status: int, say: Callable[[str], None]) -> int:
    if unmet := session.unmet(result):
        say(f"--require: there is no figure from {', '.join(unmet)}")
        status = EXIT_FAILURE
    for budget in result.budgets:
        if not budget.passed:
            say(f"budget {budget.spec} is broken: {budget.verdict}")
            status = status or checks.EXIT_OVER_BUDGET
    return status


def run(
    device: Device, line: CommandLine, file: OutputFile | None, record: Recorder, say: Callable[[str], None]
) -> int:
    form = _form(line)
    words = line.options if line.verb == "record" else Options(line.options).without(*_FORMS)
    output = _Output(line, file, say)
    with contextlib.closing(Session(device, words, has_command=bool(line.command))) as session:
        path = session.folder / "recording"
        inner = dataclasses.replace(
            line, verb="record", options=session.options, result_flag="-o", result_file=str(path)
        )
        try:
            with contextlib.closing(OutputFile(path)) as plain:
                status = record(device, inner, plain)
            if not path.exists():
                return status or EXIT_FAILURE  # the phone has said why
            recording = files.load(path)
            result = session.finish(recording)
        except (MemtrafficError, KeyboardInterrupt) as error:
            _keep_plain_recording(path, output, line, error)
            raise
        _write(output, form, recording, result, say)
        return _status(result, session, status, say)
