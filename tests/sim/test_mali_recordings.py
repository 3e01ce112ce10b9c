"""The Mali source against reference data: what the real kbase driver answered, and Arm's tables."""

import csv
import re

import pytest
import support
from sim.mali_devices import Sessions, machine, stat
from sim.simulator import play

STATED_TOTALS = re.compile(r"^\| `(\S+\.txt)` \|[^|]*\| (?:(\d+), (\d+))?", re.M)
BLOCKS = ("fe", "tiler", "mem", "core")


def table(name):
    lines = support.reference_data(f"hardware/{name}").read_text().splitlines()
    return list(csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t"))


def replay(text, totals):
    board, recording = machine("kbase_replay", text=text)
    sessions = Sessions(board)
    refusal = sessions.ask("open mali")
    if not totals:
        assert "vinstr: set-up" in refusal
        return
    assert refusal == ""
    read = write = 0
    clamped = False
    full_bytes = 0xFFFFFFFF * 8  # one slice of the narrowest bus
    for sample in recording.samples:
        recording.upcoming.append(sample)
        read += int(sample.expected["read_bytes"])
        write += int(sample.expected["write_bytes"])
        # A sum past 32 bits is exact in these recordings, but nothing shows that no part of it filled up.
        clamped |= int(sample.expected["read_bytes"]) >= full_bytes
        assert sessions.read()[:3] == (read, write, "lower_bound" if clamped else "measured")
    assert (read, write) == totals
    assert sessions.run.wait().status == 0


def test_every_recording_gives_its_stated_totals():
    folder = support.reference_data("devices/kbase")
    stated = STATED_TOTALS.findall((folder / "README.md").read_text())
    assert stated
    assert {name for name, *_ in stated} == {path.name for path in folder.glob("*.txt")}
    for name, read, write in stated:
        print(name)
        replay((folder / name).read_text(), read and (int(read), int(write)))


def machine_for(product):
    version = (
        "11.13" if product["family"] == "Midgard" else "1.31" if product["front_end"] == "CSF" else "11.38"
    )
    shape = {"core_mask": (1 << int(product["min_cores"])) - 1, "values": int(product["values_per_block"])}
    return machine(gpu_id=int(product["id"], 16) << 16, version=version, **shape)


@pytest.mark.slow
def test_every_product_is_named_and_measured():
    for product in table("mali-products.tsv"):
        board, _ = machine_for(product)
        command = play(read=6400, write=1280, engine="gpu")
        row = board.run("stat", "--json", "--source", "mali", "--", *command).source("mali")
        assert (row["read_bytes"], row["write_bytes"]) == (6400, 1280)
        assert f"({product['name']}," in row["method"]
        assert f"counters {product['read_beats_index']} and {product['write_beats_index']}" in row["method"]


def count_events(product, counters, names):
    """Gives each counter its own count, and returns those counts and the events that were reported."""
    board, driver = machine_for(product)
    counts = {row["name"]: 1_000_003 + at * 7919 % 1009 * 1000 for at, row in enumerate(counters)}

    def work():
        for row in counters:
            driver.gpu.count(BLOCKS.index(row["block"]), int(row["index"]), counts[row["name"]])

    result = stat(board, "-e", ",".join(names), during=work)
    shifted = {row["name"]: counts[row["name"]] << int(row["shift"]) for row in counters}
    return shifted, result.json


@pytest.mark.slow
def test_every_counter_and_metric_of_every_layout_agrees_with_arms_tables():
    all_counters, all_metrics = table("mali-counters.tsv"), table("mali-derived.tsv")
    for layout, product in {
        row["layout"]: row for row in table("mali-products.tsv") if row["layout"] != "-"
    }.items():
        counters = [row for row in all_counters if row["layout"] == layout]
        values, result = count_events(product, counters, [row["name"] for row in counters])
        assert {event["name"]: event["count"] for event in result["events"]} == values

        formulas = {row["name"]: row["formula"] for row in all_metrics if layout in row["layouts"].split(",")}
        values, result = count_events(product, counters, formulas)
        values |= {
            "MALI_CONFIG_SHADER_CORE_COUNT": int(product["min_cores"]),
            "MALI_CONFIG_L2_CACHE_COUNT": 2,
            "MALI_CONFIG_EXT_BUS_BYTE_SIZE": 16,
            "MALI_CONFIG_TIME_SPAN": result["duration_ns"] / 1e9,
        }
        expected = {name: evaluate(name, formulas, values) for name in formulas}
        assert {event["name"]: event["value"] for event in result["events"]} == pytest.approx(
            expected, rel=1e-5
        )


def evaluate(name, formulas, values):
    if name in values:
        return values[name]
    arithmetic = re.sub(r"M\w+", lambda word: str(evaluate(word[0], formulas, values)), formulas[name])
    assert re.fullmatch(r"(min|max|[-+*/(), .\de])+", arithmetic)
    return max(0, eval(arithmetic))
