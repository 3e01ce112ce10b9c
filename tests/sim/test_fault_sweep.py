"""Fails one system call of a run at a time. Every outcome must be right, marked, or a clear error.

To stay short, the sweep takes the first, a middle and the last of the calls that are alike, and on most
phones only the calls on counters and drivers. MEMTRAFFIC_FULL_SWEEP=1 takes every call on every phone, with
every errno that is listed for it.
"""

import errno
import itertools
import json
import os
import re
from dataclasses import replace

import pytest
import support
from sim.controllers import IMX8
from sim.simulator import device

FULL = bool(os.environ.get("MEMTRAFFIC_FULL_SWEEP"))
WORKLOAD_STATUS, OWN_FAILURES = 3, (125, 126, 127)
TOLERANCE = 0.005
ESTIMATE_TOLERANCE = 0.03  # the refill event of a Cortex-A55 misses 6% of its part of the lines
FURTHER_ROWS = {
    "cpu-exit",
    "dram-cpu",
    "dram-gpu",
    "dram-media",
    "llcc-dram",
}  # their first row speaks for them
PLAYED_AS = {"multimedia": "device"}
HANG_SECONDS = 20

ERRNOS = {
    "open|openat": ("EMFILE", "EACCES", "EINTR"),
    "perf_event_open": ("ENOMEM", "EACCES", "EINVAL", "ENOENT", "ENODEV", "EMFILE", "EBUSY"),
    "read|pread64|ioctl|recv.*": ("EIO", "EINTR", "EINVAL"),
    "write|writev|send.*": ("ENOSPC", "EINTR"),
    "clone3?|v?fork": ("EAGAIN",),
    "p?poll|wait.*": ("ENOMEM", "EINTR"),
    ".*": ("ENOMEM",),
}
SMALL_L2 = {"caches": [{"level": 2, "type": "Unified", "size": "256K"}]}  # keeps the width probe short
PHONES = {
    "pixel4": ("pixel4", {"drivers": {"kgsl": {"gpu": "640"}}}),
    "pixel6": ("pixel6", {"drivers": {"kbase": {}}}),
    "snapdragon-8-elite": (
        "snapdragon-8-elite",
        {"drivers": {"kgsl": {"gpu": "830", "switch": 0}}, "clusters": {"little": SMALL_L2, "big": SMALL_L2}},
    ),
    "old-phone": ("old-phone", {"drivers": {"kbase": {"version": "11.13"}}}),
    "a53-a73": ("a53-a73", {"root": True, "drivers": {"panfrost": {}}, "uncore": {"imx8_ddr0": IMX8}}),
    # Made up, to have the memory counters of several chips at once.
    "memory-pmus": (
        "pixel6",
        {"root": True, "drivers": {"gem": {"kinds": ["dvfs-gmc"]}, "ppmu": {}, "rknpu": {}}},
    ),
    "memory-files": (
        "pixel6",
        {
            "root": True,
            "drivers": {"swpm": {"period_s": 0.005}, "wow": {"form": 2}, "llcc": {}},
            "files": {"/sys/class/devfreq/dmc/cur_freq": 2112000000},
        },
    ),
    # Left locked, its GPU is read through the system's one trace buffer.
    "traced": (
        "pixel4",
        {"drivers": {"tracefs": {"instances": False, "clocks": ["boot"]}, "kgsl": {"switch": 0}}},
    ),
}
ALL_CALLS = [("pixel4", "stat"), ("pixel6", "record")]
DEVICE_CALLS = [(phone, "stat") for phone in PHONES if phone != "pixel4"]
DEVICE_CALL = re.compile(
    r"perf_event_open|ioctl|\w+\(([A-Z]|/dev/(?!null)|/proc/swpm|/sys/(class|module|bus/platform/drivers/[^/]+|kernel/tracing)/)"
)


class Sweep:
    def __init__(self, phone, verb):
        name, options = PHONES[phone]
        # With no clean evictions, the bytes on a core's bus are just those that were played.
        self.phone = device(name, clean_evictions=False, **options)
        self.verb = verb
        self.flags = [] if phone == "traced" else ["--unlock"]
        self.flags += ["--source", "cpu,gpu,system,llcc,wow-profile"] if phone == "memory-files" else []
        # Only a device's first run probes its cores. One sweep makes every run the first; the others, none.
        self.probes_each_time = FULL or (phone, verb) == ALL_CALLS[0]
        self.run()

    @property
    def recording(self):
        return self.phone.home / "run.jsonl"

    def run(self, **tracing):
        for old in self.phone.home.glob("run.jsonl*"):
            old.unlink()
        if self.probes_each_time:
            self.phone.files["/data/local/tmp/memtraffic.probes"] = None
        output = ["--json"] if self.verb == "stat" else ["--interval", "10000", "-o", self.recording]
        command = [self.verb, *self.flags, *output, "--", support.program("sweep_workload")]
        # Without Valgrind on the PATH, since the cache model would take most of the time.
        path = {"PATH": self.phone.folder / "bin"}
        return self.phone.run(*command, env=path, timeout=HANG_SECONDS, **tracing)

    def report(self, result):
        if self.verb == "stat":
            return result.json
        lines = [json.loads(line) for line in self.recording.read_text().splitlines()]
        assert lines[-1]["type"] == "end", "the recording is cut short, with no error"
        return lines[-1]["result"]

    def check(self, result, fault, sources):
        assert self.phone.supervisor.wait_until_idle(HANG_SECONDS), "a process is left running"
        assert not self.phone.files.changed_settings(), "a setting is left changed"
        llcc = self.phone.drivers.get("llcc")
        assert not (llcc and (llcc.configured or llcc.clock_on)), "the LLCC is left counting"
        if result.status in OWN_FAILURES:
            is_mute = fault.name.startswith("write") and "stderr" in fault.subject
            assert is_mute or re.search(r"^memtraffic: \w", result.stderr, re.M), "an error with no message"
            return
        assert result.status == WORKLOAD_STATUS, f"exit status {result.status}"
        check_report(self.report(result), result.played, sources)


def check_figures(row, played, share=1.0):
    for direction in ("read", "write", "total"):
        figure, quality = row[f"{direction}_bytes"], row["quality"][direction]
        true = getattr(played, direction) * share
        claim = f"{row['name']} {direction} is {quality} at {figure}, but {true:.0f} were played"
        assert (figure is None) == (quality == "unavailable"), claim
        if quality in ("measured", "lower_bound"):
            assert figure <= true * (1 + TOLERANCE), claim
        if quality in ("measured", "upper_bound"):
            assert figure >= true * (1 - TOLERANCE), claim
        if quality == "estimated" and "low" in row["doubts"][direction]:
            assert figure <= true * (1 + ESTIMATE_TOLERANCE), claim
        elif quality == "estimated":
            assert figure == pytest.approx(true, rel=ESTIMATE_TOLERANCE), claim


def check_report(report, played, sources):
    named = {row["name"] for row in report["sources"] + report["unavailable"]}
    assert sources <= named, f"{sources - named} went missing without a word"
    seen_by = {
        row["name"]: played
        if row["engine"] == "system"
        else played.where(engine=PLAYED_AS.get(row["engine"], row["engine"]))
        for row in report["sources"]
    }
    for row in report["sources"]:
        check_figures(row, seen_by[row["name"]])
    for region in report["regions"]:
        for row in region["sources"]:
            # Regions of a millisecond are beyond a counter that firmware updates, which must say so.
            if "region_too_short" not in {note["code"] for note in row["notes"]}:
                check_figures(row, seen_by[row["name"]], share=region["count"] / 4)
    finished = sum(region["count"] for region in report["regions"])
    assert finished == 2 or report.get("warnings"), "regions went missing without a word"


def faults_for(calls):
    def errnos(call):
        names = next(names for pattern, names in ERRNOS.items() if re.fullmatch(pattern, call.name))
        return [getattr(errno, name) for name in names]

    if FULL:
        return [replace(call, errno=code) for call in calls for code in errnos(call)]
    kinds = {}
    for call in calls:
        kinds.setdefault((call.name, re.sub(r"(?<=cpu)\d+|(?<=index)\d+", "", call.subject)), []).append(call)
    faults = []
    for alike in kinds.values():
        chosen = dict.fromkeys(alike[index] for index in (-1, len(alike) // 2, 0))
        faults += [replace(call, errno=code) for call, code in zip(chosen, itertools.cycle(errnos(alike[0])))]
    return faults


@pytest.mark.slow
@pytest.mark.timeout(3000 if FULL else 300)
@pytest.mark.parametrize(
    ("phone", "verb"),
    list(itertools.product(PHONES, ["stat", "record"])) if FULL else ALL_CALLS + DEVICE_CALLS,
)
def test_no_failing_call_gives_a_wrong_figure_a_crash_or_a_hang(phone, verb):
    sweep = Sweep(phone, verb)
    clean = sweep.run(trace=True)
    assert clean.status == WORKLOAD_STATUS, clean
    report = sweep.report(clean)
    assert {row["engine"] for row in report["sources"] if row["total_bytes"]} >= {"cpu", "gpu"}
    sources = {row["name"] for row in report["sources"]} - FURTHER_ROWS
    sweep.check(clean, None, sources)

    every_kind = FULL or (phone, verb) in ALL_CALLS
    faults = faults_for([call for call in clean.calls if every_kind or DEVICE_CALL.match(str(call))])
    injected, problems = 0, []
    for fault in faults:
        try:
            result = sweep.run(fault=fault)
            injected += result.injected
            sweep.check(result, fault, sources)
        except (AssertionError, TimeoutError, ValueError) as problem:
            problems.append(f"{fault}: {str(problem).splitlines()[0]}")
            print(problems[-1], flush=True)
            sweep.phone.close()
            sweep = Sweep(phone, verb)
    print(f"{len(clean.calls)} calls, {len(faults)} faults, {injected} injected")
    assert not problems, "\n".join(problems)
    # A slow traced run polls the GPU more often than the others do, so some of its calls do not recur.
    assert injected >= 0.75 * len(faults), "the runs differ too much for the sweep to reach its calls"
