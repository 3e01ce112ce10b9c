"""`doctor`: the clusters, and why a source does not work."""

import csv
import errno
import json
import re

import pytest
import support
from sim.simulator import device

CPU_FOLDER = "/sys/devices/system/cpu/"


def clusters_of(cpuinfo, present):
    files = {"/proc/cpuinfo": cpuinfo, CPU_FOLDER + "present": present}
    phone = device("pixel4", midr_files=False, perf_errno=errno.EACCES, files=files)
    return phone.run("doctor", "--json").json["clusters"]


def test_it_shows_each_cluster_and_where_its_width_is_from():
    report = device("pixel6").run("doctor", "--json").json
    keys = ("cpus", "core", "bytes_per_count", "bytes_per_count_from", "free_counters")
    assert [tuple(cluster[key] for key in keys) for cluster in report["clusters"]] == [
        ([0, 1, 2, 3], "Cortex-A55", 16, "probe", 6),
        ([4, 5], "Cortex-A76", 16, "probe", 6),
        ([6, 7], "Cortex-X1", 32, "probe", 6),
    ]
    assert {"cpu", "cpu-exit", "mali"} <= {row["name"] for row in report["sources"]}
    assert "adb root" in report["system_wide_blocked"]["fix"]


def test_a_blocked_source_comes_with_the_command_that_lifts_it():
    result = device("pixel4", paranoid=3).run("doctor")
    assert result.status == 0
    assert "fix: adb shell setprop security.perf_harden 0" in result.stdout


def test_with_no_pmu_it_says_that_root_will_not_help():
    assert "root will not help" in device("vm").run("doctor", "--json").unavailable("cpu")["reason"]


def test_it_notices_counters_that_open_and_never_move():
    assert "never move" in device("pixel4", stuck=True).run("doctor", "--json").unavailable("cpu")["reason"]
    one_cluster = device("pixel4", clusters={"big": {"stuck": True}}).run("doctor", "--json")
    assert "counter_stuck" in one_cluster.note_codes("cpu")


def test_an_offline_cpu_is_taken_for_those_that_share_its_clock():
    little, big = device("pixel4", offline=[4]).run("doctor", "--json").json["clusters"]
    assert (little["offline_cpus"], big["cpus"], big["offline_cpus"]) == ([], [5, 6, 7], [4])


REAL_DEVICES = {
    "snapdragon-8-elite": [("Oryon", [0, 1, 2, 3, 4, 5]), ("Oryon", [6, 7])],
    "tensor-g1": [("Cortex-A55", [0, 1, 2, 3]), ("Cortex-A76", [4, 5]), ("Cortex-X1", [6, 7])],
    "cix-p1": [("Cortex-A720", [0, 5, 6, 7, 8, 9, 10, 11]), ("Cortex-A520", [1, 2, 3, 4])],
    "galaxy-s9-us": [("Kryo 3xx Silver", [0, 1, 2, 3]), ("Kryo 3xx Gold", [4, 5, 6, 7])],
    "galaxy-s7-global": [("Cortex-A53", [0, 1, 2, 3]), ("Exynos M1/M2", [4, 5])],
    "nexus6p": [("Cortex-A53 (uncertain)", [0, 1, 2, 3, 4, 5, 6, 7])],
}


@pytest.mark.parametrize("name", REAL_DEVICES)
def test_real_devices_give_their_clusters(name):
    cpuinfo = support.reference_data(f"devices/{name}.cpuinfo").read_bytes()
    found = clusters_of(cpuinfo, "0-11" if name == "cix-p1" else "0-7")
    assert [(cluster["core"], cluster["cpus"]) for cluster in found] == REAL_DEVICES[name]


@pytest.mark.slow
def test_every_reference_core_is_known_with_its_measured_width():
    with support.reference_data("hardware/cpu-cores.tsv").open() as file:
        cores = list(csv.DictReader(file, delimiter="\t"))
    entry = (
        "processor: {}\nCPU implementer: {implementer}\nCPU variant: 0\nCPU part: {part}\nCPU revision: 0\n"
    )
    for first in range(0, len(cores), 8):
        batch = cores[first : first + 8]
        cpuinfo = "\n".join(entry.format(cpu, **core) for cpu, core in enumerate(batch))
        for core, found in zip(batch, clusters_of(cpuinfo, f"0-{len(batch) - 1}"), strict=True):
            assert found["core"] == core["name"]
            if core["bytes_evidence"].startswith("measured"):
                assert (found["bytes_per_count"], found["bytes_per_count_from"]) == (
                    int(core["bytes_per_bus_count"]),
                    "table",
                )
            elif found["events"].startswith("bus"):
                assert found["bytes_per_count_from"] in ("guess", None)


def test_a_dump_goes_to_its_file_and_an_unwritable_one_is_refused(tmp_path):
    phone = device("pixel4")
    assert "Clusters" in phone.run("doctor", "--dump", tmp_path / "dump").stdout
    assert json.loads((tmp_path / "dump").read_text())
    refused = phone.run("doctor", "--dump", tmp_path / "no" / "dump")
    assert (refused.status != 0, refused.stdout) == (True, "")


def first_screen(phone, *flags):
    text = phone.run("doctor", *flags).stdout
    return text[: text.index("Clusters")], text


def test_it_opens_with_what_can_be_measured_and_what_would_unblock_more():
    phone = device("pixel8", drivers={"kgsl": {"gpu": "830", "switch": 0}})
    screen, whole = first_screen(phone)
    assert len(screen.splitlines()) < 20
    assert re.search(r"CPU +yes: bytes read and written by your program, in user mode only", screen)
    assert re.search(r"GPU +no: the perfcounter switch is off", screen)
    assert [
        step for step in ("--unlock", "--root", "--user-only", "calibrate --save") if step not in screen
    ] == []
    assert "Android 16" in whole and "sudo" not in whole


@pytest.mark.slow
def test_hardware_that_the_phone_lacks_is_only_for_verbose():
    phone = device("pixel6")
    assert not re.search("(?i)adreno|snapdragon|qprof", first_screen(phone)[1])
    assert "no Adreno GPU" in first_screen(phone, "--verbose")[1]


@pytest.mark.slow
def test_a_source_that_opens_and_gives_no_sample_does_not_work():
    phone = device("pixel6", drivers={"kbase": {"refusals": {"get": errno.EACCES}}})
    assert "Permission denied" in phone.run("doctor", "--json").unavailable("mali")["reason"]
    assert re.search(r"GPU +no: ", first_screen(phone)[0])


@pytest.mark.parametrize("governor", ["mem_latency", "performance"])
def test_freeing_counters_is_advised_and_claimed_only_where_a_governor_holds_them(governor):
    files = {"/sys/class/devfreq/cpu0-lat/governor": governor}
    phone = device("pixel4", root=True, free_counters=0, files=files)
    assert ("--use-devfreq-counters" in phone.run("doctor").stdout) == (governor == "mem_latency")
    run = phone.run("stat", "--use-devfreq-counters", "--", "true")
    assert ("found no mem_latency governor" in run.stderr) == (governor != "mem_latency")


@pytest.mark.parametrize("switch", [0, 1])
def test_asking_for_the_gpu_brings_no_word_of_one_that_the_phone_lacks(switch):
    phone = device("pixel4", drivers={"kgsl": {"gpu": "640", "switch": switch}})
    assert "mali" not in phone.run("stat", "--source", "cpu,gpu", "--", "true").stderr
    assert "mali is unavailable" in phone.run("stat", "--source", "cpu,gpu,mali", "--", "true").stderr
    assert "mali is unavailable" in device("pixel4").run("stat", "--source", "cpu,gpu", "--", "true").stderr
