"""The dram source against perf, which watches the same run from outside."""

import csv
import json

import pytest
from guest import debian, image

IMX8_COUNTERS = [0x7F000024, 0x7F000028, 0x7F00002C]  # the three that take any event
IMX8_CONTROLS = [0x7F000004, 0x7F000008, 0x7F00000C]  # their event is in the top byte
IMX8_BYTES_PER_CYCLE = 16  # Linux, tools/perf/pmu-events/arch/arm64/freescale/imx8mq


@pytest.fixture
def load_driver(each_guest):
    loaded = []

    def load(name, path=None):
        each_guest.run(f"insmod {path or f'/drivers/*{name}*'}")
        loaded.append(name)

    yield load
    for name in reversed(loaded):
        each_guest.run(f"rmmod {name}")


def dram_bytes(guest, script):
    guest.run(
        ["memtraffic", "stat", "-a", "--source", "dram", "--json", "-o", "/tmp/out", "sh", "-c", script]
    )
    (row,) = json.loads(guest.read("/tmp/out"))["sources"]
    return [row["read_bytes"], row["write_bytes"]]


def perf_values(guest, events, script):
    report = guest.run(["perf", "stat", "-a", "-x,", "-e", ",".join(events), "sh", "-c", script]).stderr
    return [float(row[0]) for row in csv.reader(report.splitlines())]


def test_debians_imx8_driver_reads_as_it_does_for_perf(each_guest, load_driver, tmp_path):
    load_driver("fsl_imx8_ddr_perf")
    # Plays the controller: a counter gets the value of the event that the driver has put on it.
    script = "".join(
        f"case $(devmem {control}) in 0x2A*) reads={counter};; 0x2B*) writes={counter};; esac; "
        for control, counter in zip(IMX8_CONTROLS, IMX8_COUNTERS, strict=True)
    )
    script += "devmem $reads 32 123456; exec devmem $writes 32 7890"
    clear = "; ".join(f"devmem {register} 32 0" for register in IMX8_CONTROLS + IMX8_COUNTERS)
    each_guest.run(clear)
    cycles = perf_values(each_guest, ["imx8_ddr0/read-cycles/", "imx8_ddr0/write-cycles/"], script)
    assert cycles == [123456, 7890]

    # perf reads once. memtraffic also polls, so it needs counters that a read clears.
    kernel = debian.kernel(each_guest.version)
    (module,) = image.build_modules(kernel, tmp_path / "build", image.HERE / "imx8_counters")
    each_guest.run(clear)
    load_driver("imx8_counters", each_guest.install(module))
    script = """cd /sys/module/imx8_counters/parameters
        echo 100000 >reads; sleep 0.5; echo 123456 >reads; echo 7890 >writes"""
    assert dram_bytes(each_guest, script) == [count * IMX8_BYTES_PER_CYCLE for count in cycles]


def test_terms_scale_and_unit_are_read_as_perf_reads_them(each_guest, load_driver):
    load_driver("memory_controller")
    script = """cd /sys/module/memory_controller/parameters
        echo $(($(cat reads) + 49152)) >reads; echo $(($(cat writes) + 8192)) >writes"""
    mebibytes = perf_values(
        each_guest, ["uncore_imc_0/cas_count_read/", "uncore_imc_0/cas_count_write/"], script
    )
    assert mebibytes == [3, 0.5]
    assert dram_bytes(each_guest, script) == [value * 2**20 for value in mebibytes]
