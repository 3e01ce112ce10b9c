"""The fault sweep for regions at functions: one system call of the tracer fails at a time.

The program must run as it does alone, and the figures be right, in doubt, or withheld with an error.
MEMTRAFFIC_FULL_SWEEP=1 takes every call, and those of memtraffic's that the sweep of its sources does not.
"""

import errno
import os
import re
from dataclasses import replace

import pytest
from hooks.cases import MEGABYTE
from sim.simulator import device, player
from sim.simulator.faults import IN_TRACER
from sim.simulator.runs import wait_until
from sim.test_fault_sweep import FULL, HANG_SECONDS, OWN_FAILURES, faults_for

PTRACE_ERRNOS = {"PEEK": errno.EIO, "POKE": errno.EIO, "SEIZE": errno.EPERM}
SOURCE_CALL = re.compile(r"perf_event_open|\w+\((/|[A-Z])")
STAT = "stat", "--json", "--source", "cpu"


class Command:
    """Threads, a library that comes and goes, a fork and execs."""

    def __init__(self, programs):
        self.programs = programs
        self.regions = {"work": (5, 10), "plugin_step": (4, 8), "delegate": (1, 3)}

    def run(self, phone, **tracing):
        flags = [f"--region={name}" for name in self.regions]
        command = self.programs("subject"), "plugin", "delegate", "children", "identity"
        env = {"PLUGIN": self.programs("plugin"), "PATH": phone.folder / "bin"}
        result = phone.run(*STAT, *flags, "--", *command, env=env, timeout=HANG_SECONDS, **tracing)
        never_ran = result.status in OWN_FAILURES and not result.played
        assert never_ran or result.stdout == f"{os.geteuid()}\n", "the program did not finish"
        return result


class Attachment:
    """A process that handles and blocks SIGTRAP, which must run on afterwards."""

    def __init__(self, programs):
        self.programs = programs
        self.regions = {"tick": (2, None)}

    def run(self, phone, **tracing):
        steps = "handle", "block", "serve", "tick", "unblock", "show"
        server = phone.start_program(self.programs("own_traps"), *steps)
        server.send()
        server.wait_for("done")
        stat = phone.start(
            *STAT, "--region=tick", "-p", server.pid, "--", *player("print ready", "stdin"), **tracing
        )
        wait_until(lambda: "ready" in stat.stdout or stat.process.poll() is not None, HANG_SECONDS)
        server.send("\n\n")
        wait_until(
            lambda: server.stdout.count("done") == 3 or server.process.poll() is not None, HANG_SECONDS
        )
        result = stat.wait(HANG_SECONDS)
        served = server.wait(HANG_SECONDS)
        assert served.status == 0, f"the process ended with {served.status}"
        assert re.search("handled .* caught=1 code=-6", served.stdout), served.stdout
        return result


def check(result, fault, regions):
    if result.status in OWN_FAILURES:
        is_mute = fault.name.startswith("write") and "stderr" in fault.subject
        assert is_mute or re.search(r"^memtraffic: \w", result.stderr, re.M), "an error with no message"
        return
    assert result.status == 0, f"exit status {result.status}"
    warnings = result.json.get("warnings", [])
    in_doubt = any("low" in warning["doubts"] for warning in warnings)
    found = {region["name"]: region for region in result.json["regions"]}
    for name, (count, megabytes) in regions.items():
        if name not in found:  # which passes no gate
            assert warnings, f"{name} went missing without a word"
            continue
        assert found[name]["count"] <= count, f"{name} has instances that never were"
        for row in found[name]["sources"][:1]:
            low = in_doubt or row["read_bytes"] is None or "low" in row["doubts"]["read"]
            assert low or found[name]["count"] == count, f"{name} lacks instances without a word"
            if megabytes and not low and not row["doubts"]["read"]:
                assert row["read_bytes"] == megabytes * MEGABYTE, f"{name} read {row['read_bytes']}"


def chosen_faults(calls):
    calls = [call for call in calls if not SOURCE_CALL.match(str(call))]
    if not FULL:  # the middle one of each kind
        kinds = {}
        for call in calls:
            if call.subject.startswith((IN_TRACER, "socket")):  # also the held command's
                kinds.setdefault((call.name, re.sub(r"/(?!proc/|\w+$).*", "", call.subject)), []).append(call)
        calls = [alike[len(alike) // 2] for alike in kinds.values()]
    return [
        replace(fault, errno=PTRACE_ERRNOS.get(fault.subject.removeprefix(IN_TRACER), fault.errno))
        for fault in faults_for(calls)
    ]


@pytest.mark.slow
@pytest.mark.timeout(3000 if FULL else 300)
@pytest.mark.parametrize("kind", [Command, Attachment])
def test_no_failing_call_harms_the_program_or_gives_a_wrong_figure(request, kind):
    scenario = kind(request.getfixturevalue)
    phone = device("pixel6", clean_evictions=False)
    scenario.run(phone)  # only a device's first run probes its cores
    clean = scenario.run(phone, trace=True)
    assert (clean.status, clean.json.get("warnings")) == (0, None)
    check(clean, None, scenario.regions)

    faults, injected, problems = chosen_faults(clean.calls), 0, []
    for fault in faults:
        try:
            result = scenario.run(phone, fault=fault)
            injected += result.injected
            assert phone.supervisor.wait_until_idle(HANG_SECONDS), "a process is left running"
            check(result, fault, scenario.regions)
        except (AssertionError, TimeoutError, ValueError) as problem:
            problems.append(f"{fault}: {str(problem).splitlines()[0]}")
            print(problems[-1], flush=True)
            phone.close()
            phone = device("pixel6", clean_evictions=False)
            scenario.run(phone)
    print(f"{len(clean.calls)} calls, {len(faults)} faults, {injected} injected")
    assert not problems, "\n".join(problems)
    assert injected >= 0.75 * len(faults) > 10, "the runs differ too much for the sweep to reach its calls"
