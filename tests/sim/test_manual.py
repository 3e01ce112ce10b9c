"""The manual's examples, as they are written, on simulated devices. Only the guest's tests may use --adb."""

import re
import shlex
import sys

import pytest
import support
from sim.controllers import IMX8
from sim.marking import marked
from sim.simulator import device

pytestmark = pytest.mark.slow

TOKEN = ["mark token", "play 16000000 1600000", "gpu 6400000 640000", "npu 3200000 320000", "sleep 70"]
SNAPDRAGON = {"root": True, "drivers": {"kgsl": {"switch": 0}, "tracefs": {}, "bwmon": {}, "qprof": {}}}
# The device that a page speaks of, and what its examples must show of the workload.
PAGES = {
    "cpu": ("pixel4", {"root": True}, ["bus_access_rd", "event_interval"]),
    "mali": ("pixel6", {"drivers": {"kbase": {}}}, ["19.2 MB", "MaliL2CacheRdMissRate"]),
    "qualcomm": ("vm", SNAPDRAGON, ["19.2 MB", "VBIF_READ_BEATS_SP", "qprof-npu  ", "bwmon  "]),
    "dram": ("a53-a73", {"root": True, "uncore": {"imx8_ddr0": IMX8}}, ["dram, system"]),
    "model": ("vm", {}, ["modelled"]),
    "reports": ("pixel6", {}, ["48.0 MB", "\nsource,,cpu,"]),
}


def blocks(page, languages):
    text = (support.ROOT / f"docs/{page}.md").read_text()
    return [
        code
        for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S)
        if language in languages
    ]


@pytest.fixture
def folder(tmp_path):
    """Has the programs and files that examples name."""
    workload = f"exec {shlex.join(marked('repeat 3', *TOKEN, 'done', 'end token', 'sleep 60'))}"
    scripts = dict.fromkeys(["bench", "app", "render"], workload)
    scripts |= {"memtraffic": f'exec {shlex.quote(sys.executable)} -m memtraffic "$@"', "sudo": 'exec "$@"'}
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "README.md").write_text("to be sorted\n")
    (tmp_path / "system.pftrace").touch()
    assert device("pixel6").run("record", "-o", "run.jsonl", "--", "./bench", cwd=tmp_path).status == 0
    return tmp_path


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_of_a_page_work(folder, page):
    name, options, expected = PAGES[page]
    phone = device(name, **options)
    phone.environment["MEMTRAFFIC_QPROF_HELPER"] = support.program("qprof_helper_1")
    lines = re.findall(r"^(?:sudo )?(?:memtraffic|cat) (?!--adb).*", "".join(blocks(page, ["sh", ""])), re.M)
    done = phone.run_program("sh", "-exc", "\n".join(["PATH=$PWD:$PATH", *lines]), cwd=folder)
    assert done.status == 0, done.stderr
    assert [text for text in expected if text not in done.stdout + done.stderr] == [], done.stderr


def test_the_python_examples_work(folder):
    done = device("pixel6").run_program(
        sys.executable, "-c", "".join(blocks("python", ["python"])), cwd=folder
    )
    assert done.status == 0, done.stderr
    assert "fill" in done.stdout and re.search(r"^48000000\nsource\ncpu +48000000$", done.stdout, re.M)
