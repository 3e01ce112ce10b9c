"""Which code and data cause the traffic: `report --by`, and the profile formats."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from memtraffic.errors import UsageError
from memtraffic.recording import Recording, Span
from memtraffic.tables import Table

if TYPE_CHECKING:
    from memtraffic.attribution.profile import Profile

VIEWS = ("function", "site", "access", "allocation", "tensor")
_DIFF_VIEWS = ("function", "site", "tensor")
_GROUPINGS = ("layer", "kind")
_USUAL_REGIONS = ("token", "frame")
_PLURALS = {f"{word}s": word for word in (*VIEWS, *_GROUPINGS)} | {"accesses": "access"}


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


def _add_shared_arguments(parser: argparse.ArgumentParser, views: tuple[str, ...]) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("for recordings made with --stacks or --objects")
    group.add_argument("--by", type=_view, choices=views, help="what to share the traffic among")
    group.add_argument("--region", metavar="NAME", help="only within that region, such as token")
    group.add_argument(
        "--group", type=_view, choices=_GROUPINGS, help="with --by tensor: merge the tensors of each"
    )
    symfs_help = "a folder, or one file, with unstripped programs or model files; may be repeated"
    group.add_argument("--symfs", type=_folder, action="append", default=[], metavar="DIR", help=symfs_help)
    top_help = "rows in a text or HTML table (default: %(default)s)"
    group.add_argument("--top", type=_positive, default=20, metavar="N", help=top_help)
    depth_help = "how many frames tell allocation sites apart (default: %(default)s)"
    group.add_argument("--depth", type=_positive, default=8, metavar="N", help=depth_help)
    lines_help = "read source lines even for the little-used code of large programs, which is slow"
    group.add_argument("--all-lines", action="store_true", help=lines_help)
    return group


def add_arguments(parser: argparse.ArgumentParser) -> None:
    instance_help = "with --region: only that instance, counting from 1"
    _add_shared_arguments(parser, VIEWS).add_argument(
        "--instance", type=_positive, metavar="N", help=instance_help
    )


def add_diff_arguments(parser: argparse.ArgumentParser) -> None:
    _add_shared_arguments(parser, _DIFF_VIEWS)
    parser.set_defaults(instance=None)


def settle_arguments(args: argparse.Namespace) -> None:
    """Fills in the view that the other flags imply."""
    if args.instance and args.region is None:
        raise UsageError("--instance needs --region, such as --region token")
    if args.group and args.by not in (None, "tensor"):
        raise UsageError(f"--group merges tensors, so it goes with --by tensor and not --by {args.by}")
    if args.group or args.region is not None:
        args.by = args.by or ("tensor" if args.group else "function")


def _analyse(
    recording: Recording, args: argparse.Namespace, span: Span | None, region: str | None, view: str | None
) -> "Profile":
    """With no view, for all that the recording allows."""
    from memtraffic.attribution import analysis
    from memtraffic.attribution.selection import Selection

    request = analysis.Request(
        Selection(recording, span, region, args.instance),
        args.symfs,
        args.depth,
        args.all_lines,
        by_site=None if view is None else view != "function",
        callers=view is None or args.format in ("folded", "pprof"),
        tensors=view in (None, "tensor"),
    )
    return analysis.analyse(recording, request)


def render(recording: Recording, args: argparse.Namespace, span: Span | None) -> bytes | str:
    from memtraffic.attribution import stacks, views, writers

    if args.format == "perfetto":
        raise UsageError("--by has no Perfetto trace; use --format pprof, which Perfetto opens too")
    view = args.by or "function"
    profile = _analyse(recording, args, span, args.region, view)
    if args.format == "folded":
        return stacks.folded(profile, view, args.group)
    table = views.table(profile, view, args.group)
    if args.format == "pprof":
        from memtraffic.attribution.pprof import pprof

        return pprof(table, recording, span)
    if args.format == "text":
        return writers.text(table, args.top)
    return writers.json_text(table) if args.format == "json" else writers.csv(table)


def page_parts(recording: Recording, args: argparse.Namespace, span: Span | None) -> tuple[list[Table], str]:
    """The heaviest data and code, and the page's section. With tokens or frames, only of those."""
    if not recording.other_types & {"sampler", "function"}:
        return [], ""
    from memtraffic.attribution import analysis, page

    usual = (
        name for name in _USUAL_REGIONS if name in recording.regions and recording.regions[name].within(span)
    )
    region = next(usual, None) if args.region is None else args.region
    try:
        profile = _analyse(recording, args, span, region, None)
    except analysis.WholeRunOnlyError:
        if args.region is not None:
            raise
        profile = _analyse(recording, args, span, None, None)
    return page.parts(profile, args.top, args.group)


def diff_table(before: Recording, after: Recording, args: argparse.Namespace) -> Table:
    from memtraffic.attribution import comparison, views

    old, new = (
        views.table(_analyse(one, args, None, args.region, args.by), args.by, args.group)
        for one in (before, after)
    )
    return comparison.compare(old, new, args.top)
