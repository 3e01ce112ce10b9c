"""Reads a device's folder, and applies a test's changes to it."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from .hardware import Cluster, CorePmu, UncorePmu
from .perf_event import TYPE_RAW
from .rewrite import host_cpus

DEVICES = Path(__file__).resolve().parent.parent / "devices"
FOR_EVERY_CLUSTER = ("free_counters", "running_share", "stuck", "clean_evictions")


@dataclass
class Options:
    """The keys of device.json and the arguments of device(), explained in tests/sim/README.md."""

    origin: str
    clusters: dict
    kernel: str = "6.1.0"
    hardware: str = ""
    first_pmu_type: int = 8
    pmu_sysfs: bool = True
    midr_files: bool = True
    offline: list = field(default_factory=list)
    uncore: dict = field(default_factory=dict)
    drivers: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    fail: dict = field(default_factory=dict)
    properties: dict = field(default_factory=dict)
    executables: dict = field(default_factory=dict)
    root: bool = False
    root_only: list = field(default_factory=list)
    paranoid: int = 1
    selinux: str | None = None
    perf_errno: int = 0
    inherit_group_reads: bool = True
    offline_task_events: bool = True
    echild_every: int = 0
    clock_stretch: float = 1
    observe: bool = False
    rewrite: object = None


def device_names():
    return sorted(path.parent.name for path in DEVICES.glob("*/device.json"))


def merge(base, changes):
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if nested else value
    return merged


def load_options(name, changes):
    folder = DEVICES / name
    description = json.loads((folder / "device.json").read_text())
    tree = folder / "files"
    files = {f"/{path.relative_to(tree)}": path.read_bytes() for path in tree.rglob("*") if path.is_file()}
    description = merge(merge({"files": files}, description), changes)
    shared = {key: description.pop(key) for key in FOR_EVERY_CLUSTER if key in description}
    description["clusters"] = {
        name: merge(shared, cluster) for name, cluster in description["clusters"].items() if cluster
    }
    return Options(**description)


def _core_type(cores, name):
    core = {key: value for key, value in cores[name].items() if key != "origin"}
    return merge(_core_type(cores, core.pop("like")), core) if "like" in core else core


def build_clusters(options):
    cores = json.loads((DEVICES / "cores.json").read_text())
    clusters = [
        Cluster(name=name, **merge(_core_type(cores, row["core"]), row))
        for name, row in options.clusters.items()
    ]
    if options.rewrite:  # the host's own CPUs are dealt out among the clusters
        for index, cluster in enumerate(clusters):
            cluster.cpus = list(host_cpus()[index :: len(clusters)])
    return {cluster.name: cluster for cluster in clusters if cluster.cpus}


def build_pmus(options, clusters):
    pmus = []
    for name in dict.fromkeys(cluster.pmu for cluster in clusters.values() if cluster.pmu):
        pmu_type = TYPE_RAW if name in ("cpu", "cpu_core") else options.first_pmu_type + len(pmus)
        pmus.append(
            CorePmu(name, pmu_type, [cluster for cluster in clusters.values() if cluster.pmu == name])
        )
    for name, row in options.uncore.items():
        if row:
            pmus.append(UncorePmu(name=name, **{"type": options.first_pmu_type + len(pmus), **row}))
    return pmus
