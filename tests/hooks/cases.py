"""What the steps of subject.c should give, however the threads are stopped."""

from pathlib import Path
from typing import NamedTuple

import pytest

HERE = Path(__file__).parent
MEGABYTE = 2**20
SUBJECT = [HERE / "subject.c", HERE / "runtime.c", HERE / "awkward.S"]
AWKWARD = ("starts_with_load", "starts_with_address", "starts_with_jump", "starts_with_test")


class Region(NamedTuple):
    count: int
    megabytes: int | None  # read by all its instances; None if that depends on a race
    unfinished: int = 0


CASES = {
    "calls": ("--region work --mark lap=work", {"work": Region(3, 6), "lap": Region(2, 6, unfinished=1)}),
    "recursion": ("--region ping", {"ping": Region(2, 8)}),
    "delegate": ("--region delegate", {"delegate": Region(1, 3)}),
    "race": ("--region tick", {"tick": Region(200, None)}),
    "children": ("--region work --region split", {"work": Region(5, 10), "split": Region(1, None)}),
    "jumps": ("--region risky", {"risky": Region(3, 6, unfinished=2)}),
    "generate": ("--tokens --expect token=2MiB", {"prefill": Region(2, 7), "token": Region(3, 6)}),
    "process": ("--tokens --expect token=2MiB", {"prefill": Region(1, 4), "token": Region(2, 4)}),
    "frames": ("--frames", {"frame": Region(8, 8, unfinished=1)}),
    "ifunc": ("--region dispatched", {"dispatched": Region(2, 4)}),
    "awkward": (
        " ".join(f"--region first={name}" for name in AWKWARD)
        + " --region add_one --region calls_in_every_way --mark starts_with_loop --region throws",
        {
            "first": Region(5, 0),
            "add_one": Region(9, 0),
            "calls_in_every_way": Region(1, 0),
            "starts_with_loop": Region(1, 0, unfinished=1),
            "throws": Region(0, None, unfinished=1),
        },
    ),
}

# Steps of own_traps.c, and the exit status that they end with.
OWN_TRAPS = {
    "handle start_workers send_often show end_workers show": 0,
    "ignore start_workers send_often end_workers show in_child": 0,
    "handle block tick send tick tick show unblock show in_child": 0,
    "block_all tick show in_child unblock tick show": 0,
    "handle in_handler tick send show block_all_unseen tick show": 0,
    "handle_with_calls send send tick show": 0,
    "handle_once block tick unblock send block tick unblock show send": 133,
    "handle tick send show reset_unseen send": 133,
    "handle block tick show crash": 133,
    "ignore tick send show crash": 133,
}


def check(result, expected, tolerance=0.0, slack_bytes=0):
    regions = {region["name"]: region for region in result["regions"]}
    assert (set(regions), result.get("warnings", [])) == (set(expected), []), result
    for name, (count, megabytes, unfinished) in expected.items():
        assert (regions[name]["count"], regions[name]["unfinished"]) == (count, unfinished), regions[name]
        read = regions[name]["sources"][0]["read_bytes"]
        if megabytes is not None:
            assert read == pytest.approx(megabytes * MEGABYTE, rel=tolerance, abs=slack_bytes or None), (
                regions[name]
            )
