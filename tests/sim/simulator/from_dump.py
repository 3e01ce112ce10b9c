"""Turns the file of `memtraffic doctor --dump` into a device folder.

PYTHONPATH=tests python3 -m sim.simulator.from_dump DUMP tests/sim/devices/NAME
"""

import argparse
import errno
import json
import re
from pathlib import Path

from .description import DEVICES
from .identity import CPU_FOLDER, PMU_FOLDER
from .linux import format_cpus, parse_cpus
from .perf_open import PARANOID

IMPLEMENTER_AND_PART = 0xFF00FFF0
WRITTEN_BY_THE_SIMULATOR = re.compile(rf"{PMU_FOLDER}[^/]*/(type|cpus|cpumask)|{CPU_FOLDER}online|{PARANOID}")


def _midrs(files):
    """By CPU, and None for one that is not Arm's. Offline CPUs show no identity and are left out."""
    midrs = {}
    for entry in files["/proc/cpuinfo"].split("\n\n"):
        fields = dict(re.findall(r"^(.*?)\s*: (.*)", entry, re.M))
        if "processor" not in fields:
            continue
        cpu = int(fields["processor"])
        if text := files.get(f"{CPU_FOLDER}cpu{cpu}/regs/identification/midr_el1"):
            midrs[cpu] = int(text, 0)
        elif "CPU part" in fields:
            places = {"implementer": 24, "variant": 20, "part": 4, "revision": 0}
            midrs[cpu] = 0xF0000 + sum(int(fields[f"CPU {name}"], 0) << at for name, at in places.items())
        else:
            midrs[cpu] = None
    return midrs


def _core_like(midr):
    if midr is None:
        return "skylake"
    for name, core in json.loads((DEVICES / "cores.json").read_text()).items():
        if "midr" in core and not (int(core["midr"], 0) ^ midr) & IMPLEMENTER_AND_PART:
            return name
    return "armv8-dsu"


def _pmus_with(files, attribute):
    matches = (re.fullmatch(f"{PMU_FOLDER}([^/]*)/{attribute}", path) for path in files)
    return {match[1]: files[match[0]].strip() for match in matches if match}


def _core_pmu(dump, cpu):
    for name, cpus in _pmus_with(dump["files"], "cpus").items():
        if cpu in parse_cpus(cpus):
            return name
    if "cpu" in _pmus_with(dump["files"], "type"):
        return "cpu"
    hidden = any(path.startswith(PMU_FOLDER.rstrip("/")) for path in dump["refused"])
    return "armv8_pmuv3" if hidden else None


def _clusters(dump):
    members = {}
    for cpu, midr in _midrs(dump["files"]).items():
        members.setdefault((midr, _core_pmu(dump, cpu)), []).append(cpu)
    return {
        f"cluster{index}": {
            "cpus": format_cpus(cpus),
            "core": _core_like(midr),
            "midr": midr and hex(midr),
            "pmu": pmu,
        }
        for index, ((midr, pmu), cpus) in enumerate(members.items())
    }


def describe(dump):
    files = dump["files"]
    return {
        "origin": f"Identity captured by memtraffic {dump['program']} on {dump['model'] or 'a device'}. "
        "What the counters count is made up.",
        "kernel": files.get("/proc/sys/kernel/osrelease", dump["kernel"]).strip(),
        "paranoid": int(files.get(PARANOID, 2)),
        "properties": dump["properties"],
        "midr_files": any(path.endswith("/midr_el1") for path in files),
        "clusters": _clusters(dump),
        "uncore": {
            name: {"cpumask": cpus, "counts": []} for name, cpus in _pmus_with(files, "cpumask").items()
        },
        "fail": {path: getattr(errno, name) for path, name in dump["refused"].items()},
    }


def write_device(dump, folder):
    if dump.get("format") != "memtraffic.dump" or dump.get("version") != 1:
        raise ValueError("this is not a version 1 file of 'memtraffic doctor --dump'")
    for path in dump["files"]:
        if not path.startswith(("/proc/", "/sys/")) or ".." in Path(path).parts:
            raise ValueError(f"a dump has no file {path!r}")
    description = describe(dump)
    folder.mkdir()
    (folder / "device.json").write_text(json.dumps(description, indent=2) + "\n")
    for path, text in dump["files"].items():
        if not WRITTEN_BY_THE_SIMULATOR.fullmatch(path):
            target = folder / "files" / path.lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    try:
        write_device(json.loads(arguments.dump.read_bytes()), arguments.folder)
    except (OSError, ValueError) as error:
        parser.error(f"{arguments.dump}: {error}")


if __name__ == "__main__":
    main()
