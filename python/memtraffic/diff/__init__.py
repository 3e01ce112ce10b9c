"""`memtraffic diff`"""

import argparse
from collections.abc import Callable
from pathlib import Path

from memtraffic import attribution, output
from memtraffic.diff import writers
from memtraffic.diff.compare import changes_between, warnings_about
from memtraffic.diff.threshold import Threshold, check
from memtraffic.errors import MemtrafficError, OverThresholdError, UsageError
from memtraffic.progress import load_with_progress
from memtraffic.recording import Recording
from memtraffic.result import Result
from memtraffic.tables import Table

WRITERS: dict[str, Callable[[writers.Comparison], output.Content]] = {
    "text": writers.as_text,
    "markdown": writers.as_markdown,
    "html": writers.as_html,
    "json": writers.as_json,
}
FORMAT_OF_SUFFIX = {".md": "markdown", ".html": "html", ".htm": "html", ".json": "json"}


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="memtraffic diff",
        description="Compares two runs, each a recording or a result of 'stat --json'. "
        "Results of 'stat --repeat 5' tell a change from noise best.",
    )
    parser.add_argument("before", metavar="BEFORE")
    parser.add_argument("after", metavar="AFTER")
    parser.add_argument(
        "--threshold",
        action="append",
        default=[],
        metavar="SPEC",
        help="exit with 123 if a figure rises by more: 5%% for every total, or cpu.read=5%% or "
        "token:cpu.read.p95=5%% for one figure, as --budget names it; repeatable",
    )
    parser.add_argument("--format", type=str.lower, choices=WRITERS, help="default: by OUT's suffix, or text")
    parser.add_argument("-o", "--output", metavar="OUT", help="default: standard output")
    attribution.add_diff_arguments(parser)
    args = parser.parse_args(argv)
    attribution.settle_arguments(args)
    args.format = args.format or FORMAT_OF_SUFFIX.get(Path(args.output or "").suffix.lower(), "text")
    return args


def _causes(before: Recording | Result, after: Recording | Result, args: argparse.Namespace) -> Table | None:
    if not args.by:
        return None
    is_file = all(Path(name).is_file() for name in (args.before, args.after))
    if not (isinstance(before, Recording) and isinstance(after, Recording) and is_file):
        raise UsageError("--by compares two files of 'memtraffic record --stacks' or '--objects'")
    return attribution.diff_table(before, after, args)


def main(argv: list[str]) -> int:
    args = parse_arguments(argv)
    thresholds = [Threshold.parse(spec) for spec in args.threshold]
    destination = output.check_destination(args.output, [args.before, args.after])
    loaded = load_with_progress(args.before), load_with_progress(args.after)
    before, after = (one if isinstance(one, Result) else one.result() for one in loaded)
    by = _causes(*loaded, args)
    named = (threshold.subject_in(before, after) for threshold in thresholds)
    changes = changes_between(before, after, filter(None, named))
    if not (thresholds or by) and all(change.is_blank for change in changes):
        raise MemtrafficError(f"there is nothing to compare: {args.before} and {args.after} have no bytes")
    checks = [one for threshold in thresholds for one in check(threshold, changes, before, after)]
    warnings = list(warnings_about(before, after))
    comparison = writers.Comparison(args.before, args.after, changes, warnings, checks, by)
    output.write(destination, WRITERS[args.format](comparison))
    if comparison.passed:
        return 0
    if destination or args.format in ("json", "html"):
        failed = next(one for one in checks if not one.passed)
        raise OverThresholdError(f"{failed.figure or failed.spec} {failed.verdict}")
    return OverThresholdError.exit_status
