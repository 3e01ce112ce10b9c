"""Helpers for the tests that run a marked program."""

import json

import support


def marked(*steps):
    """The command line of tests/programs/marked.c following these steps."""
    return [str(support.program("marked")), *steps]


def region(result, name, source="cpu"):
    """A region's fields together with those of one of its sources."""
    (found,) = [each for each in result["regions"] if each["name"] == name]
    (row,) = [each for each in found["sources"] if each["name"] == source]
    return found | row


def whole_lines(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]
