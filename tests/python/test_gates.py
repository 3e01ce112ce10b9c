"""A seeded property: no budget or threshold passes on a run that lost bytes, by any route to a verdict.

Each run has light tokens, and in one run a loss swallows a token that is a hundred times as heavy.
"""

import contextlib
import random
import shlex
import signal
from dataclasses import dataclass, field

import memtraffic
import pytest
from memtraffic import diff, report
from memtraffic.errors import OverThresholdError
from sim.marking import marked
from sim.simulator import device

LIGHT = 1_024_000
SEEDS = 2


def token(read, cpu=0):
    return ["begin token", f"play {read} 0 {cpu}", "end token"]


HEAVY = 100 * LIGHT
PAUSE = ["print ready", "stdin"]


@dataclass
class Loss:
    steps: list[str]
    device: dict = field(default_factory=dict)
    at_pause: object = None
    worker: str | None = None
    """A shell command, after which another process has the heavy token."""
    only_markers: bool = False
    """The whole run's bytes are all counted, so the median of several runs may rightly pass."""


def bring_online(phone, run):
    phone.set_online(7, True)
    run.send("")


LOSSES = {
    "a cluster without counters": Loss(token(HEAVY, 7), {"clusters": {"big": {"free_counters": 0}}}),
    "a stuck counter": Loss(token(HEAVY, 7), {"clusters": {"big": {"stuck": True}}}),
    "a CPU that comes online": Loss(
        [*PAUSE, *token(HEAVY, 7)], {"offline": [7], "offline_task_events": False}, bring_online
    ),
    "markers nested too deep": Loss(
        ["repeat 70", "begin deep", "done", *token(HEAVY), "repeat 70", "end deep", "done"], only_markers=True
    ),
    "a worker that cannot link": Loss(token(LIGHT), worker="ulimit -n 4", only_markers=True),
    "a crash": Loss(["abort", *token(HEAVY)]),
    "an interrupt": Loss([*PAUSE, *token(HEAVY)], at_pause=lambda _, run: run.signal(signal.SIGTERM)),
}


class Trial:
    def __init__(self, folder, seed):
        self.folder, self.chance = folder, random.Random(seed)
        self.count = self.chance.randint(3, 12)
        # An estimate is the quality that hides a loss best.
        self.device = {"running_share": self.chance.choice([1, 0.5])}
        statistic = self.chance.choice(["", ".mean", ".p95", ".max"])
        self.subjects = {f"token:cpu.read{statistic}": LIGHT, "cpu.read": self.count * LIGHT}

    def measure(self, name, verb, *flags, loss=None, runs=1):
        """Returns the exit status. The loss falls among the tokens of one of the runs."""
        lossy = self.chance.randrange(runs)
        scripts = []
        for number in range(runs):
            tokens = [token(LIGHT)] * self.count
            if loss and number == lossy:
                tokens[self.chance.randrange(1, self.count)] = loss.steps
            scripts.append("exec " + shlex.join(marked(*(step for steps in tokens for step in steps))))
            if loss and loss.worker and number == lossy:
                scripts[-1] = f"({loss.worker}; exec {shlex.join(marked(*token(HEAVY)))}); {scripts[-1]}"
        (self.folder / "runs").write_text("\n".join(scripts) + "\n")
        command = ["sh", "-c", 'read -r next <runs; sed -i 1d runs; eval "$next"']
        phone = device("pixel4", **self.device | (loss.device if loss else {}))
        options = ["--json", f"--repeat={runs}"] if verb == "stat" else ["--interval=1ms"]
        run = phone.start(verb, "--source=cpu", *options, *flags, "-o", name, "--", *command, cwd=self.folder)
        if loss and loss.at_pause:
            loss.at_pause(phone, run.wait_for("ready"))
        status = run.wait().status
        assert status not in (2, 125)
        return status

    def threshold_passes(self, after, spec):
        words = [
            self.folder / "before",
            self.folder / after,
            "--threshold",
            spec,
            "-o",
            self.folder / "table",
        ]
        with contextlib.suppress(OverThresholdError):
            return diff.main([*map(str, words)]) == 0
        return False

    def gates_that_pass(self, loss):
        """Each route, with whether it passed."""
        assert self.measure("before", "stat", runs=self.chance.choice([1, 3])) == 0
        passed = {}
        for subject, size in self.subjects.items():
            verb = self.chance.choice(["stat", "record"]) if subject == "cpu.read" else "stat"
            counted = loss and loss.only_markers and subject == "cpu.read"
            runs = self.chance.choice([1, 3]) if verb == "stat" and not counted else 1
            budget = f"--budget={subject}<={2 * size}"
            passed[f"{verb} {budget}"] = self.measure("after", verb, budget, loss=loss, runs=runs) == 0
            passed[f"{subject} on {runs} of {verb}"] = self.threshold_passes("after", f"{subject}=90%")
        self.measure("recording", "record", loss=loss)
        report.main([str(self.folder / "recording"), "--from=1ns", "-o", str(self.folder / "range.json")])
        for spec in ["90%", *(f"{subject}=90%" for subject in self.subjects)]:
            passed |= {
                f"{spec} on {name}": self.threshold_passes(name, spec) for name in ("recording", "range.json")
            }
        return passed

    def cuts_that_pass(self):
        whole = (self.folder / "recording").read_bytes()
        first, last = whole.index(b'{"type":"sample"'), len(whole) - 2
        passed = {}
        for length in [last, *self.chance.sample(range(first, last), 5)]:
            (self.folder / "cut").write_bytes(whole[:length])
            passed |= {
                f"{one} on {length} bytes": self.threshold_passes("cut", f"{one}=90%")
                for one in self.subjects
            }
        return passed


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("kind", LOSSES)
def test_no_gate_passes_on_a_loss(tmp_path, kind, seed):
    trial = Trial(tmp_path, f"{kind} {seed}")
    outcomes = trial.gates_that_pass(LOSSES[kind]) | trial.cuts_that_pass()
    assert [route for route, passed in outcomes.items() if passed] == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_without_a_loss_every_gate_passes_until_the_recording_is_cut(tmp_path, seed):
    trial = Trial(tmp_path, seed)
    assert [route for route, passed in trial.gates_that_pass(None).items() if not passed] == []
    assert not any(trial.cuts_that_pass().values())


@pytest.mark.parametrize("kind", [kind for kind, loss in LOSSES.items() if loss.only_markers])
def test_a_recording_that_is_cut_after_a_loss_of_markers_still_tells_of_it(tmp_path, kind):
    Trial(tmp_path, 0).measure("recording", "record", loss=LOSSES[kind])
    lines = (tmp_path / "recording").read_text().splitlines(keepends=True)
    (tmp_path / "cut").write_text("".join(lines[:-1]))
    assert "low" in memtraffic.load(tmp_path / "cut").result().region("token").source("cpu").doubts.read


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["a cluster without counters", "a CPU that comes online"])
def test_a_last_loss_is_noticed_though_it_falls_in_the_middle_of_a_read(tmp_path, kind):
    """At this interval the simulator is nearly always answering a read."""
    loss, path = LOSSES[kind], tmp_path / "recording"
    command = marked(*token(LIGHT), *PAUSE, *token(HEAVY, 7))
    for share in [1, 0.5] * 5:
        phone = device("pixel4", running_share=share, **loss.device)
        run = phone.start("record", "--source=cpu", "--interval=1ms", "-o", path, "--", *command)
        bring_online(phone, run.wait_for("ready"))
        run.wait()
        result = memtraffic.load(path).result()
        assert "low" in result.source("cpu").doubts.read
        assert "low" in result.region("token").source("cpu").doubts.read
