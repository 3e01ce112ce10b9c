"""Writes the files by which a program learns what machine it is on."""

import shlex

from .hardware import CorePmu
from .linux import format_cpus
from .perf_open import PARANOID

CPU_FOLDER = "/sys/devices/system/cpu/"
PMU_FOLDER = "/sys/bus/event_source/devices/"


def write_identity(device):
    options, files = device.options, device.files
    files.update({PARANOID: options.paranoid, "/proc/sys/kernel/osrelease": options.kernel, "/dev/": ""})
    files.update({"software/type": 1, "tracepoint/type": 2, "breakpoint/type": 5}, under=PMU_FOLDER)
    for pmu in device.pmus:
        if options.pmu_sysfs or not isinstance(pmu, CorePmu):
            files.update(_pmu_files(pmu), under=f"{PMU_FOLDER}{pmu.name}/")
    files.update(dict.fromkeys(("possible", "present"), format_cpus(device.cpus)), under=CPU_FOLDER)
    write_online_cpus(device, device.cpus)
    if options.selinux:
        files["/sys/fs/selinux/enforce"] = b"1"
    if options.properties:
        files["/system/build.prop"] = "\n".join(f"{k}={v}" for k, v in options.properties.items())
        files["/data/local/tmp/"] = ""


def _pmu_files(pmu):
    if not isinstance(pmu, CorePmu):
        return {"type": pmu.type, "cpumask": pmu.cpumask, **pmu.files}
    core = pmu.clusters[0]
    files = {"type": pmu.type, **core.pmu_files}
    if pmu.name != "cpu":
        files["cpus"] = format_cpus(pmu.cpus)
    if core.midr:
        files["caps/bus_width"] = f"{core.caps_bus_width:#010x}"
    return files


def write_online_cpus(device, changed):
    files = device.files
    files[CPU_FOLDER + "online"] = format_cpus(device.online)
    files[CPU_FOLDER + "offline"] = format_cpus(set(device.cpus) - device.online) + "\n"
    for cpu in changed:
        files.update(_cpu_files(device, cpu), under=f"{CPU_FOLDER}cpu{cpu}/")
    if "/proc/cpuinfo" not in device.options.files:
        entries = [_cpuinfo_entry(cpu, device.cluster_of(cpu)) for cpu in sorted(device.online)]
        footer = f"Hardware\t: {device.options.hardware}\n" if device.options.hardware else ""
        files["/proc/cpuinfo"] = "".join(entries) + footer


def _cpu_files(device, cpu):
    if cpu not in device.online:
        return {"online": 0, "regs": None, "cache": None}
    cluster = device.cluster_of(cpu)
    files = {"online": 1, "cpu_capacity": cluster.capacity, "cpufreq/cpuinfo_max_freq": cluster.max_khz}
    files["cpufreq/related_cpus"] = " ".join(map(str, cluster.cpus))
    if cluster.midr and device.options.midr_files:
        files["regs/identification/midr_el1"] = f"{cluster.midr:#018x}"
    for index, cache in enumerate(cluster.caches):
        files |= {f"cache/index{index}/{name}": value for name, value in cache.items()}
    return files


def _cpuinfo_entry(cpu, cluster):
    fields = {"processor": cpu, **cluster.cpuinfo}
    if cluster.midr:
        fields |= {
            "CPU implementer": f"{cluster.midr >> 24:#04x}",
            "CPU architecture": 8,
            "CPU variant": f"{cluster.midr >> 20 & 0xF:#x}",
            "CPU part": f"{cluster.midr >> 4 & 0xFFF:#05x}",
            "CPU revision": cluster.midr & 0xF,
        }
    lines = (f"{name}{'' if len(name) >= 16 else chr(9)}: {value}\n" for name, value in fields.items())
    return "".join(lines) + "\n"


def write_executables(options, folder):
    scripts = dict(options.executables)
    if options.properties:
        cases = (f"{key}) echo {shlex.quote(str(value))};;" for key, value in options.properties.items())
        scripts.setdefault("getprop", f'case "$1" in {" ".join(cases)} *) echo "$2";; esac')
    folder.mkdir()
    for name, script in scripts.items():
        if script is not None:
            (folder / name).write_text(script if script.startswith("#!") else f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)
