"""Sampling on the real arm64 PMU driver's interrupts, and decoding its registers."""

import subprocess

import pytest
import support
from attribution.profiles import HERE, codes, line_of, lines, report, row
from guest.image import COMPILER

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


def test_the_recorder_names_heap_blocks_on_arm64(guest, tmp_path):
    agents, program = support.ROOT / "src/agents", tmp_path / "nine_to_one_dynamic"
    library = tmp_path / "libmemtraffic-malloc.so"
    compiler = [COMPILER, "-O2", "-g", "-D_GNU_SOURCE", f"-I{agents.parent}", "-o"]
    sources = [agents / "channel.c", *agents.glob("native/*.c")]
    subprocess.run(
        [*compiler, library, *sources, "-shared", "-fPIC", "-fno-builtin", "-static-libgcc"], check=True
    )
    subprocess.run([*compiler, program, HERE / "nine_to_one.c"], check=True)
    guest.install(library)
    guest.run(
        f"memtraffic record --objects --sample-event cycles -o /tmp/heap.jsonl -- {guest.install(program)} 40"
    )
    table = report(guest.pull("/tmp/heap.jsonl", tmp_path / "run.jsonl"), "site", "--symfs", program)
    hot, cold = (row(table, line_of("nine_to_one.c", marker)) for marker in ("hot", "cold"))
    assert hot["weight"] > 2 * cold["weight"] and hot["function"] == "add_up"
    assert table["measure"]["name"] == "memory_time"
