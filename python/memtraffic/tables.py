"""Rows of cells as a text table, CSV or Markdown. Whatever is in a cell stays text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from memtraffic.labels import printable

Rows = Sequence[Sequence[str]]


@dataclass
class Table:
    """A table for any format. The first row has the headings, and `json` the same figures for scripts."""

    title: str
    rows: Rows
    alignment: str
    notes: list[str] = field(default_factory=list)
    json: object = None


def text_table(rows: Rows, alignment: str) -> str:
    """`alignment` has an 'l' or an 'r' for each column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        columns = zip(row, widths, alignment, strict=True)
        padded = (cell.rjust(width) if side == "r" else cell.ljust(width) for cell, width, side in columns)
        lines.append(("  " + "  ".join(padded)).rstrip(" ") + "\n")
    return "".join(lines)


def markdown_text(text: str) -> str:
    """Entities, because a backslash does not stop GitHub from linking an address."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&$!]", lambda match: f"&#{ord(match[0])};", printable(text))
    # A joiner that nobody sees keeps mentions, references and addresses from becoming links.
    return re.sub(r"(@|(?<!&)#|:(?=//)|www(?=\.))", r"\1&#8288;", escaped)


def markdown_table(rows: Rows, alignment: str) -> str:
    lines = [[markdown_text(cell) for cell in row] for row in rows]
    lines.insert(1, ["--:" if side == "r" else "---" for side in alignment])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _csv_cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)
    text = printable(value)
    if text.lstrip(" ").startswith(("=", "+", "-", "@")):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search('[",;]', text) else text


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """None is an empty cell."""
    return "".join(",".join(map(_csv_cell, row)) + "\n" for row in rows)
