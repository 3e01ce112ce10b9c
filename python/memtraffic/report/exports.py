"""The formats of `report`, as one table. Those that need a large library import it when they are used."""

import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from memtraffic import additions, attribution
from memtraffic.errors import UsageError
from memtraffic.labels import printable
from memtraffic.output import Content
from memtraffic.recording import Recording, Span
from memtraffic.report.data import result_csv, result_json
from memtraffic.report.text import result_text
from memtraffic.result import Result
from memtraffic.summary import summarize, warnings_in


@dataclass(frozen=True)
class Export:
    suffixes: tuple[str, ...]
    of_result: Callable[[Result], Content] | None = None
    of_recording: Callable[[Recording, Namespace, Span | None], Content] | None = None
    """For a format that shows more of a recording than its result."""
    for_terminals: bool = True
    shows_warnings: bool = True


def _require_file(args: Namespace) -> None:
    if not Path(args.file).is_file():
        raise UsageError(f"{args.file} must be read twice for this, so save it to a file first")


def _profile(recording: Recording, args: Namespace, span: Span | None) -> Content:
    _require_file(args)
    return attribution.render(recording, args, span)


def _result_page(result: Result) -> Content:
    from memtraffic.report.first_screen import main_region
    from memtraffic.report.page import result_page

    return result_page(result, main_region(result))


def _recording_page(recording: Recording, args: Namespace, span: Span | None) -> Content:
    from memtraffic.report.first_screen import main_region
    from memtraffic.report.page import Causes, recording_page

    result, causes = summarize(recording, span), Causes()
    region = main_region(result, args.region)
    if args.region is not None and (region is None or region.name != args.region):
        raise UsageError(f"{args.file} has no finished instance of a region '{args.region}' in this time")
    if recording.other_types & {"sampler", "function"}:
        _require_file(args)
        causes = Causes(*attribution.page_parts(recording, args, span))
    return recording_page(recording, span, result, region, causes)


def _trace(recording: Recording, args: Namespace, span: Span | None) -> Content:
    from memtraffic.report.perfetto import TraceWriter

    return TraceWriter(recording, span).packets()


def _recording(recording: Recording, args: Namespace, span: Span | None) -> Content:
    if span:
        raise UsageError("a recording is written whole, so leave out --from and --to")
    _require_file(args)
    return additions.file_lines(recording)


_TRACE_SUFFIXES = (".pftrace", ".perfetto", ".perfetto-trace")
EXPORTS = {
    "text": Export((), result_text),
    "json": Export((".json",), result_json),
    "csv": Export((".csv",), result_csv, shows_warnings=False),
    "html": Export((".html", ".htm"), _result_page, _recording_page, for_terminals=False),
    "perfetto": Export(_TRACE_SUFFIXES, None, _trace, for_terminals=False, shows_warnings=False),
    "pprof": Export((".pprof", ".pb.gz"), None, _profile, for_terminals=False, shows_warnings=False),
    "folded": Export((".folded",), None, _profile, shows_warnings=False),
    "recording": Export((".jsonl",), None, _recording, shows_warnings=False),
}
_BY = Export((), None, _profile, shows_warnings=False)


def format_of(file_name: str) -> str:
    fitting = (name for name, export in EXPORTS.items() if file_name.lower().endswith(export.suffixes))
    return next(fitting, "text")


def _warn(text: str) -> None:
    print(f"memtraffic: warning: {printable(text)}", file=sys.stderr)


def render_saved_result(result: Result, args: Namespace) -> Content:
    export = EXPORTS[args.format]
    if args.by or export.of_result is None or (args.start, args.end) != (None, None):
        raise UsageError(f"{args.file} is a result, which has only totals; this needs 'memtraffic record'")
    for warning in [] if export.shows_warnings else result.warnings:
        _warn(warning.text)
    return export.of_result(result)


def render_recording(recording: Recording, args: Namespace, span: Span | None) -> Content:
    export = _BY if args.by and args.format != "html" else EXPORTS[args.format]  # the page has every view
    for warning in [] if export.shows_warnings else warnings_in(recording, span):
        _warn(warning.text)
    if export.of_recording:
        return export.of_recording(recording, args, span)
    assert export.of_result
    return export.of_result(summarize(recording, span))
