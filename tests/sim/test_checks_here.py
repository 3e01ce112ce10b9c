"""A run with a trace is judged on the workstation, and must get the native program's verdicts."""

import pytest
from memtraffic import Result, checks
from sim.marking import marked
from sim.simulator import device

TOKENS = marked("repeat 7", "mark a:b", "play 400000000 1600 5", "grow 6400016", "done", "begin open")
FIGURES = ["cpu", "CPU.read", "cpu.written_bytes", "cpu-exit.write", "npu", "nothing:cpu", "open:cpu"]
FIGURES += [f"a:b:cpu{figure}" for figure in ("", ".read", ".median", ".worst", ".read.p95", ".write.mean")]


@pytest.mark.parametrize(("paranoid", "status"), [(1, 0), (2, 0), (1, 3)])
def test_budgets_and_expectations_come_out_the_same(paranoid, status):
    limits = ["<=1TB", "<0", ">=1", "> 416,000,040", "\N{LESS-THAN OR EQUAL TO}416000040"]
    options = [f"--budget={figure}{limit}" for figure in FIGURES for limit in limits]
    options += [f"--expect={region}400MB" for region in ("", "a:b=", "open=", "nothing=")]
    command = ["sh", "-c", f'"$@"; exit {status}', "sh", *TOKENS]
    native = device("pixel4", paranoid=paranoid).run("stat", "--json", *options, "--", *command).json
    plain = {name: value for name, value in native.items() if name not in ("budgets", "expectations")}
    here = checks.judged(Result.from_json(plain), Result.from_json(native)).json
    assert here["budgets"] == native["budgets"]
    assert {budget["passed"] for budget in here["budgets"]} == {True, False}
    for ours, theirs in zip(here["expectations"], native["expectations"], strict=True):
        numbers = {
            name: pytest.approx(n, rel=1e-4) for name, n in theirs.items() if isinstance(n, int | float)
        }
        assert ours == theirs | numbers
