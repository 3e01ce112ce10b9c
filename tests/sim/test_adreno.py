"""The adreno source on the simulated KGSL driver."""

import errno
import signal

import pytest
import support
from sim.simulator import device, play, player
from sim.simulator.drivers.kgsl import BUS, GPUS, SWITCH, UCHE
from sim.simulator.linux import refuse

READ, WRITE = 96_000_320, 32_000_064
WORK = play(READ, WRITE, engine="gpu")
STAT = ("stat", "--json", "--source", "adreno")
PAUSE = player("print ready", "stdin")


def phone_with(tracefs=None, root=False, **options):
    phone = device("vm", root=root, drivers={"tracefs": tracefs, "kgsl": options})
    return phone, phone.drivers["kgsl"]


def start_paused(phone, *options):
    return phone.start(*STAT, *options, "--", *PAUSE).wait_for("ready")


def wait_for_a_whole_reading(phone):
    """One reading is at most four calls."""
    gpu = phone.drivers["kgsl"]
    seen = gpu.reads
    phone.wait_until(lambda: gpu.reads > seen + 4)


def figures(result):
    row = result.source("adreno")
    return row["read_bytes"], row["write_bytes"], row["quality"]["total"]


def events(result):
    return {event["name"]: event for event in result.json["events"]}


@pytest.mark.parametrize("gpu", GPUS)
def test_totals_are_exact_on_every_gpu(gpu):
    phone, _ = phone_with(gpu=gpu)
    result = phone.run(*STAT, "--", *WORK)
    row = result.source("adreno")
    assert figures(result) == (READ, WRITE, "measured")
    assert (row["total_bytes"], row["point"], row["scope"]) == (READ + WRITE, "gpu_bus", "system")


@pytest.mark.parametrize("gpu", ["540", "640", "830"])
def test_counters_are_set_up_where_the_governor_has_not(gpu):
    phone, _ = phone_with(gpu=gpu, governor=False)
    assert figures(phone.run(*STAT, "--", *WORK)) == (READ, WRITE, "measured")


@pytest.mark.parametrize(
    ("gpu", "chip_id"), [("540", 0x06070000), ("640", 0x05070000), ("750", 0x43070000), ("X2-85", 0x45010000)]
)
def test_an_unknown_chip_is_measured_by_what_its_governor_counts_and_marked(gpu, chip_id):
    phone, _ = phone_with(gpu=gpu, chip_id=chip_id, model_property=False)
    result = phone.run(*STAT, "--", *WORK)
    assert figures(result) == (READ, WRITE, "estimated")
    assert f"{chip_id:#010x}" in result.source("adreno")["notes"][0]["text"]


@pytest.mark.parametrize(("chip_id", "words"), [(0x04030002, "older than the a5xx"), (0, "senseless")])
def test_a_chip_that_cannot_be_measured_is_explained(chip_id, words):
    phone, _ = phone_with(chip_id=chip_id)
    result = phone.run(*STAT, "--", *WORK)
    assert result.status == 125 and words in result.stderr


@pytest.mark.slow
def test_no_byte_is_lost_between_bursts_300_ms_apart():
    """A stalled test machine lets the GPU sleep. That must be reported, and a slower clock is then tried."""
    for slowdown in (1, 4, 16):
        phone, _ = phone_with(idle_ms=80 * slowdown)
        burst = f"play engine=gpu read={READ} write={WRITE}"
        result = phone.run(*STAT, "--", *player("repeat 3", burst, f"sleep {300 * slowdown}", "end"))
        if "counter_reset" not in result.note_codes("adreno"):
            break
        assert figures(result)[2] == "lower_bound"
    assert figures(result) == (3 * READ, 3 * WRITE, "measured")


@pytest.mark.parametrize(
    ("after", "hidden"),
    [(READ, ()), (READ * 1000, ()), (READ, ("reset_count",))],
    ids=["seen", "hidden", "uncounted"],
)
def test_a_reset_that_could_not_be_prevented_gives_a_lower_bound(after, hidden):
    phone, gpu = phone_with(hidden=hidden)
    run = start_paused(phone)
    phone.play(READ, engine="gpu")
    wait_for_a_whole_reading(phone)
    with phone.lock:
        phone.play(6400, engine="gpu")  # lost for good
        gpu.sleep()
        phone.play(after, after, engine="gpu")
    result = run.wait()
    assert figures(result) == (READ + after, after, "lower_bound")
    assert "counter_reset" in result.note_codes("adreno")


def test_a_reset_just_after_a_reading_counts_nothing_twice():
    phone, gpu = phone_with()
    run = start_paused(phone)
    phone.play(READ, WRITE, engine="gpu")
    wait_for_a_whole_reading(phone)

    def restart():
        gpu.after_read = None
        gpu.sleep()
        gpu.wake()

    gpu.after_read = restart
    wait_for_a_whole_reading(phone)
    assert figures(run.wait()) == (READ, WRITE, "lower_bound")


def test_a_late_poll_is_flagged_when_the_driver_does_not_count_resets():
    phone, gpu = phone_with(hidden=("reset_count",), start=0)
    run = start_paused(phone)
    run.signal(signal.SIGSTOP)
    phone.run_program(*player("sleep 100"))
    with phone.lock:
        gpu.sleep()
        phone.play(READ, WRITE, engine="gpu")
    run.signal(signal.SIGCONT)
    result = run.wait()
    assert figures(result) == (READ, WRITE, "lower_bound")
    assert "poll_late" in result.note_codes("adreno")


@pytest.mark.parametrize("width", [32, 64])
def test_three_wraps_in_one_region_give_the_exact_total(width):
    phone, _ = phone_with(gpu="640", width=width, start=2**32 - 1000)
    token = 32 * 3 * 2**29  # a quarter of the 32-bit range on the busier port
    steps = [
        "begin decode",
        "repeat 10",
        "mark token",
        f"gpu {token} {WRITE}",
        "done",
        "end token",
        "end decode",
    ]
    result = phone.run(*STAT, "--", support.program("marked"), *steps)
    regions = {region["name"]: region["sources"][0] for region in result.json["regions"]}
    for row in (result.source("adreno"), regions["decode"]):
        assert (row["read_bytes"], row["write_bytes"]) == (result.played.read, result.played.write)
    assert regions["token"]["max_bytes"] == token + WRITE
    assert result.note_codes("adreno") <= {"wrap_missed"}  # only if the test machine stalled for a second


def test_a_program_measures_its_own_regions():
    phone, _ = phone_with()
    steps = ["session gpu", "gpu 6400 0", "begin frame", f"gpu {READ} {WRITE}", "end frame", "stop"]
    output = phone.run_program(support.program("marked"), *steps).stdout
    assert f"frame count=1 unfinished=0 read={READ} " in output and "measured" in output


def spoil_once(gpu, spoil):
    def tamper(reply):
        gpu.tamper = None
        spoil(reply)

    gpu.tamper = tamper


def tear(reply):
    reply[0][2] += 2**32


def test_a_torn_reading_is_read_again():
    phone, gpu = phone_with()
    run = start_paused(phone)
    phone.play(READ, WRITE, engine="gpu")
    wait_for_a_whole_reading(phone)
    spoil_once(gpu, tear)
    wait_for_a_whole_reading(phone)
    assert figures(run.wait()) == (READ, WRITE, "measured")


def fill(reply, column, value):
    for entry in reply:
        entry[column] = value


SPOILERS = {
    "empty": lambda reply: reply.clear(),
    "short": lambda reply: reply.pop(),
    "other countables": lambda reply: fill(reply, 1, 99),
    "all ones": lambda reply: fill(reply, 2, 2**64 - 1),
    "absurd": lambda reply: fill(reply, 2, 0xDEADBEEFDEADBEEF),
    "timed out": lambda reply: refuse(errno.ETIMEDOUT),
    "suspending": lambda reply: refuse(errno.EINVAL),
}


@pytest.mark.parametrize("kind", SPOILERS)
def test_a_driver_that_talks_nonsense_gives_an_error(kind):
    phone, gpu = phone_with()
    gpu.tamper = SPOILERS[kind]
    result = phone.run(*STAT, "--", *WORK)
    assert result.status == 125
    assert "KGSL driver" in result.stderr or "GPU's counters" in result.stderr


@pytest.mark.parametrize("kind", SPOILERS)
def test_one_bad_reply_costs_nothing(kind):
    phone, gpu = phone_with()
    run = start_paused(phone)
    spoil_once(gpu, SPOILERS[kind])
    phone.play(READ, WRITE, engine="gpu")
    wait_for_a_whole_reading(phone)
    assert figures(run.wait()) == (READ, WRITE, "measured")


@pytest.mark.parametrize("kind", SPOILERS)
def test_a_driver_that_goes_bad_leaves_no_figure_that_looks_right(kind):
    phone, gpu = phone_with()
    run = start_paused(phone)
    phone.play(READ, WRITE, engine="gpu")
    wait_for_a_whole_reading(phone)
    gpu.tamper = SPOILERS[kind]
    phone.play(READ, WRITE, engine="gpu")
    assert figures(run.wait()) in [(READ, WRITE, "lower_bound"), (None, None, "unavailable")]


def test_counters_that_stay_at_zero_on_a_busy_gpu_give_no_figure():
    phone, _ = phone_with(stuck=(BUS,))
    result = phone.run(*STAT, "--", *play(READ, engine="gpu", ns=10**8))
    assert figures(result) == (None, None, "unavailable")
    assert "counter_stuck" in result.note_codes("adreno")


SHELL_MAY_NOT_READ = ("gpu_clock_stats", "gpuclk", "reset_count", "idle_timer")


def test_gpubusy_shows_up_stuck_counters_where_the_shell_may_read_nothing_else():
    phone, _ = phone_with(stuck=(BUS,), hidden=SHELL_MAY_NOT_READ)
    result = phone.run(*STAT, "--", *play(READ, engine="gpu", ns=10**9))
    assert figures(result) == (None, None, "unavailable")
    assert "counter_stuck" in result.note_codes("adreno")


@pytest.mark.parametrize("hidden", [(), ("gpu_clock_stats",)])
def test_an_idle_gpu_moved_nothing_though_it_was_busy_before_the_run(hidden):
    phone, _ = phone_with(hidden=hidden)
    assert figures(phone.run(*STAT, "--", *play(READ))) == (0, 0, "measured")


def test_with_no_free_slot_a_vbif_gives_the_total_and_no_split():
    phone, gpu = phone_with(gpu="540")
    for countable in (1, 2):
        gpu.reserve(BUS, countable, "another tool")
    result = phone.run(*STAT, "--", *WORK)
    assert figures(result) == (None, None, "measured")
    assert result.source("adreno")["total_bytes"] == READ + WRITE


def test_a_wide_gpu_that_is_short_of_slots_gives_a_lower_bound():
    phone, gpu = phone_with(gpu="X2-85")
    gpu.reserve(BUS, 1, "another tool")
    read, _, quality = figures(phone.run(*STAT, "--", *WORK))
    assert 0 < read < READ and quality == "lower_bound"


def test_a_split_that_contradicts_the_governor_is_no_figure():
    phone, gpu = phone_with(gpu="630")
    gpu.tamper = lambda reply: fill([entry for entry in reply if entry[1] == 63], 2, 0)
    result = phone.run(*STAT, "--", *WORK)
    assert figures(result) == (None, None, "unavailable")
    assert "counters_disagree" in result.note_codes("adreno")


class TestSwitch:
    @pytest.mark.parametrize(("writable", "advice"), [(True, "run again with --unlock"), (False, "as root")])
    def test_it_is_named_before_the_command_starts_and_left_alone(self, writable, advice):
        phone, _ = phone_with(switch=0, switch_writable=writable)
        result = phone.run(*STAT, "--", *WORK)
        assert result.status == 125 and result.played.total == 0
        assert "perfcounter switch is off" in result.stderr
        assert advice in result.stderr and f"echo 1 > {SWITCH}" in result.stderr
        assert phone.files.writes == []

    def test_it_is_changed_when_asked_and_put_back(self):
        phone, _ = phone_with(switch=0)
        assert figures(phone.run(*STAT, "--unlock", "--", *WORK)) == (READ, WRITE, "measured")
        assert phone.files.writes == [(SWITCH, "1"), (SWITCH, "0")]

    @pytest.mark.parametrize("switch", [1, None])
    def test_it_is_not_touched_when_reading_is_allowed(self, switch):
        phone, _ = phone_with(switch=switch)
        assert figures(phone.run(*STAT, "--unlock", "--", *WORK)) == (READ, WRITE, "measured")
        assert phone.files.writes == []

    def test_a_refused_change_is_explained(self):
        phone, _ = phone_with(switch=0, switch_writable=False)
        result = phone.run(*STAT, "--unlock", "--", *WORK)
        assert result.status == 125 and "cannot be changed: Permission denied" in result.stderr

    @pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGPROF", "SIGRTMIN"])
    def test_it_is_put_back_after_a_signal(self, name):
        phone, gpu = phone_with(switch=0)
        run = start_paused(phone, "--unlock")
        assert gpu.switch == 1
        run.signal(getattr(signal, name))
        run.wait(close_stdin=False)
        assert gpu.switch == 0

    def test_two_copies_share_the_counters(self):
        phone, _ = phone_with()
        first = start_paused(phone)
        phone.play(READ, WRITE, engine="gpu")
        assert figures(phone.run(*STAT, "--", *WORK)) == (READ, WRITE, "measured")
        phone.play(READ, WRITE, engine="gpu")
        assert figures(first.wait()) == (3 * READ, 3 * WRITE, "measured")

    @pytest.mark.parametrize("unlock", [True, False])
    def test_a_copy_that_outlives_the_one_that_unlocked_notices(self, unlock):
        phone, gpu = phone_with(switch=0)
        first = start_paused(phone, "--unlock")
        second = start_paused(phone, *["--unlock"] * unlock)
        phone.play(READ, WRITE, engine="gpu")
        wait_for_a_whole_reading(phone)
        wait_for_a_whole_reading(phone)
        first.wait()
        phone.wait_until(lambda: gpu.switch == unlock)
        phone.play(READ, WRITE, engine="gpu")
        result = second.wait()
        assert figures(result) == ((1 + unlock) * READ, (1 + unlock) * WRITE, "lower_bound")
        assert ("counter_reset" if unlock else "switch_turned_off") in result.note_codes("adreno")
        assert gpu.switch == 0


class TestGovernorsCounts:
    @pytest.mark.parametrize(
        "tracefs",
        [{}, {"instances": False}, {"root": "/sys/kernel/debug/tracing", "read_size": 7}],
        ids=["instance", "shared", "debugfs"],
    )
    @pytest.mark.parametrize("gpu", ["702", "830"])
    def test_they_give_the_total_while_the_switch_is_off(self, tracefs, gpu):
        phone, driver = phone_with(tracefs={**tracefs, "clocks": ("boot",)}, gpu=gpu, switch=0)
        result = phone.run(*STAT, "--", *WORK)
        row = result.source("adreno")
        assert (row["read_bytes"], row["write_bytes"], row["total_bytes"]) == (None, None, READ + WRITE)
        assert row["quality"]["total"] in ("lower_bound", "estimated")
        assert "--unlock" in str(row["notes"]) and driver.switch == 0

    def test_a_short_run_keeps_its_events_on_a_clock_that_is_not_ours(self):
        phone, _ = phone_with(tracefs={"instances": False}, switch=0)
        result = phone.run(*STAT, "--", *player(f"play engine=gpu read={READ}", "sleep 30"))
        assert result.source("adreno")["total_bytes"] == READ

    def test_a_governor_that_is_off_gives_no_figure(self):
        phone, _ = phone_with(tracefs={}, switch=0, governor=False)
        result = phone.run(*STAT, "--", *play(READ, engine="gpu", ns=10**8))
        assert result.source("adreno")["total_bytes"] is None

    def test_lost_events_are_reported(self):
        phone, _ = phone_with(tracefs={}, switch=0)
        run = start_paused(phone)
        with phone.lock:
            phone.play(READ, engine="gpu")
            phone.drivers["tracefs"].overflow("kgsl/kgsl_pwrstats")
            phone.play(0, WRITE, engine="gpu")
        result = run.wait()
        assert result.source("adreno")["total_bytes"] == WRITE
        assert "events_lost" in result.note_codes("adreno")

    def test_tracefs_that_is_closed_leaves_the_switch_as_the_reason(self):
        phone, _ = phone_with(tracefs={"instances": False, "writable": False}, switch=0)
        assert "perfcounter switch is off" in phone.run(*STAT, "--", *WORK).stderr


class TestRawCounters:
    def test_any_group_and_countable_by_name_or_number(self):
        phone, _ = phone_with(gpu="830")
        names = [
            "adreno:GBIF:AXI_READ_DATA_BEATS_TOTAL",
            "adreno:13:0x97",
            "adreno:uche:32",
            "adreno:UCHE:33",
        ]
        counts = [
            event["count"]
            for event in phone.run("stat", "--json", "-e", ",".join(names), "--", *WORK).json["events"]
        ]
        assert [counts[0], counts[1], counts[2] + counts[3]] == [READ // 32, WRITE // 32, READ // 32]

    @pytest.mark.parametrize(
        ("name", "words"),
        [
            ("adreno:NOPE:1", "no counter group 'NOPE'"),
            ("adreno:SP", "adreno:GROUP:COUNTABLE"),
            ("adreno:SP:-1", "neither a number"),
            ("adreno:99:1", "no such group"),
            ("adreno:GBIF:78", "no counter is free"),
        ],
    )
    def test_a_counter_that_cannot_be_had_is_explained(self, name, words):
        phone, _ = phone_with(gpu="750")
        result = phone.run("stat", "-e", name, "--", *WORK)
        assert result.status in (2, 125) and words in result.stderr and result.played.total == 0

    def test_a_group_that_is_stuck_is_a_note_and_spares_the_bytes(self):
        phone, _ = phone_with(gpu="840", stuck=(UCHE,))
        result = phone.run(*STAT, "-e", "adreno:UCHE:32", "--", *play(READ, engine="gpu", ns=10**8))
        event = events(result)["adreno:UCHE:32"]
        assert figures(result) == (READ, 0, "measured")
        assert event["quality"] != "measured" and "stayed at 0" in event["note"]

    def test_clock_and_load_need_no_switch(self):
        phone, gpu = phone_with(switch=0, clock_hz=1_100_000_000)
        result = phone.run(
            *STAT, "-e", "adreno:clock_hz,adreno:busy_percent", "--", *play(READ, engine="gpu", ns=10**5)
        )
        found = events(result)
        assert set(found) == {"adreno:clock_hz", "adreno:busy_percent"}
        assert found["adreno:clock_hz"]["value"] == 1_100_000_000
        assert found["adreno:busy_percent"]["value"] == pytest.approx(
            10**7 / result.json["duration_ns"], rel=0.01
        )
        assert figures(result) == (None, None, "unavailable") and gpu.switch == 0

    def test_the_load_falls_back_on_the_drivers_window_and_is_never_made_up(self):
        phone, _ = phone_with(hidden=("gpu_clock_stats", "gpuclk"))
        found = events(phone.run("stat", "--json", "-e", "adreno:clock_hz,adreno:busy_percent", "--", *WORK))
        assert found["adreno:busy_percent"]["value"] == 25
        assert found["adreno:clock_hz"]["value"] is None

    def test_list_names_what_this_gpu_has(self):
        phone, _ = phone_with(gpu="640")
        text = phone.run("list").stdout
        assert "adreno:GBIF:AXI0_READ_DATA_BEATS_TOTAL" in text and "adreno:SP:N" in text
        assert "AXI2_READ" not in text and "adreno:BV_SP" not in text


@pytest.mark.parametrize(("gpu", "checked"), [("830", "no: "), ("840", "the formula, yes")])
def test_how_the_bytes_were_worked_out_is_there_for_the_asking(gpu, checked):
    phone, _ = phone_with(gpu=gpu)
    text = " ".join(phone.run("stat", "--source", "gpu", "--verbose", "--", *WORK).stderr.split())
    assert "96.0 MB" in text and "32.0 MB" in text
    assert "read = (34 + 35) x 32 B, write = (46 + 47) x 32 B" in text
    assert checked in text
