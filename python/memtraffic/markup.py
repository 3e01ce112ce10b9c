"""HTML in which users' text stays text, and the frame of a page that needs no network."""

import html
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources

from memtraffic import __version__
from memtraffic.labels import MARKS, printable, size_label, spoken
from memtraffic.result import Quality
from memtraffic.tables import Rows

_SIGN_OF_MARK = {mark: f"{sign}\N{NO-BREAK SPACE}" for mark, sign in (("~", "≈"), (">=", "≥"), ("<=", "≤"))}
SIGNS = {quality: _SIGN_OF_MARK[mark] for quality, mark in MARKS.items()}
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
_MOST_COLUMNS_ON_A_PHONE = 4


class Html(str):
    """Markup. Any other string is text, and is escaped on its way into a tag."""


def joined(children: Iterable[str]) -> Html:
    return Html("".join(one if isinstance(one, Html) else html.escape(printable(one)) for one in children))


def tag(name: str, /, *children: str, **attributes: object) -> Html:
    """An attribute's name loses a trailing underscore, and has hyphens for the others."""
    shown = "".join(
        f' {k.rstrip("_").replace("_", "-")}="{html.escape(str(v))}"' for k, v in attributes.items()
    )
    return Html(f"<{name}{shown}>{joined(children)}" + f"</{name}>" * (name != "input"))


def note(*children: str) -> Html:
    return tag("p", *children, class_="note")


def _signed(number: str) -> str:
    """A terminal's mark of quality becomes the page's sign."""
    mark = next(filter(number.startswith, _SIGN_OF_MARK), None)
    return _SIGN_OF_MARK[mark] + number.removeprefix(mark) if mark else number


def marked(figure: str, quality: Quality) -> str:
    return figure if figure == "n/a" else SIGNS.get(quality, "") + figure


def table(rows: Rows, alignment: str) -> Html:
    """The first row has the headings. On a narrow screen each row of a wide table becomes a block."""
    headings, *body = rows
    kinds = ["number" if side == "r" else "text" for side in alignment]

    def line(cell: str, row: Sequence[str]) -> Html:
        signed = (_signed(one) if side == "r" else one for one, side in zip(row, alignment, strict=True))
        cells = zip(signed, kinds, headings, strict=True)
        return tag(
            "tr", *(tag(cell, one, class_=kind, data_label=printable(label)) for one, kind, label in cells)
        )

    if not body:
        return Html()
    lines = tag("thead", line("th", headings)), tag("tbody", *(line("td", row) for row in body))
    width = "wide" if len(headings) > _MOST_COLUMNS_ON_A_PHONE else "narrow"
    return tag("div", tag("table", *lines, class_=width), class_="scroll")


def section(title: str, *children: str, remark: str = "") -> Html:
    heading = tag("h2", title, " ", tag("span", remark, class_="note"))
    return tag("section", heading, *children) if any(children) else Html()


def amount(count: float | None, quality: Quality) -> Html:
    if count is None:
        return tag("span", "n/a", class_="unknown")
    return tag(
        "span", SIGNS.get(quality, "") + size_label(count), title=f"{count:,} bytes, {spoken(quality)}"
    )


def badge(quality: Quality) -> Html:
    return tag("span", spoken(quality), class_=f"quality {quality}")


def asset(name: str) -> Html:
    return Html(resources.files("memtraffic").joinpath(name).read_text(encoding="utf-8"))


def document(title: str, body: Iterable[str], scripts: Iterable[bytes] = ()) -> Iterator[bytes]:
    """In pieces, because the scripts can be tens of megabytes. They come last, so the text shows at once."""
    footer = tag("footer", f"memtraffic {__version__}", class_="note")
    yield f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
{tag("title", title)}{tag("style", asset("page.css"))}
</head><body>{tag("main", *body, footer)}
""".encode(errors="replace")
    yield from scripts
    yield b"</body></html>\n"
