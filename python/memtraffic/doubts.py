"""In which ways a figure may be wrong, and the one word for the gravest of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

Direction = Literal["read", "write", "total"]
DIRECTIONS: tuple[Direction, ...] = ("read", "write", "total")
Doubt = Literal["high", "low", "estimated", "modelled", "unknown"]
Quality = Literal["measured", "estimated", "lower_bound", "upper_bound", "modelled", "unavailable"]

# From the mildest doubt to the gravest.
_QUALITY_OF: dict[Doubt, Quality] = {
    "high": "upper_bound",
    "low": "lower_bound",
    "estimated": "estimated",
    "modelled": "modelled",
    "unknown": "unavailable",
}


def ordered(doubts: Iterable[Doubt]) -> tuple[Doubt, ...]:
    return tuple(filter(set(doubts).__contains__, _QUALITY_OF))


def quality_of(doubts: Iterable[Doubt]) -> Quality:
    gravest = ordered(doubts)[-1:]
    return _QUALITY_OF[gravest[0]] if gravest else "measured"


def named_by(quality: Quality) -> tuple[Doubt, ...]:
    """The one doubt that a quality tells of."""
    return tuple(doubt for doubt, word in _QUALITY_OF.items() if word == quality)


def hidden_by(quality: Quality) -> tuple[Doubt, ...]:
    """The milder doubts, which a figure of this quality may or may not have."""
    words = list(_QUALITY_OF.values())
    return tuple(_QUALITY_OF)[: words.index(quality)] if quality in words else ()


@dataclass
class Qualities:
    read: Quality = "unavailable"
    write: Quality = "unavailable"
    total: Quality = "unavailable"

    def of(self, direction: Direction) -> Quality:
        return (self.read, self.write, self.total)[DIRECTIONS.index(direction)]


@dataclass(frozen=True)
class Doubts:
    """`|`, `&` and `-` work on each direction, as they do on sets."""

    read: tuple[Doubt, ...] = ()
    write: tuple[Doubt, ...] = ()
    total: tuple[Doubt, ...] = ()

    @staticmethod
    def each(doubts_of: Callable[[Direction], Iterable[Doubt]]) -> "Doubts":
        return Doubts(*(ordered(doubts_of(direction)) for direction in DIRECTIONS))

    @staticmethod
    def everywhere(*doubts: Doubt) -> "Doubts":
        return Doubts.each(lambda _: doubts)

    def of(self, direction: Direction) -> tuple[Doubt, ...]:
        return (self.read, self.write, self.total)[DIRECTIONS.index(direction)]

    @property
    def qualities(self) -> Qualities:
        return Qualities(*(quality_of(self.of(direction)) for direction in DIRECTIONS))

    def __or__(self, other: "Doubts") -> "Doubts":
        return Doubts.each(lambda d: self.of(d) + other.of(d))

    def __and__(self, other: "Doubts") -> "Doubts":
        return Doubts.each(lambda d: set(self.of(d)) & set(other.of(d)))

    def __sub__(self, other: "Doubts") -> "Doubts":
        return Doubts.each(lambda d: set(self.of(d)) - set(other.of(d)))


UNSTATED = Doubts()
"""Stands, by its identity, for the doubts of a file that has none."""
