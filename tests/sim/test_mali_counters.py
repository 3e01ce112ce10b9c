"""Raw Mali counters and derived metrics."""

import re

import pytest
from sim.mali_devices import G52, G610, G715, NO_KINSTR, machine, stat
from sim.simulator import play
from sim.simulator.drivers.mali_gpu import CORE, FRONT_END, MEMORY, TILER


def events(board, driver, names, counts):
    def work():
        for (block, index), amount in counts.items():
            driver.gpu.count(block, index, amount)

    return {event["name"]: event for event in stat(board, "-e", names, during=work).json["events"]}


@pytest.mark.parametrize(
    ("driver", "options"), [("kbase", {}), ("kbase", NO_KINSTR), ("panfrost", G52 | {"core_mask": 0x105})]
)
def test_counters_of_every_block_are_summed_over_instances_in_any_letter_case(driver, options):
    counts = {(FRONT_END, 6): 1001, (TILER, 4): 2002, (MEMORY, 26): 3003, (CORE, 4): 4004}
    names = "maligpuactivecy,MALITILERACTIVECY,MaliL2CacheRdLookup,MaliFragActiveCy"
    found = events(*machine(driver, **options), names, counts)
    assert {name: (event["count"], event["quality"]) for name, event in found.items()} == {
        "MaliGPUActiveCy": (1001, "measured"),
        "MaliTilerActiveCy": (2002, "measured"),
        "MaliL2CacheRdLookup": (3003, "measured"),
        "MaliFragActiveCy": (4004, "measured"),
    }


def test_metrics_use_the_gpus_shape_and_show_no_inputs():
    counts = {(FRONT_END, 4): 1000, (MEMORY, 33): 1000, (MEMORY, 32): 10, (MEMORY, 37): 11}
    names = "MaliExtBusRdStallRate,MaliExtBusRdBy,MaliExtBusRdLat384,MaliL2CacheRdMissRate"
    found = events(*machine(**G610, version="1.31"), names, counts)
    assert {name: event["value"] for name, event in found.items()} == {
        "MaliExtBusRdStallRate": 25,  # one slice in four
        "MaliExtBusRdBy": 160,
        "MaliExtBusRdLat384": 0,  # not 2^64 - 1
        "MaliL2CacheRdMissRate": None,  # of no lookups
    }


def test_the_g715s_faulty_active_counter_is_avoided():
    found = events(
        *machine(**G715, version="1.31"), "MaliGPUActiveCy", {(FRONT_END, 4): 1, (FRONT_END, 6): 500}
    )
    assert found["MaliGPUActiveCy"]["value"] == 500


@pytest.mark.parametrize(("options", "value"), [({}, 77), (NO_KINSTR, None)])
def test_a_counter_that_vinstr_cuts_off_is_unknown(options, value):
    found = events(
        *machine(**G715, version="1.20", **options), "MaliRTUTriIssueCy,MaliRTUIssueCy", {(CORE, 86): 77}
    )
    assert [event["value"] for event in found.values()] == [value, value]


def test_saturation_marks_only_what_depends_on_it():
    counts = {(FRONT_END, 6): 2**33, (TILER, 4): 5}
    found = events(*machine(**NO_KINSTR), "MaliGPUActiveCy,MaliTilerUtil,MaliTilerActiveCy", counts)
    assert [event["quality"] for event in found.values()] == ["lower_bound", "estimated", "measured"]


@pytest.mark.parametrize(
    ("options", "name", "words"),
    [
        ({}, "MaliCSFMCUUtil", "Mali-G78 has no counter 'MaliCSFMCUUtil'"),
        ({}, "MaliGPUActive", "has no counter"),
        ({"gpu_id": 0x08600000, "version": "11.13"}, "MaliGPUActiveCy", "no counter names for Mali-T860"),
        ({"gpu_id": 0xA86F0000}, "MaliGPUActiveCy", "0xa86f0000"),
    ],
)
def test_a_name_that_this_gpu_lacks_is_refused(options, name, words):
    result = machine(**options)[0].run("stat", "-e", name, "--", *play())
    assert result.status == 2
    assert words in result.stderr


def test_list_shows_this_gpus_names_and_starts_no_reader():
    board, driver = machine()
    listing = board.run("list").stdout
    assert all(text in listing for text in ("Mali-G78 memory", "MaliExtBusRdBt * beat_bytes"))
    assert "MaliCSF" not in listing
    assert driver.readers_opened == 0


def test_every_event_of_a_g1_fits_at_once():
    board, _ = machine(**G715 | {"gpu_id": 0xE8000000}, version="1.38")
    names = set(re.findall(r"^ *(Mali[A-Z]\w+)", board.run("list").stdout, re.M))
    result = board.run("stat", "--json", "-e", ",".join(names), "--", *play())
    assert len(names) > 256
    assert {event["name"] for event in result.json["events"]} == names
