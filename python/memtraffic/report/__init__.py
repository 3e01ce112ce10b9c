"""`memtraffic report`"""

import argparse
import contextlib
import sys

from memtraffic import attribution, output, progress, specs, traces
from memtraffic.errors import UsageError
from memtraffic.report.exports import EXPORTS, format_of, render_recording, render_saved_result
from memtraffic.result import Result
from memtraffic.summary import span_of


def parse_time(text: str) -> int:
    try:
        return specs.parse_time(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="memtraffic report", description="Shows or exports a recording, or a result of 'stat --json'."
    )
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--format", type=str.lower, choices=EXPORTS, help="default: by OUT's suffix, or text")
    parser.add_argument("-o", "--output", metavar="OUT", help="default: standard output")
    time_help = "seconds since the run began, or with a unit: 250ms"
    parser.add_argument("--from", dest="start", type=parse_time, metavar="TIME", help=time_help)
    parser.add_argument("--to", dest="end", type=parse_time, metavar="TIME", help="likewise")
    attribution.add_arguments(parser)
    traces.add_arguments(parser)
    args = parser.parse_args(argv)
    attribution.settle_arguments(args)
    args.format = args.format or format_of(args.output or "")
    if args.start is not None and args.end is not None and args.start >= args.end:
        parser.error("--from must be before --to")
    return args


def main(argv: list[str]) -> int:
    args = parse_arguments(argv)
    destination = output.check_destination(args.output, [args.file, *args.trace])
    if not EXPORTS[args.format].for_terminals and destination is None and sys.stdout.isatty():
        raise UsageError(f"--format {args.format} is not for a terminal: add -o FILE")
    loaded = progress.load_with_progress(args.file)
    traces.lay_over(loaded, args)
    if isinstance(loaded, Result):
        output.write(destination, render_saved_result(loaded, args))
        return 0
    start, end = (None if time is None else loaded.start_ns + time for time in (args.start, args.end))
    span = span_of(loaded, start, end)
    is_slow = destination and progress.is_large(args.file)
    with progress.showing(f"writing {destination}") if is_slow else contextlib.nullcontext():
        output.write(destination, render_recording(loaded, args, span))
    return 0
