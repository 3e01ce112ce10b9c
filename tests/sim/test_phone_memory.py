"""The counters outside a phone's cores, each judged by the bytes that its simulated driver was played."""

import csv
import errno
import json
import re
import signal
import subprocess
import sys
import time

import pytest
import support
from memtraffic import Result, checks
from sim.marking import marked
from sim.simulator import device, play, player
from sim.simulator.drivers import llcc, swpm, wow

READ, WRITTEN = 768_000_000, 192_000_000
TOTAL = READ + WRITTEN
WORK = play(READ, WRITTEN)
NPU_WORK = play(READ, WRITTEN, engine="npu")
PAUSE = player("print ready", "stdin")


def phone_with(driver, root=True, **options):
    phone = device("pixel4", root=root, clean_evictions=False, drivers={"kgsl": None, driver: options})
    return phone, phone.drivers[driver]


def stat(phone, source, *command):
    return phone.run("stat", "--json", "--source", source, "--", *(command or WORK))


def start(phone, source):
    return phone.start("stat", "--json", "--source", source, "--", *PAUSE).wait_for("ready")


def figures(result, name):
    row = result.source(name)
    return row["read_bytes"], row["write_bytes"], row["total_bytes"]


def near(*sizes):
    return pytest.approx(sizes, rel=0.001)


def place(result, name):
    row = result.source(name)
    return row["engine"], row["point"], row["quality"]["total"]


def refusal(phone, source):
    result = stat(phone, source)
    assert result.status == 125
    return result.stderr


class TestSwpm:
    @pytest.mark.parametrize("chip", [6991, 6993])
    def test_dram_and_each_engines_part_of_it(self, chip):
        phone, _ = phone_with("swpm", chip=chip)
        others = ("play engine=gpu read=64000000", "play engine=device read=32000000")
        result = phone.run("stat", "--json", "--", *player(f"play read={READ} write={WRITTEN}", *others))
        assert figures(result, "dram") == (READ + 96_000_000, WRITTEN, TOTAL + 96_000_000)
        parts = {name: figures(result, f"dram-{name}") for name in ("cpu", "gpu", "media")}
        assert parts == {"cpu": (None, None, TOTAL), "gpu": (None, None, 64e6), "media": (None, None, 32e6)}
        assert place(result, "dram")[:2] == ("system", "dram")
        assert result.json["unattributed"]["total_bytes"] == 32_000_000

    @pytest.mark.slow
    def test_a_run_that_is_short_beside_firmwares_pace_is_an_estimate(self):
        phone, _ = phone_with("swpm", period_s=0.3)
        phone.play(read=READ)  # before the run, and not yet published
        result = stat(phone, "dram")
        assert figures(result, "dram") == (READ, WRITTEN, TOTAL)
        assert "interpolated" in result.note_codes("dram")

    @pytest.mark.parametrize("chip", [6991, 6993])
    def test_stale_reads_at_either_end_are_waited_out(self, chip):
        phone, driver = phone_with("swpm", chip=chip)
        driver.busy_reads = 3
        run = start(phone, "dram")
        with phone.lock:
            phone.play(READ, WRITTEN)
            driver.busy_reads = 5
        assert figures(run.wait(), "dram") == (READ, WRITTEN, TOTAL)

    @pytest.mark.slow
    @pytest.mark.parametrize("chip", [6991, 6993])
    def test_firmware_that_stops_publishing_is_said_to(self, chip):
        phone, driver = phone_with("swpm", chip=chip)
        run = start(phone, "dram")
        phone.play(READ)
        reads = driver.reads
        phone.wait_until(lambda: driver.reads > reads + 2)
        driver.busy_reads = 10**6
        time.sleep(0.3)
        phone.play(READ)
        result = run.wait()
        assert result.source("dram")["read_bytes"] == READ
        assert "counter_stale" in result.note_codes("dram")

    @pytest.mark.slow
    def test_intervals_between_firmwares_updates_are_neither_zeros_nor_bursts(self):
        phone, _ = phone_with("swpm", period_s=0.3, idle_bytes_per_s=1e9)
        shown = phone.run("top", "--source", "dram", "--interval", "50", "--duration", "1").stdout
        rates = re.findall(r"^ +[\d.]+ +dram dram +(n/a|\S+ \w+)", shown, re.M)
        assert "n/a" in rates
        assert any(rate.endswith("B") for rate in rates), shown
        assert not any(rate.lstrip("~") == "0 B" for rate in rates), shown

    def test_a_column_that_the_chip_never_fills_is_not_a_zero(self):
        phone, driver = phone_with("swpm")
        driver.base = 0
        result = stat(phone, "dram")
        assert (figures(result, "dram-cpu")[2], figures(result, "dram-gpu")[2]) == (TOTAL, None)
        assert figures(stat(phone_with("swpm")[0], "dram"), "dram-gpu")[2] == 0

    def test_totals_that_start_again_are_a_loss(self):
        phone, driver = phone_with("swpm", idle_bytes_per_s=1e6)
        run = start(phone, "dram")
        driver.base = 0
        assert "counter_reset" in run.wait().note_codes("dram")

    def test_the_shell_is_told_to_be_root(self):
        phone, _ = phone_with("swpm", root=False)
        phone.files.fail[swpm.PATH] = errno.EACCES
        assert "run as root" in refusal(phone, "dram")

    @pytest.mark.parametrize(
        "text", ["", "Freq 3200Mhz: Time(msec):5 1/2/3/4/5/6", "Freq 1Mhz: Time(msec):5 1/2/"]
    )
    def test_a_file_of_another_form_is_refused(self, text):
        phone = device("pixel4", root=True, files={swpm.PATH: text})
        assert "does not hold the counters" in refusal(phone, "dram")


class TestGem:
    @pytest.mark.parametrize(
        ("options", "event"),
        [
            ({}, "KB_count"),
            ({"full": ["gmc-generic"]}, "dram-kbyte-count"),
            ({"kinds": ["dvfs-gslc"]}, "ddr-kbyte-count"),
        ],
    )
    def test_one_kind_of_monitor_is_counted_once_whatever_its_cpumask_says(self, options, event):
        result = stat(phone_with("gem", **options)[0], "dram")
        assert figures(result, "dram") == (None, None, pytest.approx(TOTAL, rel=0.001))
        assert place(result, "dram") == ("system", "dram", "estimated")
        assert event in result.source("dram")["method"]

    def test_a_bus_port_is_a_raw_event(self):
        result = phone_with("gem")[0].run(
            "stat",
            "-a",
            "--json",
            "-e",
            "fabric7/total-bytes-read/",
            "--",
            *player(f"play engine=npu read={READ}", "sleep 5"),
        )
        assert [event["count"] for event in result.json["events"]] == [READ]

    def test_firmware_that_serves_nothing_gives_no_figure(self):
        phone, monitors = phone_with("gem")
        for monitor in monitors:
            monitor.sources = {}
        result = stat(phone, "dram")
        assert figures(result, "dram") == (None, None, None)
        assert "counter_stuck" in result.note_codes("dram")

    @pytest.mark.parametrize("still_s", [0, pytest.param(2, marks=pytest.mark.slow)])
    def test_firmware_that_stops_is_said_to(self, still_s):
        phone, monitors = phone_with("gem", idle_bytes_per_s=1e8)
        assert "counter_stale" not in stat(phone, "dram").note_codes("dram")
        run = start(phone, "dram")
        time.sleep(0.3)
        for monitor in monitors:
            monitor.frozen_at = time.monotonic()
        time.sleep(still_s)
        assert "counter_stale" in run.wait().note_codes("dram")


class TestPpmu:
    @pytest.mark.parametrize("tensor", [1, 3])
    def test_both_sides_of_the_cache_and_the_tpu_and_no_other_port(self, tensor):
        phone, _ = phone_with("ppmu", tensor=tensor, hit_share=0.25)
        result = phone.run("stat", "--json", "--", *NPU_WORK)
        assert figures(result, "tpu") == figures(result, "slc-0") == (READ, WRITTEN, TOTAL)
        assert figures(result, "slc-1")[0] == READ * 0.75
        assert place(result, "tpu") == ("npu", "npu_bus", "estimated")
        assert place(result, "slc-0") == place(result, "slc-1") == ("system", "system_cache", "estimated")

    @pytest.mark.parametrize(("reads_left_over", "other_events"), [(1, 0), (7, 0), (0, 2), (5, 18)])
    def test_no_value_is_stale_wherever_the_round_begins(self, reads_left_over, other_events):
        phone, core = phone_with("ppmu")
        core.reads_this_round, core.other_programs_events = reads_left_over, other_events
        result = stat(phone, "slc,npu", *NPU_WORK)
        assert {figures(result, name) for name in ("tpu", "slc-0", "slc-1")} == {(READ, WRITTEN, TOTAL)}

    def test_a_tpu_that_never_moves_is_not_a_zero(self):
        result = stat(phone_with("ppmu")[0], "tpu")
        assert figures(result, "tpu") == (None, None, None)
        assert "counter_stuck" in result.note_codes("tpu")


class TestWow:
    @pytest.mark.parametrize(("form", "name"), [(1, "wow"), (2, "wow-profile")])
    def test_it_is_an_estimated_sum_at_a_point_that_is_not_called_dram(self, form, name):
        result = stat(phone_with("wow", form=form)[0], name)
        assert figures(result, name) == (None, None, pytest.approx(TOTAL, rel=0.005))
        assert place(result, name) == ("system", "memory_bus", "estimated")

    @pytest.mark.slow
    def test_the_form_that_clears_is_read_only_when_named(self):
        phone, driver = phone_with("wow", form=2)
        assert "--source wow-profile" in phone.run("stat", "--json", "--", *WORK).unavailable("wow")["fix"]
        assert "wow-profile works when named" in phone.run("doctor").stdout
        assert driver.reads == 0

    def test_another_reader_of_the_profile_is_noticed(self):
        phone, driver = phone_with("wow", form=2, idle_bytes_per_s=1e9)
        run = start(phone, "wow-profile")
        with phone.lock:
            driver.profile()
        assert "reader_changed" in run.wait().note_codes("wow-profile")

    @pytest.mark.slow
    def test_it_is_polled_before_its_32_bits_wrap(self):
        phone, driver = phone_with("wow")
        run = start(phone, "wow")
        for _ in range(2):
            with phone.lock:
                phone.play(read=100e9)
                reads = driver.reads
            phone.wait_until(lambda reads=reads: driver.reads > reads)
        assert run.wait().source("wow")["total_bytes"] == 200e9

    def test_a_profile_with_no_memory_interface_is_refused(self):
        text = "Start time: 1, End time: 2000\nIP_TYPE | MHz\nCPU | 1 | 2 | 3 | 4 | 5"
        phone = device("pixel4", root=True, files={f"{wow.FOLDER}/profile": text})
        assert "doctor --dump" in refusal(phone, "wow-profile")


class TestLlcc:
    @pytest.mark.parametrize("knows_remove", [True, False])
    @pytest.mark.slow
    def test_the_cache_and_dram_are_counted_and_all_is_put_back(self, knows_remove):
        phone, driver = phone_with("llcc", hit_share=0.25, knows_remove=knows_remove)
        result = stat(phone, "cpu,llcc", *player(*[f"play read={READ} write={WRITTEN}", "sleep 300"] * 2))
        assert figures(result, "llcc") == near(2 * READ, 2 * WRITTEN, 2 * TOTAL)
        assert figures(result, "llcc-dram")[:2] == near(1.5 * READ, 2 * WRITTEN)
        assert place(result, "llcc") == ("system", "system_cache", "estimated")
        assert place(result, "llcc-dram") == ("system", "dram", "estimated")
        assert (driver.configured, driver.clock_on) == ([], False)

    @pytest.mark.parametrize("chip", ["sun", "canoe"])
    def test_version_6_has_no_dram_side(self, chip):
        result = stat(phone_with("llcc", chip=chip)[0], "llcc,llcc-dram")
        assert [row["name"] for row in result.json["sources"]] == ["llcc"]
        assert figures(result, "llcc") == near(READ, WRITTEN, TOTAL)
        assert "8 Elite" in result.unavailable("llcc-dram")["reason"]

    @pytest.mark.slow
    def test_it_is_left_alone_unless_it_is_named(self):
        phone, driver = phone_with("llcc")
        phone.run("stat", "--", *WORK)
        stat(phone, "cpu,system")
        doctor = phone.run("doctor", "--dump", phone.home / "dump.json")
        assert "llcc-dram  works when named" in doctor.stdout
        assert (driver.dumps, phone.files.writes) == (0, [])

    def test_another_users_configuration_is_not_touched(self):
        phone, driver = phone_with("llcc")
        driver.configure("5 1")
        assert "another program" in refusal(phone, "llcc")
        assert (len(driver.configured), phone.files.writes) == (1, [])

    def test_a_second_memtraffic_takes_nothing_from_the_first(self):
        phone, _ = phone_with("llcc")
        run = start(phone, "llcc")
        phone.play(READ, WRITTEN)
        assert "another copy" in refusal(phone, "llcc")
        assert figures(run.wait(), "llcc") == near(READ, WRITTEN, TOTAL)

    def test_counters_that_are_removed_during_the_run_are_a_loss(self):
        phone, driver = phone_with("llcc")
        run = start(phone, "llcc")
        with phone.lock:
            driver.remove("REMOVE")
        result = run.wait()
        assert (result.status, result.source("llcc")["total_bytes"]) == (0, None)
        assert "sample_failed" in result.note_codes("llcc")

    @pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
    def test_a_signal_puts_it_back(self, number):
        phone, driver = phone_with("llcc")
        run = start(phone, "llcc")
        run.signal(number)
        run.wait()
        assert (driver.configured, driver.clock_on) == ([], False)

    def test_a_debug_clock_that_fails_leaves_nothing_configured(self):
        phone, driver = phone_with("llcc")
        driver.clock_fails = True
        assert "cannot start" in refusal(phone, "llcc")
        assert driver.configured == []

    def test_fuses_that_keep_it_at_zero_give_no_figure(self):
        result = stat(phone_with("llcc", fused=True)[0], "llcc")
        assert figures(result, "llcc-dram") == (None, None, None)
        assert "counter_stuck" in result.note_codes("llcc")

    def test_the_shell_is_told_to_be_root(self):
        phone, _ = phone_with("llcc", root=False)
        assert "run as root" in refusal(phone, "llcc")
        assert llcc.FOLDER not in str(phone.files.writes)


class TestRknpu:
    @pytest.mark.parametrize("node", ["/dev/dri/renderD129", "/dev/rknpu"])
    @pytest.mark.parametrize("weights", [1024, 2**32 - 1000], ids=["plain", "wrapping"])
    def test_data_and_weights_are_reads(self, node, weights):
        result = stat(phone_with("rknpu", node=node, start=weights)[0], "npu", *NPU_WORK)
        assert figures(result, "rknpu") == (READ, WRITTEN, TOTAL)
        assert place(result, "rknpu") == ("npu", "npu_bus", "estimated")
        assert result.note_codes("rknpu") - {"wrap_missed"} == {"width_guessed"}

    def test_an_rk3588_succeeds_and_says_nothing(self):
        assert "no traffic counters" in refusal(phone_with("rknpu", chip="rk3588")[0], "rknpu")

    def test_an_rk3576s_second_core_is_missing(self):
        assert "cores_missing" in stat(phone_with("rknpu", chip="rk3576")[0], "npu", *NPU_WORK).note_codes(
            "rknpu"
        )

    @pytest.mark.parametrize("before_action", [14, 15, 16])
    def test_a_clear_is_a_loss_and_not_a_wrap_wherever_it_falls(self, before_action):
        phone, npu = phone_with("rknpu", start=2**32 - 1000)
        run = start(phone, "npu")

        def clear_once(action):
            if action == before_action and not phone.played:
                npu.clear()
                phone.play(512, 256, engine="npu")

        npu.before_read = clear_once
        phone.wait_until(lambda: phone.played)
        result = run.wait()
        assert figures(result, "rknpu") == (512, 256, 768)
        assert "counter_reset" in result.note_codes("rknpu")


class TestWithTheRestOfTheProduct:
    @pytest.mark.parametrize(("driver", "where"), [("wow", "memory bus"), ("ppmu", "system cache")])
    def test_what_no_engine_explains_is_at_the_point_that_saw_it(self, driver, where):
        phone, _ = phone_with(driver)
        path = phone.home / "result.json"
        work = player(f"play read={READ}", "play engine=device read=32000000")
        phone.run("stat", "--json", "-o", path, "--", *work)
        report = subprocess.check_output([sys.executable, "-m", "memtraffic", "report", path], text=True)
        for shown in (phone.run("stat", "--", *work).stderr, report):
            assert re.search(rf"^ +unattributed .*~32.0 MB .*{where}, system", shown, re.M), shown

    def test_regions_are_interpolated_and_marked_on_a_late_counter(self):
        result = phone_with("swpm")[0].run("stat", "--json", "--", support.program("sweep_workload"))
        row = next(row for row in result.json["regions"][0]["sources"] if row["name"] == "dram")
        assert row["quality"]["total"] == "estimated"
        assert "region_too_short" in {note["code"] for note in row["notes"]}

    @pytest.mark.parametrize(
        ("steps", "mean_passes"),
        [
            (["repeat 9", "begin token", f"play {READ} 0", "end token", "sleep 10", "done"], False),
            (["repeat 150", "mark token", f"play {READ // 100} 0", "sleep 7", "done"], True),
        ],
        ids=["bursts", "back to back"],
    )
    def test_a_counter_too_slow_for_the_instances_proves_only_the_mean_of_those_that_fill_the_time(
        self, steps, mean_passes
    ):
        phone, _ = phone_with("swpm")
        path = phone.home / "run.jsonl"
        phone.run("record", "--source", "dram", "-o", path, "--", *marked(*steps))
        budgets = [f"--budget=token:dram.read{statistic}<=1TB" for statistic in ("", ".max")]
        native = phone.run("stat", "--source", "dram", "--json", *budgets, "--", *marked(*steps)).json
        recorded = json.loads(
            subprocess.check_output([sys.executable, "-m", "memtraffic", "report", "--format=json", path])
        )
        here = checks.judged(Result.from_json(recorded), Result.from_json(native)).json
        for result in (native, here):
            assert [budget["passed"] for budget in result["budgets"]] == [mean_passes, False]

    @pytest.mark.parametrize(("limit", "status"), [("1GB", 0), ("500MB", 123)])
    def test_a_budget_judges_a_calibrated_row(self, limit, status):
        phone, _ = phone_with("llcc")
        phone.files["/data/local/tmp/memtraffic.calibration.units"] = "memtraffic.units 1\nllcc-beac = 1024"
        assert (
            phone.run("stat", "--source", "llcc", "--budget", f"llcc-dram.read<={limit}", "--", *WORK).status
            == status
        )

    @pytest.mark.parametrize(
        ("driver", "source", "row"), [("swpm", "dram", "dram-cpu"), ("ppmu", "slc", "slc-1")]
    )
    def test_each_row_can_be_required_and_given_a_budget(self, driver, source, row):
        phone, _ = phone_with(driver)
        for named, limit, status in ((source, "1GB", 0), (row, "500MB", 123)):
            flags = ("--source", named, "--require", "--budget", f"{row}.total<={limit}")
            assert phone.run("stat", *flags, "--", *WORK).status == status

    @pytest.mark.parametrize(("driver", "name"), [("swpm", "dram"), ("ppmu", "slc-1"), ("wow", "wow")])
    @pytest.mark.slow
    def test_top_and_a_recording_have_the_row(self, driver, name):
        phone, _ = phone_with(driver, idle_bytes_per_s=1e8)
        shown = phone.run("top", "--interval", "150", "--duration", "0.35").stdout
        assert re.search(rf"^# {name} \w+ .*peak/s +\W*[\d.]+ [MG]B", shown, re.M), shown
        path = phone.home / "run.jsonl"
        phone.run("record", "-o", path, "--", *WORK)
        report = json.loads(
            subprocess.check_output([sys.executable, "-m", "memtraffic", "report", "--format", "json", path])
        )
        row = next(row for row in report["sources"] if row["name"] == name)
        assert row["total_bytes"] == pytest.approx(TOTAL, rel=0.2)


SNAPDRAGON_CLOCK = "/sys/devices/system/cpu/bus_dcvs/DDR"


class TestMemoryClock:
    @staticmethod
    def phone(folder=SNAPDRAGON_CLOCK, now=2092000, rates="547000 2092000 4184000 "):
        return device("pixel4", files={f"{folder}/cur_freq": now, f"{folder}/available_frequencies": rates})

    @staticmethod
    def events(result):
        return {event["name"]: event["value"] for event in result.json["events"]}

    @pytest.mark.parametrize(
        "clock",
        [
            {},
            {"folder": "/sys/class/devfreq/17000010.devfreq_mif"},
            {
                "folder": "/sys/class/devfreq/mtk-dvfsrc-devfreq",
                "now": 2092000000,
                "rates": "4184000000 800000000",
            },
        ],
    )
    def test_it_is_beside_the_bytes_unasked_and_without_root(self, clock):
        result = self.phone(**clock).run("stat", "--json", "--", *WORK)
        assert self.events(result) == {"dram:clock_hz": 2.092e9, "dram:clock_percent": 50}
        assert result.source("cpu")["read_bytes"] == READ

    def test_it_is_the_mean_over_the_run_and_not_its_last_value(self):
        phone = self.phone(now=4184000)
        run = phone.start("stat", "--json", "--", *PAUSE).wait_for("ready")
        time.sleep(0.1)
        phone.files[f"{SNAPDRAGON_CLOCK}/cur_freq"] = 2092000
        assert 2.092e9 < self.events(run.wait())["dram:clock_hz"] <= 4.184e9

    @pytest.mark.slow
    def test_the_wait_for_a_late_counter_is_no_part_of_the_mean(self):
        files = {f"{SNAPDRAGON_CLOCK}/cur_freq": 4184000}
        phone = device("pixel4", root=True, files=files, drivers={"swpm": {}})
        driver, run = phone.drivers["swpm"], start(phone, "dram")
        driver.busy_reads = 10**6
        run.send()
        phone.wait_until(lambda: driver.busy_reads < 10**6 - 10)
        phone.files[f"{SNAPDRAGON_CLOCK}/cur_freq"] = 547000
        assert self.events(run.wait())["dram:clock_hz"] == 4.184e9

    def test_a_sheet_of_intervals_has_a_column_for_it(self):
        result = self.phone().run("stat", "--csv", "--interval", "5", "--", *player("sleep 50"))
        rows = csv.DictReader(result.stderr.splitlines())
        assert [row["value"] for row in rows if row["name"] == "dram:clock_percent"] == ["50"]

    @pytest.mark.parametrize("now", [0, "fast", 3196])
    def test_what_is_no_clock_rate_is_left_out(self, now):
        assert not self.phone(now=now).run("stat", "--json", "--", *WORK).json.get("events")

    @pytest.mark.slow
    def test_top_has_it_and_so_has_a_region_that_asks(self):
        phone = self.phone()
        assert (
            "Memory: clock 2.09 GHz; of its highest 50%"
            in phone.run("top", "--interval", "50", "--duration", "0.2").stdout
        )
        result = phone.run(
            "stat",
            "--json",
            "--source",
            "cpu",
            "-e",
            "dram:clock_hz",
            "--",
            support.program("sweep_workload"),
        )
        assert [event["value"] for event in result.json["regions"][0]["events"]] == [
            pytest.approx(2.092e9, rel=0.01)
        ]
