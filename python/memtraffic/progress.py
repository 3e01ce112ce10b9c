"""Shows on standard error that a large file is being worked on."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator

from memtraffic.files import load_any
from memtraffic.labels import printable, size_label
from memtraffic.recording import Recording
from memtraffic.result import Result

LARGE_FILE_BYTES = 8_000_000


def is_large(name: str) -> bool:
    return os.path.isfile(name) and os.path.getsize(name) >= LARGE_FILE_BYTES


@contextlib.contextmanager
def showing(activity: str) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal, which moves when it is told the share done; elsewhere, one line."""
    if not sys.stderr.isatty():
        print(f"memtraffic: {printable(activity)}", file=sys.stderr, flush=True)
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(activity), total=None)
        yield lambda share: bar.update(task, total=1, completed=share)


def load_with_progress(name: str) -> Recording | Result:
    if not is_large(name):
        return load_any(name)
    with showing(f"reading {name} ({size_label(os.path.getsize(name))})") as advance:
        return load_any(name, advance)
