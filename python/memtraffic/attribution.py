"""Reports of what caused the traffic. This release has none yet."""

import argparse

from memtraffic.errors import UsageError
from memtraffic.recording import Recording, Span


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(by=None)


def render(recording: Recording, args: argparse.Namespace, span: Span | None) -> str:
    raise UsageError(f"--format {args.format} is not implemented")


def html_section(recording: Recording, args: argparse.Namespace, span: Span | None) -> str:
    return ""
