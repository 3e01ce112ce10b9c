"""What exists in both languages: each table of cases here is run by the native program and by Python."""

import json
import re
import subprocess

import pytest
import support
from memtraffic import diff, labels, report, specs
from memtraffic.errors import UsageError
from sim.marking import marked
from sim.simulator import device, play

KB = 1024
# Instance i of 40 reads i * i KiB and writes i KiB, so that no two statistics are alike.
READS, WRITES = [i * i * KB for i in range(1, 41)], [i * KB for i in range(1, 41)]
TOTALS = [read + write for read, write in zip(READS, WRITES, strict=True)]
GPU_READ = 7 * KB
FIGURES = {
    "cpu": sum(TOTALS),
    "cpu.total": sum(TOTALS),
    "CPU.Read": sum(READS),
    "cpu.read_bytes": sum(READS),
    "cpu.write": sum(WRITES),
    "cpu.written": sum(WRITES),
    "mali.read": GPU_READ,
    "gpu.read": GPU_READ,
    "a:b:cpu": sum(TOTALS) // 40,
    " a:b : cpu.read ": sum(READS) // 40,
    "a:b:cpu.mean": sum(TOTALS) // 40,
    "a:b:cpu.median": TOTALS[19],
    "a:b:cpu.p95_bytes": TOTALS[37],
    "a:b:cpu.worst": TOTALS[39],
    "a:b:cpu.read.median": READS[19],
    "a:b:cpu.READ.P95": READS[37],
    "a:b:cpu.written.max": WRITES[39],
}
NOT_FIGURES = [
    *("cpu.reads", "cpu.p95", "cpu.read.max", "cpu.read.write", "cpu,gpu", "cpu."),
    *(":cpu", "token:", "token:cpu.p95.read", "token:cpu.read.p99", "token:cpu.read.p95.max"),
]
TIMES = ["1.5s", "1.5 sec", " 1500 ms", "1500MS", "1.5e0s", "+1.5s", ".025min", "0.025m"]
TIMES += ["1500000us", "1500000\N{MICRO SIGN}s", "1500000000ns", "0.000416666666667h"]
NOT_TIMES = ["1,5", "-1", "1:30", "nan", "inf", "", "s", "1 day"]


def native(*words):
    return subprocess.run([support.MEMTRAFFIC, *words, "--", "true"], capture_output=True, text=True)


def test_a_budget_and_a_threshold_name_the_same_figure(tmp_path, capsys):
    steps = [
        step
        for pair in zip(READS, WRITES, strict=True)
        for step in ("mark a:b", "play {} {} 0".format(*pair))
    ]
    phone = device("pixel6", clean_evictions=False, drivers={"kbase": {}})
    budgets = [f"--budget={subject}<=1TB" for subject in FIGURES]
    saved = phone.run("stat", "--json", *budgets, "--", *marked(*steps, "end a:b", f"gpu {GPU_READ} 0")).json
    assert [budget["measured_bytes"] for budget in saved["budgets"]] == list(FIGURES.values())

    path = tmp_path / "run.json"
    path.write_text(json.dumps(saved))
    thresholds = [f"--threshold={subject}=0%" for subject in FIGURES]
    assert diff.main([str(path), str(path), "--format=json", *thresholds]) == 0
    compared = json.loads(capsys.readouterr().out)
    fields = ("region", "source", "direction", "statistic")
    by_name = {str(specs.Subject(*map(one.get, fields))): one["after_bytes"] for one in compared["changes"]}
    assert [by_name[check["figure"]] for check in compared["thresholds"]] == list(FIGURES.values())


@pytest.mark.parametrize("subject", NOT_FIGURES)
def test_both_refuse_what_names_no_figure(subject):
    assert native("stat", f"--budget={subject}<=1TB").returncode == 2
    with pytest.raises(UsageError):
        diff.main(["before", "after", f"--threshold={subject}=5%"])


@pytest.mark.parametrize("text", TIMES)
def test_both_read_a_time_alike(text):
    header = native("record", "--source=none", f"--interval={text}", "-o", "-").stdout.partition("\n")[0]
    assert json.loads(header)["interval_ns"] == report.parse_time(text) == 1_500_000_000


@pytest.mark.parametrize("text", NOT_TIMES)
def test_both_refuse_an_unclear_time(text):
    assert native("stat", f"--duration={text}").returncode == 2
    with pytest.raises(ValueError, match="is not a time"):
        specs.parse_time(text)


@pytest.mark.parametrize(
    ("quality", "mark", "changes", "source"),
    [
        ("measured", "", {}, "cpu"),
        ("upper_bound", "<=", {}, "cpu"),
        ("lower_bound", ">=", {"paranoid": 2}, "cpu"),
        ("estimated", "~", {"running_share": 0.5}, "cpu"),
        pytest.param("modelled", "", {}, "model", marks=pytest.mark.slow),
    ],
)
def test_both_and_the_manual_mark_a_quality_alike(quality, mark, changes, source):
    if source == "model":
        support.tool("valgrind")
        table = native("stat", "--source=model").stderr
    else:
        table = (
            device("pixel4", **changes).run("stat", "--source=cpu", "--", *play(read=64e6, write=64e6)).stderr
        )
    column = "" if quality == "measured" else r"\S+ \w+ +"  # this core's writes are always a bound
    row = re.search(rf"^  {source} +{column}(\D*)\d.*{labels.spoken(quality)}", table, re.M)
    documented = re.search(
        rf"^\| \S+ \| `{quality}` \|(.*?)\|", (support.ROOT / "docs/numbers.md").read_text(), re.M
    )
    assert row[1] == labels.MARKS.get(quality, "") == documented[1].strip(" `") == mark
