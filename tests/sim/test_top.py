"""`memtraffic top`, into a pipe and in a real terminal."""

import errno
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import support
from sim.mali_devices import machine
from sim.simulator import device, player
from sim.simulator.drivers.mali_gpu import CORE, FRONT_END, MEMORY
from sim.simulator.runs import wait_until

PANELS = ("Utilisation", "External bus", "Read latency", "Queues", "L2 cache", "MMU")


def watch(board, *flags, during):
    run = board.start("top", "--interval", "50", *flags).wait_for("# seconds")
    with board.lock:
        during()
    # An interval may have been sampled already and not yet printed.
    times = len(set(re.findall(r"^ *([\d.]+) ", run.stdout, re.M)))
    wait_until(lambda: len(set(re.findall(r"^ *([\d.]+) ", run.stdout, re.M))) > times + 2)
    run.signal(signal.SIGINT)
    result = run.wait()
    assert result.status == 0
    return result.stdout


def totals(text):
    """Bytes read and written, by label."""
    rows = re.findall(r"^# +(.+?) +read +(.+?) +write +(.+?) +peak", text, re.M)
    return {label: (read, write) for label, read, write in rows}


def test_a_pipe_gets_plain_lines_for_each_engine_and_cluster():
    phone = device("pixel6", root=True)

    def work():
        phone.play(read=64e6, cpu=1)
        phone.play(read=128e6, cpu=7)
        phone.play(read=320e6, write=32e6, engine="gpu")

    text = watch(phone, during=work)
    assert "\033" not in text
    assert "# Mali-G78, 20 cores" in text
    moved = totals(text)
    assert moved["mali gpu_bus"] == ("320 MB", "32.0 MB")
    assert moved["cpu core_bus"][0] == "192 MB"
    assert moved["0-3 Cortex-A55"][0] == "64.0 MB"
    assert moved["6-7 Cortex-X1"][0] == "128 MB"


def test_a_rate_is_the_bytes_over_the_intervals_real_length():
    board, _ = machine()
    text = watch(board, during=lambda: board.play(read=1.6e6, engine="gpu"))
    lines = re.findall(r"^ *([\d.]+) +mali gpu_bus +([\d.]+) (\w+)", text, re.M)
    ends = [float(seconds) for seconds, *_ in lines]
    rates = [float(number) * {"B": 1, "kB": 1e3, "MB": 1e6}[unit] for _, number, unit in lines]
    moved = sum(rate * (end - start) for rate, start, end in zip(rates, [0, *ends], ends, strict=False))
    assert moved == pytest.approx(1.6e6, rel=0.06)


def test_the_mali_panels_show_the_counters():
    board, driver = machine()
    counts = {(FRONT_END, 6): 1000, (FRONT_END, 10): 400, (CORE, 53): 3000, (CORE, 4): 750}
    counts |= {(MEMORY, 32): 1000, (MEMORY, 37): 600, (MEMORY, 38): 300}
    text = watch(board, during=lambda: [driver.gpu.count(*place, amount) for place, amount in counts.items()])
    assert all(panel in text for panel in PANELS)
    assert "Queues: fragment 40%" in text
    assert re.search(r"Utilisation: .* fragment 25%; .* any core work 50%", text)
    assert "0-127 60%; 128-191 30%; 192-255 0%; 256-319 0%; 320-383 0%; 384+ 10%" in text
    assert "Queues: fragment n/a" in text  # while the GPU is idle


def test_adreno_shows_its_clock_and_why_it_has_no_bytes():
    text = watch(device("vm", drivers={"kgsl": {"gpu": "830", "switch": 0}}), during=lambda: None)
    assert re.search(r"Activity: clock [\d.]+ [MG]Hz; busy", text)
    assert totals(text)["adreno gpu_bus"] == ("n/a", "n/a")
    assert "perfcounter" in text


def test_a_denied_cpu_is_explained_and_the_gpu_is_still_shown():
    phone = device("pixel6", paranoid=3)
    text = watch(phone, during=lambda: phone.play(read=320e6, engine="gpu"))
    assert re.search(r"# cpu: n/a: .*perf", text)
    assert totals(text) == {"mali gpu_bus": ("320 MB", "0 B")}


def test_a_denied_gpu_is_explained_and_the_cpu_is_still_shown():
    refusals = dict.fromkeys(("kinstr", "vinstr"), errno.EACCES)
    text = watch(device("pixel6", root=True, drivers={"kbase": {"refusals": refusals}}), during=lambda: None)
    assert re.search(r"# mali: n/a: .*Permission denied", text)
    assert "cpu core_bus" in totals(text)


def test_a_process_is_followed_until_it_ends():
    phone = device("pixel6")
    target = phone.start_program(*player("print ready", "stdin", "play read=64000000 cpu=0")).wait_for(
        "ready"
    )
    run = phone.start("top", "--interval", "50", "--source", "cpu", "-p", target.pid).wait_for("# seconds")
    phone.play(read=128e6, cpu=0)
    target.wait()
    moved = totals(run.wait().stdout)
    assert moved["cpu core_bus"][0] == "64.0 MB"
    assert "mali gpu_bus" not in moved


def test_a_process_gets_a_line_for_each_cluster_that_it_reaches_later():
    phone = device("pixel6")
    steps = ("stdin", "play read=64000000 cpu=0", "stdin", "play read=32000000 cpu=7", "stdin")
    target = phone.start_program(*player("print ready", *steps)).wait_for("ready")
    run = phone.start("top", "--interval", "50", "--source", "cpu", "-p", target.pid).wait_for("# seconds")
    target.send()
    run.wait_for("<=128 MB")
    assert "Cortex-A55" not in run.stdout.split("# seconds")[1]
    target.send()
    run.wait_for("<=192 MB")
    target.wait()
    moved = {label.split()[-1]: read for label, (read, _) in totals(run.wait().stdout).items()}
    assert (moved["Cortex-A55"], moved["Cortex-X1"]) == ("64.0 MB", "32.0 MB")


def test_with_no_source_it_fails_and_prints_no_zeros():
    result = device("vm").run("top", "--duration", "0.1")
    assert (result.status, result.stdout) == (125, "")


@pytest.mark.parametrize(
    "flags", [["--interval", "0"], ["--source", "model"], ["--source", "gpus"], ["-p", "x"]]
)
def test_bad_usage_is_refused(flags):
    assert device("vm").run("top", *flags).status == 2


def test_a_reader_that_goes_away_ends_it_quietly():
    result = machine()[0].run_program(
        "sh", "-c", f"{shlex.quote(str(support.MEMTRAFFIC))} top --interval 10 | head -1"
    )
    assert result.stdout.startswith("# memtraffic top")
    assert result.stderr == ""


class Terminal:
    """A shell in a tmux server of its own, on a simulated Pixel 6."""

    def __init__(self, folder):
        self.folder = folder
        self.base = [support.tool("tmux"), "-f", "/dev/null", "-S", "tmux.socket"]
        simulate = [sys.executable, "-m", "sim.simulator", "-o", "root=true", "pixel6", "--", "dash", "-i"]
        variables = [
            f"PYTHONPATH={support.ROOT}/tests",
            "PS1=ready> ",
            "LC_ALL=C",
            "TERM=",
            "TERMINFO=/nowhere",
        ]
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", "env", *variables, *simulate)
        self.wait_for("ready>")

    def tmux(self, *words):
        done = subprocess.run(
            [*self.base, *words], cwd=self.folder, capture_output=True, text=True, check=True
        )
        return done.stdout

    def wait_for(self, text):
        wait_until(lambda: text in self.tmux("capture-pane", "-p"), timeout=60)
        return self.tmux("capture-pane", "-p")

    def type(self, line):
        self.tmux("send-keys", "-l", line + "\n")

    def start_top(self):
        self.type(
            f"sh -c 'echo $$ > pid; exec \"$0\" top --interval 50' {shlex.quote(str(support.MEMTRAFFIC))}"
        )
        self.wait_for("MMU")
        return int(Path(self.folder, "pid").read_text())

    def state(self):
        """Which screen is on, the cursor, wrapping, and the line settings."""
        *flags, tty = self.tmux(
            "display", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag} #{pane_tty}"
        ).split()
        return flags, subprocess.check_output(["stty", "-g", "-F", tty])


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.tmux("kill-server")


@pytest.mark.slow
def test_it_fits_80_by_24_scrolls_and_survives_resizes(terminal):
    terminal.start_top()
    screen = terminal.wait_for("level 3 reads")
    assert all(
        text in screen for text in (*PANELS, "memtraffic top", "6-7 Cortex-X1", "mali gpu_bus", "q quit")
    )
    terminal.tmux("send-keys", "Space")
    terminal.wait_for("Writes in flight")
    for columns, lines in ((2, 1), (30, 8), (300, 70)):
        terminal.tmux("resize-window", "-x", str(columns), "-y", str(lines))
        terminal.wait_for("q quit" if columns > 2 else "q")
    wait_until(lambda: re.search("Utilisation .* MMU", terminal.tmux("capture-pane", "-p")), timeout=60)


@pytest.mark.slow
def test_the_terminal_is_restored_however_it_ends(terminal):
    before = terminal.state()
    for ending in ("q", "C-c", "C-z", signal.SIGTERM, signal.SIGUSR1):
        pid = terminal.start_top()
        assert terminal.state() != before
        if isinstance(ending, str):
            terminal.tmux("send-keys", ending)
        else:
            os.kill(pid, ending)
        terminal.wait_for("ready>")
        wait_until(lambda: terminal.state() == before, timeout=60)
        if ending == "C-z":
            terminal.type("fg")
            terminal.wait_for("MMU")
            terminal.tmux("send-keys", "q")
        wait_until(lambda pid=pid: not Path(f"/proc/{pid}").exists(), timeout=60)
        assert terminal.state() == before
