"""Which code and data cause the traffic: `report --by`, and the profile formats."""

import argparse
from pathlib import Path

from memtraffic.errors import UsageError
from memtraffic.recording import Recording, Span

VIEWS = ("function", "site", "access", "allocation")
_PLURALS = {"functions": "function", "sites": "site", "accesses": "access", "allocations": "allocation"}


def _view(text: str) -> str:
    return _PLURALS.get(text.lower(), text.lower())


def _folder(text: str) -> Path:
    path = Path(text).expanduser()
    if not path.exists():
        raise argparse.ArgumentTypeError(f"there is no '{text}'")
    return path


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 up")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for recordings made with --stacks or --objects")
    group.add_argument("--by", type=_view, choices=VIEWS, help="what to share the traffic among")
    symfs_help = "a folder, or one file, with unstripped copies of the measured programs; may be repeated"
    group.add_argument("--symfs", type=_folder, action="append", default=[], metavar="DIR", help=symfs_help)
    top_help = "rows in a text or HTML table (default: %(default)s)"
    group.add_argument("--top", type=_positive, default=20, metavar="N", help=top_help)
    depth_help = "how many frames tell allocation sites apart (default: %(default)s)"
    group.add_argument("--depth", type=_positive, default=8, metavar="N", help=depth_help)
    lines_help = "read source lines even for the little-used code of large programs, which is slow"
    group.add_argument("--all-lines", action="store_true", help=lines_help)


def render(recording: Recording, args: argparse.Namespace, span: Span | None) -> bytes | str:
    from memtraffic.attribution import analysis, stacks, views, writers

    if args.format == "perfetto":
        raise UsageError("--by has no Perfetto trace; use --format pprof, which Perfetto opens too")
    view = args.by or "function"
    callers = args.format in ("folded", "pprof")
    request = analysis.Request(
        span, args.symfs, args.depth, args.all_lines, by_site=view != "function", callers=callers
    )
    profile = analysis.analyse(recording, request)
    if args.format == "folded":
        return stacks.folded(profile, view)
    if args.format == "pprof":
        from memtraffic.attribution.pprof import pprof

        return pprof(profile, view, recording, span)
    table = views.table(profile, view)
    if args.format == "text":
        return writers.text(table, args.top)
    return writers.json_text(table) if args.format == "json" else writers.csv(table)


def html_section(recording: Recording, args: argparse.Namespace, span: Span | None) -> str:
    if not recording.other_types & {"sampler", "function"}:
        return ""
    from memtraffic.attribution import analysis, page

    request = analysis.Request(span, args.symfs, args.depth, args.all_lines, by_site=None, callers=True)
    return page.section(analysis.analyse(recording, request), args.top)
