"""`memtraffic report`"""

import argparse
import contextlib
import re
import sys
from decimal import Decimal
from pathlib import Path

from memtraffic import attribution, output, progress
from memtraffic.errors import UsageError
from memtraffic.labels import SECOND, printable
from memtraffic.recording import Recording, Span
from memtraffic.report.data import result_csv, result_json
from memtraffic.report.text import result_text
from memtraffic.result import Result
from memtraffic.summary import span_of, summarize

FORMATS = ("text", "json", "csv", "html", "perfetto", "pprof", "folded")
FORMAT_OF_SUFFIX = {
    ".json": "json",
    ".csv": "csv",
    ".html": "html",
    ".htm": "html",
    ".pftrace": "perfetto",
    ".perfetto": "perfetto",
    ".perfetto-trace": "perfetto",
    ".pprof": "pprof",
    ".pb.gz": "pprof",
    ".folded": "folded",
}
NANOSECONDS_IN = {"": SECOND, "s": SECOND, "sec": SECOND, "min": 60 * SECOND, "h": 3600 * SECOND}
NANOSECONDS_IN |= {"ms": 10**6, "us": 1000, "\N{MICRO SIGN}s": 1000, "ns": 1}


def parse_time(text: str) -> int:
    match = re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d\d?)?)\s*(\D*)", text.strip().lower())
    if not match or match[2] not in NANOSECONDS_IN:
        raise argparse.ArgumentTypeError(f"'{text}' is not a time, such as 1.5 (seconds), 250ms or 2min")
    return round(Decimal(match[1]) * NANOSECONDS_IN[match[2]])


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="memtraffic report", description="Shows or exports a recording, or a result of 'stat --json'."
    )
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--format", type=str.lower, choices=FORMATS, help="default: by OUT's suffix, or text")
    parser.add_argument("-o", "--output", metavar="OUT", help="default: standard output")
    time_help = "seconds since the run began, or with a unit: 250ms"
    parser.add_argument("--from", dest="start", type=parse_time, metavar="TIME", help=time_help)
    parser.add_argument("--to", dest="end", type=parse_time, metavar="TIME", help="likewise")
    attribution.add_arguments(parser)
    args = parser.parse_args(argv)
    if args.format is None:
        name = (args.output or "").lower()
        args.format = next((form for end, form in FORMAT_OF_SUFFIX.items() if name.endswith(end)), "text")
    if args.start is not None and args.end is not None and args.start >= args.end:
        parser.error("--from must be before --to")
    return args


def wants_attribution(args: argparse.Namespace) -> bool:
    return args.format in ("pprof", "folded") or (args.by is not None and args.format != "html")


def warn(text: str) -> None:
    """For the formats that have no place for a warning."""
    print(f"memtraffic: warning: {printable(text)}", file=sys.stderr)


def render_result(result: Result, form: str) -> str:
    for warning in result.warnings if form == "csv" else []:
        warn(warning.text)
    return {"text": result_text, "json": result_json, "csv": result_csv}[form](result)


def render_saved_result(result: Result, args: argparse.Namespace) -> output.Content:
    if args.by or args.format in ("perfetto", "pprof", "folded") or (args.start, args.end) != (None, None):
        raise UsageError(f"{args.file} is a result, which has only totals; this needs 'memtraffic record'")
    if args.format == "html":
        from memtraffic.report.page import result_page

        return result_page(result)
    return render_result(result, args.format)


def render_recording(recording: Recording, args: argparse.Namespace, span: Span | None) -> output.Content:
    with_stacks = wants_attribution(args) or (args.format == "html" and bool(recording.other_types))
    if with_stacks and not Path(args.file).is_file():
        raise UsageError(f"{args.file} must be read twice for its stacks, so save it to a file first")
    if recording.cut_short and (wants_attribution(args) or args.format == "perfetto"):
        warn("the recording was cut short")
    if wants_attribution(args):
        return attribution.render(recording, args, span)
    if args.format == "perfetto":
        from memtraffic.report.perfetto import TraceWriter

        return TraceWriter(recording, span).packets()
    result = summarize(recording, span)
    if args.format == "html":
        from memtraffic.report.page import recording_page

        causes = attribution.html_section(recording, args, span) if with_stacks else ""
        return recording_page(recording, span, result, causes)
    return render_result(result, args.format)


def main(argv: list[str]) -> int:
    args = parse_arguments(argv)
    destination = output.check_destination(args.output, [args.file])
    if args.format in ("html", "perfetto", "pprof") and destination is None and sys.stdout.isatty():
        raise UsageError(f"--format {args.format} is not for a terminal: add -o FILE")
    loaded = progress.load_with_progress(args.file)
    if isinstance(loaded, Result):
        output.write(destination, render_saved_result(loaded, args))
        return 0
    start, end = (None if time is None else loaded.start_ns + time for time in (args.start, args.end))
    span = span_of(loaded, start, end)
    is_slow = destination and progress.is_large(args.file)
    with progress.showing(f"writing {destination}") if is_slow else contextlib.nullcontext():
        output.write(destination, render_recording(loaded, args, span))
    return 0
