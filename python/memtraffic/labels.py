"""Numbers and names as people read them, in the native program's style."""

import re
from itertools import groupby

from memtraffic.doubts import Quality

SECOND = 1_000_000_000
MARKS: dict[Quality, str] = {"estimated": "~", "lower_bound": ">=", "upper_bound": "<="}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return _UNPRINTABLE.sub(
        lambda match: "".join(f"\\x{byte:02x}" for byte in match[0].encode(errors="surrogatepass")), text
    )


def spoken(word: str) -> str:
    """A JSON word with spaces for its underscores."""
    return word.replace("_", " ")


def cpu_list(cpus: list[int]) -> str:
    """As the kernel writes it: "0-3,6"."""
    runs = ([cpu for _, cpu in run] for _, run in groupby(enumerate(cpus), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def event_place(source: str, cpus: list[int], tid: int | None) -> str:
    return " ".join([f"cpu {cpu_list(cpus)}"] * bool(cpus) + [f"tid {tid}"] * bool(tid)) or source


def _three_digits(amount: float, units: tuple[str, ...]) -> str:
    value, unit = float(amount), 0
    while value >= 999.5 and unit + 1 < len(units):
        value /= 1000
        unit += 1
    decimals = 0 if unit == 0 or value >= 99.95 else 1 if value >= 9.995 else 2
    return f"{value:.{decimals}f} {units[unit]}"


def size_label(count: float | None) -> str:
    """Decimal units: "512 B", "1.26 GB"."""
    return "n/a" if count is None else _three_digits(count, ("B", "kB", "MB", "GB", "TB", "PB"))


def marked_size(count: float | None, quality: Quality) -> str:
    return "n/a" if count is None else MARKS.get(quality, "") + size_label(count)


def rate_label(count: int | None, duration_ns: int) -> str:
    return (
        "n/a"
        if count is None or not duration_ns
        else size_label(int(count * (SECOND / duration_ns) + 0.5)) + "/s"
    )


def time_label(duration_ns: int | None) -> str:
    return "n/a" if duration_ns is None else _three_digits(duration_ns, ("ns", "us", "ms", "s"))
