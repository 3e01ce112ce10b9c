"""Sampling on the real arm64 PMU driver's interrupts, and decoding its registers."""

import pytest
from attribution.profiles import HERE, codes, line_of, lines, report

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("cpu", [0, 7])
def test_sampling_and_decoding_name_the_right_array(guest, tmp_path, cpu):
    program = guest.compile(HERE / "nine_to_one.c")
    remote = f"/tmp/objects-{cpu}.jsonl"
    record = f"memtraffic record --objects --sample-event r11 --period 2000003 -o {remote}"
    guest.run(f"{record} -- taskset -c {cpu} {program} 40 global")
    path = guest.pull(remote, tmp_path / "run.jsonl")
    assert lines(path, "sampler")[0]["registers"] == "arm64"

    table = report(path, "access", "--symfs", guest.folder / "nine_to_one")
    hot, cold = [one for one in table["rows"] if one["function"] == "add_up" and one["kind"] != "unplaced"][
        :2
    ]
    assert (hot["site"], cold["kind"]) == ("hot_global (nine_to_one)", "mapping")
    assert f"nine_to_one.c:{hot['line']}" == line_of("nine_to_one.c", "read")
    assert 0.8 < hot["weight"] / (hot["weight"] + cold["weight"]) < 0.97
    assert "no_recorder" in codes(table["notes"])


def test_each_cluster_samples_its_event_of_traffic(guest, play, tmp_path):
    """Played counts overflow the real counter inside a write, so the samples are the kernel's."""
    steps = " ".join(f"cpu={cpu}" + " 0x60=200000" * 10 for cpu in (0, 4, 7))
    guest.run(f"memtraffic record --stacks -o /tmp/bus.jsonl -- {play} {steps}")
    path = guest.pull("/tmp/bus.jsonl", tmp_path / "run.jsonl")
    assert {event["name"] for event in lines(path, "sampler")[0]["events"]} == {"BUS_ACCESS_RD"}
    assert {sample["cpu"] for sample in lines(path, "stack")} == {0, 4, 7}
    table = report(path, "function", "--symfs", guest.folder / "play")
    assert table["total"] == lines(path, "end")[0]["result"]["sources"][0]["read_bytes"]
    assert table["rows"][0]["function"].startswith("[kernel] for") and "write" in table["rows"][0]["function"]
