"""The little that we must understand of a device verb's arguments: its files and its command."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memtraffic.adb.transfer import Copy

_RESULT_FLAGS = ("-o", "--output", "--dump")
# Without these, a flag's value could not be told from the start of the command.
# A test compares the list with the program's own help.
FLAGS_WITH_VALUES = {
    *_RESULT_FLAGS,
    *("-p", "--pid", "-t", "--tid", "--app", "--duration", "-I", "--interval", "--source", "--cpu"),
    *("-e", "--event", "--group", "-r", "--repeat", "--expect", "--budget", "--idle", "--cache"),
    *("--sample-event", "--period", "--object-size", "--push", "--surface", "--skip", "--region", "--mark"),
    "--npu-reads",
}


@dataclass
class CommandLine:
    verb: str
    options: list[str] = field(default_factory=list)
    command: list[str] = field(default_factory=list)
    result_flag: str = ""
    result_file: str | None = None
    to_push: list[str] = field(default_factory=list)
    pushed: list[Copy] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)

    def words(self, *more_options: str) -> list[str]:
        return [self.verb, *more_options, *self.options, *(["--", *self.command] if self.command else [])]


def _split_flag(word: str) -> tuple[str, str | None]:
    """The flag, and the value that is joined to it as in --flag=value, -fvalue or -f=value."""
    if word.startswith("--"):
        flag, equals, value = word.partition("=")
        return flag, value if equals else None
    return word[:2], word[2:].removeprefix("=") if word[2:] else None


class Option(NamedTuple):
    flag: str
    value: str | None
    words: list[str]


def options_in(arguments: Sequence[str]) -> Iterator[Option]:
    """Those that come before the command."""
    rest = list(arguments)
    while rest and rest[0].startswith("-") and rest[0] != "--":
        words = [rest.pop(0)]
        flag, value = _split_flag(words[0])
        if flag in FLAGS_WITH_VALUES and value is None and rest and not rest[0].startswith("--"):
            value = rest.pop(0)
            words.append(value)
        yield Option(flag, value, words)


class Options:
    """A verb's options, each with the words that it was written in."""

    def __init__(self, words: Sequence[str]) -> None:
        self._all = list(options_in(words))

    def has(self, *flags: str) -> bool:
        return any(option.flag in flags for option in self._all)

    def values(self, *flags: str) -> list[str]:
        return [option.value or "" for option in self._all if option.flag in flags]

    def last(self, *flags: str) -> str | None:
        return next(reversed(self.values(*flags)), None)

    def only(self, *flags: str) -> list[str]:
        return [word for option in self._all if option.flag in flags for word in option.words]

    def without(self, *flags: str) -> list[str]:
        return [word for option in self._all if option.flag not in flags for word in option.words]


def parse(arguments: list[str]) -> CommandLine:
    """Anything wrong is passed on as it is, for the program on the phone to complain of."""
    line = CommandLine(arguments[0])
    rest = arguments[1:]
    for flag, value, words in options_in(arguments[1:]):
        del rest[: len(words)]
        if flag in _RESULT_FLAGS and value:
            line.result_flag, line.result_file = flag, value
        elif flag == "--push":
            line.to_push.append(value or "")
        else:
            line.options += words
    line.command = rest[1:] if rest[:1] == ["--"] else rest
    return line
