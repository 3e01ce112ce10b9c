"""`diff --by`, on made-up recordings."""

import json

import pytest
from attribution.story import BUSES, CLOCK, Story
from memtraffic import diff
from memtraffic.errors import MemtrafficError

MB = 10**6


def run(path, tokens, arrays, first_line=10, events=BUSES):
    """main makes the arrays on lines that follow each other. Each is given as its megabytes in a token."""
    story = Story(path, events, read_bytes=10**12)
    story.add("name", 0, id=100, name="long[]", file="", line=0)
    for number, (name, megabytes) in enumerate(arrays.items(), 1):
        address = number << 30
        story.add("name", 0, id=number, name="main", file="App.java", line=first_line + number)
        story.add(
            "object", 1, id=number, address=address, size=MB, weight=MB, frames=[number], **{"class": 100}
        )
        story.add("range", 2, address=address, size=MB, name=name)
        story.touch(3, address, 50)
        for token in range(tokens):
            story.touch(105 + 10 * token, address, megabytes)
    for token in range(tokens):
        story.region("token", 100 + 10 * token, 109 + 10 * token, sum(arrays.values()) * MB)
    return story.save()


def compared(before, after, *arguments, form="json"):
    output = before.with_name("diff")
    assert diff.main([str(before), str(after), "--format", form, "-o", str(output), *arguments]) == 0
    return json.loads(output.read_text())["by"] if form == "json" else output.read_text()


@pytest.fixture
def runs(tmp_path):
    """An edit moved the lines down by one, and the second run is longer."""
    before = run(tmp_path / "before", 4, {"blk.0.up": 40, "blk.1.<up>": 10})
    return before, run(tmp_path / "after", 8, {"blk.0.up": 41, "blk.1.<up>": 30}, first_line=11)


@pytest.mark.parametrize(
    ("view", "changes"),
    [
        ("tensor", [("blk.1.<up>", 10, 30), ("blk.0.up", 40, 41)]),
        ("site", [("long[] from main (App.java:13)", 10, 30), ("long[] from main (App.java:12)", 40, 41)]),
        ("function", [("work", 50, 71)]),
    ],
)
def test_a_change_is_traced_for_each_token(runs, view, changes):
    rows = compared(*runs, "--by", view, "--region", "token")["rows"]
    assert [(one[view], one["before"] / MB, one["after"] / MB) for one in rows] == changes


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_only_the_small_change_is_called_noise(runs, form):
    text = compared(*runs, "--by", "tensor", "--region", "token", form=form)
    assert text.count("within sampling noise") == 1 and "+20.0 MB" in text
    assert {"text": "~", "markdown": "&#126;", "html": "≈\xa0"}[form] + "30.0 MB" in text
    assert "estimated: the cpu source" in text
    assert ("<up>" in text) == (form == "text")


def test_time_is_not_compared_with_bytes(runs, tmp_path):
    on_a_clock = run(tmp_path / "clock", 4, {"a": 1}, events=CLOCK)
    with pytest.raises(MemtrafficError, match=r"read bytes .* memory time"):
        compared(runs[0], on_a_clock, "--by", "function")
