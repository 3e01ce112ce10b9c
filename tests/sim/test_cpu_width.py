"""What one count of a bus event is worth: the probe, what is remembered of it, and the counting mode."""

import pytest
from sim.simulator import device, play

MB = 1_024_000
PROBE_BYTES = 4 << 20
PROBES = "/data/local/tmp/memtraffic.probes"
CALIBRATION = "/data/local/tmp/memtraffic.calibration"


def one_cluster(core="cortex-a76", options=None, **fields):
    little = {"core": core, **fields}
    return device("pixel6", clusters={"little": little, "mid": None, "big": None}, **options or {})


def stat(phone, *flags, cpu=0):
    return phone.run("stat", "--json", "--source", "cpu", *flags, "--", *play(read=48 * MB, cpu=cpu))


def read_of(result):
    row = result.source("cpu")
    return row["read_bytes"], row["quality"]["read"]


@pytest.mark.parametrize("width", [16, 32, 64])
@pytest.mark.parametrize("core", ["cortex-a76", "cortex-x1"])
def test_the_chip_maker_chooses_the_width_whatever_the_table_says(core, width):
    result = stat(one_cluster(core, bus_width=width))
    assert read_of(result) == (48 * MB, "measured")
    assert f"x {width} B (probe: " in result.source("cpu")["method"]


@pytest.mark.parametrize("share", [0, 1 / 150])
@pytest.mark.parametrize(("core", "origin"), [("cortex-a76", "table"), ("cortex-x1", "guess")])
def test_a_probe_that_counts_next_to_nothing_has_only_failed(core, origin, share):
    result = stat(one_cluster(core, {"paranoid": 2}, user_mode_share=share))
    assert f"({origin}: " in result.source("cpu")["method"]
    assert "width_contradicted" not in result.note_codes("cpu")


@pytest.mark.parametrize("share", [1 / 28, 10])
@pytest.mark.parametrize("core", ["cortex-a76", "cortex-x1"])
def test_a_probe_that_contradicts_the_expected_width_gives_no_figure(core, share):
    phone = one_cluster(core, {"paranoid": 2}, user_mode_share=share)
    for result in stat(phone), stat(phone):  # the second goes by what is remembered
        assert read_of(result) == (None, "unavailable")
        assert "width_contradicted" in result.note_codes("cpu")
        assert result.json["events"][0]["count"] > 0


def test_a_contradicted_cluster_spoils_only_the_runs_that_use_it():
    phone = device("pixel4", paranoid=2, clusters={"big": {"user_mode_share": 1 / 28}})
    assert [stat(phone, cpu=cpu).source("cpu")["read_bytes"] for cpu in (0, 7)] == [48 * MB, None]


@pytest.mark.parametrize("width", [32, 24])
def test_only_the_first_run_waits_for_a_probe_whether_it_succeeds_or_fails(width):
    phone = one_cluster(bus_width=width)

    def run():
        phone.observed.clear()
        method = stat(phone).source("cpu")["method"]
        return method, any(traffic.read >= PROBE_BYTES for traffic in phone.observed)

    method, probed = run()
    assert probed and run() == (method, False)


def test_what_is_remembered_holds_for_one_mode():
    phone = one_cluster(user_mode_share=1 / 28)
    assert read_of(stat(phone)) == (48 * MB, "measured")
    phone.files["/proc/sys/kernel/perf_event_paranoid"] = 2
    assert read_of(stat(phone)) == (None, "unavailable")


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.replace("boot ", "boot 0").replace("32000", "16000"),
        lambda text: text.rstrip()[:-1].encode(),
        lambda text: text.replace("32000", "-1e9"),
    ],
    ids=["another boot", "cut short", "no number"],
)
def test_a_stale_or_damaged_memory_is_probed_again(damage):
    phone = one_cluster(bus_width=32)
    stat(phone)
    whole = phone.files[PROBES]
    phone.files[PROBES] = damage(whole)
    assert read_of(stat(phone)) == (48 * MB, "measured")
    assert phone.files[PROBES] == whole


def calibration(version, lines):
    head = f"format = memtraffic.calibration\nversion = {version}\nchip = CPUs 0-3\n"
    return {CALIBRATION: f"{head}core = 0x411fd440\nevents = split\n{lines}\nend = yes\n"}


@pytest.mark.parametrize(
    "files", [calibration(2, "bytes_per_count = 896\nmode = user"), calibration(1, "bytes_per_count = 896")]
)
def test_a_calibration_that_was_made_without_the_kernel_is_ignored_with_it(files):
    def run(paranoid):
        return stat(one_cluster("cortex-x1", {"files": files, "paranoid": paranoid}, user_mode_share=1 / 28))

    assert read_of(run(2)) == (pytest.approx(48 * MB, rel=0.001), "estimated")
    with_kernel = run(-1)
    assert read_of(with_kernel) == (48 * MB, "measured")
    assert "calibration_ignored" in with_kernel.note_codes("cpu")


def test_a_calibration_that_was_made_with_the_kernel_is_ignored_without_it():
    files = calibration(2, "bytes_per_count = 32\nmode = all")
    result = stat(one_cluster("cortex-x1", {"files": files, "paranoid": 2}, user_mode_share=1 / 28))
    assert read_of(result) == (None, "unavailable")


@pytest.mark.parametrize(("cpu", "quality"), [(0, "upper_bound"), (8, "measured")])
def test_cores_that_may_share_a_bus_give_an_upper_bound(cpu, quality):
    result = stat(device("pixel8", root=True), cpu=cpu)
    assert read_of(result) == (48 * MB, quality)
    assert ("shared_bus" in result.note_codes("cpu")) == (cpu == 0)
