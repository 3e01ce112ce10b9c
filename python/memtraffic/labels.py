"""Numbers and names as people read them, in the native program's style."""

import re

SECOND = 1_000_000_000
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return _UNPRINTABLE.sub(
        lambda match: "".join(f"\\x{byte:02x}" for byte in match[0].encode(errors="surrogatepass")), text
    )


def _three_digits(amount: int, units: tuple[str, ...]) -> str:
    value, unit = float(amount), 0
    while value >= 999.5 and unit + 1 < len(units):
        value /= 1000
        unit += 1
    decimals = 0 if unit == 0 or value >= 99.95 else 1 if value >= 9.995 else 2
    return f"{value:.{decimals}f} {units[unit]}"


def size_label(count: int | None) -> str:
    """Decimal units: "512 B", "1.26 GB"."""
    return "n/a" if count is None else _three_digits(count, ("B", "kB", "MB", "GB", "TB", "PB"))


def rate_label(count: int | None, duration_ns: int) -> str:
    return "n/a" if count is None or not duration_ns else size_label(count * SECOND // duration_ns) + "/s"


def time_label(duration_ns: int | None) -> str:
    return "n/a" if duration_ns is None else _three_digits(duration_ns, ("ns", "us", "ms", "s"))
