"""Mali traffic, judged by the bytes that the simulated GPU moved."""

import errno
import signal
import struct
import time
from dataclasses import replace

import pytest
import support
from sim.mali_devices import G52, G610, GPUS, NO_KINSTR, Sessions, machine, stat
from sim.simulator import Fault, device, play, player

BURST = {"read": 48_000_064, "write": 16_000_032, "engine": "gpu"}
BURST_STEP = "play read=48000064 write=16000032 engine=gpu"
MEASURED = dict.fromkeys(("read", "write", "total"), "measured")
INTERFACES = {"kinstr_prfcnt": ("kbase", {}), "vinstr": ("kbase", NO_KINSTR), "panfrost": ("panfrost", G52)}
each_interface = pytest.mark.parametrize(("driver", "options"), INTERFACES.values(), ids=INTERFACES)
each_kbase_interface = pytest.mark.parametrize("options", [{}, NO_KINSTR], ids=["kinstr_prfcnt", "vinstr"])


def measure(board, *command):
    return board.run("stat", "--json", "--source", "cpu,gpu", "--", *(command or play(**BURST)))


def whole_run(result):
    """Without the lines of --interval."""
    return replace(result, stderr=result.stderr.splitlines()[-1])


def assert_exact(result):
    row, played = result.source("mali"), result.played.where(engine="gpu")
    assert played.read > 0
    assert (row["read_bytes"], row["write_bytes"], row["total_bytes"]) == (
        played.read,
        played.write,
        played.total,
    )


def quality_unless_late(quality, codes):
    """A busy machine can make a poll late, and older CSF drivers then give a lower bound."""
    return "lower_bound" if "poll_late" in codes else quality


def note(result, code):
    return next(note["text"] for note in result.source("mali")["notes"] if note["code"] == code)


def phone(**options):
    return device("pixel4", drivers={"kgsl": None, "kbase": options})


def refusal(**options):
    """Why the GPU is left out of a run that still measures the CPU."""
    result = measure(phone(**options), *play(read=64e6))
    assert result.status == 0
    assert result.source("cpu")["read_bytes"] == result.played.read
    return result.unavailable("mali")


def patch(offset, layout, value):
    def garble(data):
        data = bytearray(data)
        struct.pack_into(layout, data, offset, value)
        return data

    return garble


@pytest.mark.parametrize(("driver", "options"), GPUS.values(), ids=GPUS)
def test_bursts_300_ms_apart_are_exact(driver, options):
    board, _ = machine(driver, **options)
    board.play(**BURST)  # before the run
    result = measure(board, *player(BURST_STEP, "sleep 300", BURST_STEP))
    assert_exact(result)
    row = result.source("mali")
    assert set(row["quality"].values()) == {quality_unless_late("measured", result.note_codes("mali"))}
    assert (row["point"], row["scope"]) == ("gpu_bus", "system")
    assert not board.descriptors.open_handles


@pytest.mark.parametrize("driver", ["kbase", "panfrost"])
@pytest.mark.parametrize(("product", "groups"), [(0x6956, 1), (0x620, 2), (0x720, 1), (0x750, 1), (0x860, 1)])
def test_midgard_has_its_own_positions_and_an_inferred_width(driver, product, groups):
    version = {"version": "11.13"} if driver == "kbase" else {}
    result = measure(machine(driver, gpu_id=product << 16, groups=groups, **version)[0])
    assert_exact(result)
    assert result.source("mali")["quality"]["total"] == "estimated"
    assert result.note_codes("mali") == {"width_guessed"}


def test_a_pixel_6_shows_cpu_and_gpu_together():
    result = device("pixel6").run("stat", "--json", "--", *player(BURST_STEP, "play read=64000000 cpu=0"))
    assert_exact(result)
    assert result.source("cpu")["read_bytes"] == 64_000_000
    assert "Mali-G78" in result.source("mali")["method"]


def test_an_idle_gpu_is_a_measured_zero():
    row = measure(machine()[0], *player()).source("mali")
    assert (row["total_bytes"], row["quality"]) == (0, MEASURED)


@each_interface
def test_a_gpu_that_keeps_powering_down_gives_the_sum_of_its_bursts(driver, options):
    command = player("repeat 8", BURST_STEP, "sleep 12", "end")
    board, _ = machine(driver, **options)
    result = whole_run(board.run("stat", "--json", "--source", "gpu", "--interval", "4", "--", *command))
    assert_exact(result)
    assert not result.note_codes("mali")


@each_interface
def test_failed_samples_are_counted_and_their_stale_values_are_not(driver, options):
    board, gpu = machine(driver, **options)
    run = board.start(
        "stat", "--json", "--source", "gpu", "--interval", "10", "--", *player("print ready", "stdin")
    ).wait_for("ready")
    for failures in (0, 3, 0):
        with board.lock:
            board.play(**BURST)
            gpu.gpu.failing_dumps = failures
            enough = gpu.gpu.dumps + failures + 1
        board.wait_until(lambda enough=enough: gpu.gpu.dumps >= enough)
    result = whole_run(run.wait())
    row = result.source("mali")
    assert (row["read_bytes"], row["quality"]["read"]) == (2 * BURST["read"], "lower_bound")
    assert "(3 times)" in note(result, "sample_failed")


def test_an_interrupted_panfrost_dump_is_a_loss():
    board, driver = machine("panfrost", **G52)
    driver.dump_errno = errno.EINTR
    result = stat(board, "--source", "gpu", during=lambda: setattr(driver.gpu, "failing_dumps", 1))
    assert "sample_failed" in result.note_codes("mali")


@each_kbase_interface
def test_a_gpu_that_delivers_nothing_is_missing_and_fails_require(options):
    board = phone(silent=True, **options)
    result = measure(board)
    row = result.source("mali")
    assert (result.status, row["total_bytes"], row["quality"]["total"]) == (0, None, "unavailable")
    assert "gave no data" in note(result, "sample_failed")
    required = board.run("stat", "--source", "cpu,gpu", "--require", "--", *play(**BURST))
    assert required.status == 125
    assert "mali is required" in required.stderr


def test_a_late_sample_does_not_leave_later_reads_one_behind():
    ring_is_empty = Fault("ioctl", 1, errno.EINVAL, "KinstrReader 0x8010bf01")
    result = phone().run("stat", "--json", "--source", "gpu", "--", *play(**BURST), fault=ring_is_empty)
    assert result.injected
    assert_exact(result)


@pytest.mark.parametrize(("version", "kept"), [("11.38", 1024e9), ("1.38", 25e9 + 2**32 * 16)])
def test_a_count_that_may_have_filled_after_the_watchdogs_dump_is_a_lower_bound(version, kept):
    board, _ = machine(version=version, slices=1)
    result = measure(board, *play(read=1024e9, write=64, engine="gpu", ns=40_960_000_000))
    row = result.source("mali")
    assert row["read_bytes"] == pytest.approx(kept)
    assert row["quality"] == {"read": "lower_bound", "write": "measured", "total": "lower_bound"}
    assert result.note_codes("mali") == {"reads_saturated"}


@pytest.mark.parametrize("name", ["vinstr", "panfrost"])
def test_a_full_32_bit_counter_gives_a_lower_bound(name):
    driver, options = INTERFACES[name]
    result = measure(machine(driver, **options)[0], *play(read=400e9, write=64, engine="gpu"))
    row = result.source("mali")
    assert row["quality"] == {"read": "lower_bound", "write": "measured", "total": "lower_bound"}
    assert 0 < row["read_bytes"] < result.played.read
    assert result.note_codes("mali") == {"reads_saturated"}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "options"), [("kbase", {"version": "1.38"}), *INTERFACES.values()])
def test_32_bit_counters_are_polled_before_they_fill(name, options):
    board, driver = machine(name, **options | {"slices": 1})
    run = board.start("stat", "--json", "--source", "gpu", "--", *player("print ready", "stdin")).wait_for(
        "ready"
    )
    for _ in range(2):
        with board.lock:
            board.play(read=60e9, engine="gpu", ns=3 * 10**9)
            dumps = driver.gpu.dumps
        board.wait_until(lambda dumps=dumps: driver.gpu.dumps > dumps)
    result = run.wait()
    assert_exact(result)
    assert result.source("mali")["quality"] == MEASURED


@each_interface
@pytest.mark.parametrize(("stuck", "direction", "other"), [(32, "read", "write"), (47, "write", "read")])
def test_transactions_without_beats_give_no_figure(driver, options, stuck, direction, other):
    board, driver = machine(driver, **options)
    driver.gpu.stuck = (stuck,)
    result = measure(board)
    row = result.source("mali")
    assert (row[f"{direction}_bytes"], row["total_bytes"], row[f"{other}_bytes"]) == (
        None,
        None,
        BURST[other],
    )
    assert result.note_codes("mali") == {"counter_stuck"}


@pytest.mark.parametrize("version", ["1.5", "1.38"])
def test_a_window_right_after_the_open_waits_for_the_firmware(version):
    assert_exact(measure(machine(**G610, version=version, firmware_start_s=0.0199)[0]))


@pytest.mark.parametrize(("major", "name"), [(0, "G2-Ultra"), (1, "G2-Premium"), (3, "G2-Pro")])
def test_a_g2_is_named(major, name):
    result = measure(machine(gpu_id=0x0F000000_F0000000 | major << 32, version="1.38")[0])
    assert_exact(result)
    assert f"(Mali {name}," in result.source("mali")["method"]
    assert result.note_codes("mali") == {"width_guessed"}


def test_protected_content_gives_a_lower_bound():
    board, driver = machine(**G610, version="1.31")
    result = stat(
        board, "--source", "gpu", during=lambda: (board.play(**BURST), setattr(driver, "protected", True))
    )
    assert result.source("mali")["quality"]["total"] == "lower_bound"
    assert result.note_codes("mali") == {"protected_mode"}


def test_nested_sessions_share_one_reader_on_a_driver_that_wipes_counts():
    board, driver = machine(**G610, version="1.20")
    sessions = Sessions(board)
    for step in ("open mali", "open mali", "close 1"):
        assert sessions.ask(step) == ""
        board.play(**BURST)
    read, write, quality, codes = sessions.read()
    assert (read, write) == (board.played.read, board.played.write)
    assert (quality, codes - {"poll_late"}) == (quality_unless_late("measured", codes), {"readers_interfere"})
    assert driver.readers_opened == 1


@pytest.mark.parametrize(("version", "quality"), [("1.20", "lower_bound"), ("1.30", "measured")])
def test_a_second_reader_in_the_process_is_noticed_where_it_does_harm(version, quality):
    board, _ = machine(**G610, version=version)
    sessions = Sessions(board)
    sessions.ask("open mali")
    board.play(**BURST)
    sessions.read()
    assert sessions.ask("open mali MaliGPUActiveCy") == ""
    assert sessions.read()[2] == quality


@pytest.mark.parametrize(("version", "noticed"), [("1.20", True), ("1.30", False)])
def test_a_reader_that_the_command_opens_is_noticed_where_it_does_harm(version, noticed):
    board, _ = machine(**G610, version=version)
    result = measure(
        board, support.MEMTRAFFIC, "stat", "-o", "/dev/null", "--source", "gpu", "--", *play(**BURST)
    )
    assert ("reader_changed" in result.note_codes("mali")) == noticed
    assert (result.source("mali")["quality"]["total"] == "measured") != noticed


def test_a_reader_from_before_the_run_is_noticed_when_it_is_killed():
    board, _ = machine(**G610, version="1.20")
    other, sessions = Sessions(board), Sessions(board)
    other.ask("open mali")
    sessions.ask("open mali")
    assert "reader_changed" not in sessions.read()[3]
    other.run.signal(signal.SIGKILL)
    other.run.wait()
    assert "reader_changed" in sessions.read()[3]


@pytest.mark.parametrize(("doctor", "code"), [(True, "reader_changed"), (False, "poll_late")])
@pytest.mark.slow
def test_a_late_poll_is_a_lower_bound_on_a_driver_that_wipes_counts(doctor, code):
    board, _ = machine(**G610, version="1.20")
    run = board.start("stat", "--json", "--source", "gpu", "--", *player("print ready", "stdin"))
    run.wait_for("ready").signal(signal.SIGSTOP)
    board.play(**BURST)
    board.run("doctor") if doctor else time.sleep(0.4)
    board.play(**BURST)
    run.signal(signal.SIGCONT)
    result = run.wait()
    assert result.source("mali")["quality"]["total"] == "lower_bound"
    assert code in result.note_codes("mali")


@pytest.mark.parametrize("step", ["get", "put"])
@each_kbase_interface
def test_the_ring_recovers_from_a_refused_call_and_does_not_lag(options, step):
    board, driver = machine(**options)
    sessions = Sessions(board)
    sessions.ask("open mali")
    usual, driver.refusals = driver.refusals, {step: errno.EIO}
    for _ in range(2):
        board.play(**BURST)
        sessions.read()
    driver.refusals = usual
    board.play(**BURST)
    assert sessions.read()[:2] == (board.played.read, board.played.write)


@pytest.mark.parametrize("gpu_id", [0xA86F0000, 0x0F000002_F0000000])
def test_an_unknown_newer_product_is_an_estimate_with_its_id(gpu_id):
    result = measure(machine(gpu_id=gpu_id, version="1.38", release="r54p1")[0])
    assert_exact(result)
    assert result.source("mali")["quality"] == dict.fromkeys(MEASURED, "estimated")
    assert f"GPU id {gpu_id:#010x}, kbase CSF 1.38 (r54p1-01eac0)" in note(result, "unknown_product")


def test_an_unknown_older_product_gives_its_id_and_no_figure():
    assert "GPU id 0x09990000, kbase JM 11.13" in refusal(gpu_id=0x09990000, version="11.13")["reason"]


@pytest.mark.parametrize(("version", "name"), [("11.38", "JM 11.38"), ("1.18", "CSF 1.18")])
@pytest.mark.parametrize(
    ("steps", "words"),
    [
        (["flags"], "flags"),
        (["properties"], "properties"),
        (["kinstr", "vinstr"], "set-up"),
        (["start", "vinstr"], "start"),
    ],
)
def test_a_refusal_names_the_step_the_error_and_the_version(version, name, steps, words):
    reason = refusal(version=version, refusals=dict.fromkeys(steps, errno.EINVAL))["reason"]
    assert all(part in reason for part in (name, words, "Invalid argument"))


def test_androids_filter_is_explained():
    absent = refusal(version="1.31", refusals={"enumerate": errno.EACCES})
    assert "Permission denied" in absent["reason"]
    assert "debuggable" in absent["fix"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"version": "10.6"}, "kbase 10.6 is too old"),
        ({"refusals": {"version": errno.EIO}}, "version check"),
        ({"counter_set": 1}, "counter set 1"),
        ({"core_mask": 0}, "impossible GPU"),
        ({"slices": 200}, "impossible GPU"),
        ({"beat": 1 << 20}, "impossible GPU"),
        ({"garble": {"properties": lambda data: data[:-3]}}, "garbled"),
        ({"garble": {"properties": lambda data: data[:8]}}, "garbled"),
        ({"garble": {"properties": lambda data: b""}}, "garbled"),
        ({"version": "1.31", "garble": {"item_count": patch(4, "I", 1 << 31)}}, "impossible"),
        ({"version": "1.31", "garble": {"enumeration": lambda data: b"\xff" * len(data)}}, "no memory block"),
        ({"version": "1.31", "garble": {"ring": patch(4, "I", 0)}}, "impossible"),
        ({"version": "11.13", "garble": {"size": patch(0, "I", 256)}}, "do not fit"),
        ({"version": "11.13", "garble": {"format": patch(0, "I", 6)}}, "do not fit"),
    ],
)
def test_a_driver_that_cannot_be_trusted_is_left_out_with_the_reason(options, words):
    assert words in refusal(**options)["reason"]


@pytest.mark.parametrize(
    ("options", "garble", "words"),
    [
        ({}, {"ticket": patch(8, "Q", 2**64 - 8)}, "outside the ring"),
        (NO_KINSTR, {"ticket": patch(12, "I", 4)}, "outside the ring"),
        ({}, {"ring": patch(0, "I", 0)}, "outside the ring"),
        ({}, {"sample": lambda data: bytes(len(data))}, "no header"),
        ({}, {"sample": patch(112, "I", 2**32 - 8)}, "outside the ring"),
        ({}, {"sample": patch(144, "H", 0)}, "slice is missing"),
        ({}, {"sample": lambda data: data[:240] + b"\xff" * (len(data) - 240)}, "impossible count"),
    ],
)
def test_a_garbled_sample_gives_no_figure(options, garble, words):
    result = measure(machine(garble=garble, **options)[0])
    assert (result.status, result.source("mali")["total_bytes"]) == (0, None)
    assert words in note(result, "sample_failed")


def absent_gpu(board):
    result = board.run("stat", "--source", "mali", "--", *play(**BURST))
    assert result.status == 125
    return result.stderr


def test_panfrosts_switch_is_named_and_left_alone():
    board, _ = machine("panfrost", unstable_ioctls=False)
    assert "sudo tee /sys/module/panfrost/parameters/unstable_ioctls" in absent_gpu(board)
    assert not board.files.writes


def test_panfrost_with_another_reader_is_explained():
    board, _ = machine("panfrost")
    assert Sessions(board).ask("open mali") == ""
    assert "one reader" in absent_gpu(board)


def test_panthor_is_recognised():
    assert "panthor driver, which offers no traffic counters" in absent_gpu(
        machine("panfrost", name="panthor")[0]
    )


def test_a_node_that_may_not_be_opened_is_explained():
    board, _ = machine()
    board.files.fail["/dev/mali0"] = errno.EACCES
    assert "join the group" in absent_gpu(board)
