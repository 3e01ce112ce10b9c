"""`doctor --dump`, and the way from a dump back to a simulated device."""

import json
import os

import pytest
from sim.simulator import device, play
from sim.simulator.from_dump import write_device

SECRET = "5ec2e7"


def dump_of(machine):
    path = machine.home / "dump.json"
    machine.run("doctor", "--dump", str(path))
    return json.loads(path.read_text())


@pytest.mark.parametrize(
    ("name", "root"), [("pixel6", True), ("pixel4", False), ("intel-laptop", True), ("vm", False)]
)
def test_a_device_made_from_a_dump_is_seen_as_the_original(name, root, tmp_path):
    original = device(name, root=root)
    dump = dump_of(original)
    write_device(dump, tmp_path / "copy")
    copy = device(str(tmp_path / "copy"), root=root)
    assert dump_of(copy) | {"gpus": dump["gpus"]} == dump  # drivers are added by hand
    assert copy.run("doctor", "--json").json["clusters"] == original.run("doctor", "--json").json["clusters"]


def test_a_device_made_from_a_dump_counts(tmp_path):
    write_device(dump_of(device("pixel4")), tmp_path / "copy")
    result = device(str(tmp_path / "copy")).run("stat", "--json", "--", *play(read=64e6, cpu=5))
    assert result.source("cpu")["read_bytes"] == result.played.read


def test_a_dump_has_the_hardware_and_no_identifier():
    cpuinfo = device("pixel6").files["/proc/cpuinfo"] + f"\nSerial\t\t: {SECRET}\nUID\t: {SECRET}\n"
    files = {
        "/proc/cpuinfo": cpuinfo,
        "/sys/devices/soc0/serial_number": SECRET,
        "/sys/devices/soc0/soc_id": "339",
    }
    dump = dump_of(device("pixel6", root=True, files=files, properties={"ro.serialno": SECRET}))
    assert SECRET not in json.dumps(dump)
    assert dump["properties"]["ro.product.model"] == "Pixel 6"
    assert dump["files"]["/proc/cpuinfo"].count("CPU part") == 8
    assert dump["files"]["/sys/devices/soc0/soc_id"] == "339\n"
    assert dump["files"]["/sys/bus/event_source/devices/armv8_cortex_x1/cpus"] == "6-7\n"
    assert "/sys/devices/system/cpu/cpu7/cache/index0/size" in dump["files"]


def test_a_dump_has_the_gpu_and_the_calibration():
    phone = device("pixel4", drivers={"kgsl": {}})
    path = phone.home / "calibration"
    path.write_text("version = 1\n")
    phone.run("doctor", "--dump", str(phone.home / "dump.json"), env={"MEMTRAFFIC_CALIBRATION": str(path)})
    dump = json.loads((phone.home / "dump.json").read_text())
    assert dump["calibration"] == "version = 1\n"
    assert "Adreno" in dump["gpus"]["adreno"]["product"]


@pytest.mark.parametrize("name", ["link", "pipe"])
def test_a_link_or_a_pipe_in_the_calibrations_place_is_left_out(name, tmp_path):
    (tmp_path / "private").write_text(SECRET)
    (tmp_path / "link").symlink_to(tmp_path / "private")
    os.mkfifo(tmp_path / "pipe")
    result = device("vm").run("doctor", "--dump", "-", env={"MEMTRAFFIC_CALIBRATION": str(tmp_path / name)})
    assert json.loads(result.stdout)["calibration"] is None


def test_a_path_outside_the_folder_is_refused(tmp_path):
    dump = dump_of(device("vm"))
    dump["files"]["/sys/../../../outside"] = ""
    with pytest.raises(ValueError, match="outside"):
        write_device(dump, tmp_path / "copy")
    assert not list(tmp_path.iterdir())


def test_a_dump_has_what_the_next_chips_memory_counters_need():
    drivers = {"swpm": {}, "wow": {}, "llcc": {"chip": "canoe"}, "gem": {}}
    files = dump_of(device("pixel6", root=True, drivers=drivers))["files"]
    text = "".join(files.values())
    assert all(words in text for words in ("Freq 3200Mhz", "TRANSFER_DATA", "qcom,canoe-llcc"))
    assert "/sys/bus/event_source/devices/fabric7/events/total-bytes-read" in files
