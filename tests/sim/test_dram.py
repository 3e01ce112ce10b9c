"""The dram source on simulated controllers, each described as its Linux driver shows it."""

import errno

import pytest
from sim.simulator import device, play, player

READ, WRITTEN = 768_000_000, 192_000_000
SYSFS = "/sys/bus/event_source/devices/"
X86_CPUINFO = (
    "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: %d\nmodel name\t: Xeon\n"
)
LINE_IN_MIB = "6.103515625e-5"


def pmu(*events, formats=None, files=None, scale=None, **rest):
    """Each event is (name or None, its code, what it counts, bytes per count[, its config words])."""
    described = {f"format/{term}": bits for term, bits in (formats or {"event": "config:0-7"}).items()}
    counts = []
    for name, code, counted, width, *attr in events:
        counts.append({"of": counted, "bytes": width} | (attr[0] if attr else {"config": code}))
        if name:
            described[f"events/{name}"] = f"event={code:#x}"
        if scale:
            described |= {f"events/{name}.scale": scale[0], f"events/{name}.unit": scale[1]}
    return {"files": described | (files or {}), "counts": counts, "strict": True, "counters": 16, **rest}


def pair(read, write, width, **rest):
    return pmu((read, 1, "read", width), (write, 2, "write", width), **rest)


def imc(**rest):
    return pair("cas_count_read", "cas_count_write", 64, scale=(LINE_IN_MIB, "MiB"), **rest)


def two(pattern, channel):
    return {pattern.format(index): channel | {"share": 0.5} for index in range(2)}


AXI = {"event": "config:0-7", "axi_id": "config1:0-15", "axi_mask": "config1:16-31"}
FABRIC_CONFIGS = [0x3807, 0x3847, 0x3887, 0x38C7, 0x1_0000_3807, 0x1_0000_3847, 0x1_0000_3887, 0x1_0000_38C7]


def fabric(event_bits="config:0-7,32-35,59-60", **rest):
    channels = ((None, config, "total", 64 * 8) for config in FABRIC_CONFIGS)
    return pmu(*channels, formats={"event": event_bits, "umask": "config:8-15"}, **rest)


MEASURED = {
    "intel-server": two("uncore_imc_{}", imc()),
    "intel-server-free-running": two("uncore_imc_free_running_{}", pair("read", "write", 64)),
    "intel-client": {"uncore_imc": pair("data_reads", "data_writes", 64)},
    "intel-client-free-running": two("uncore_imc_free_running_{}", pair("data_read", "data_write", 64))
    | {"uncore_imc_0": pmu()},
    "zen4": two(
        "amd_umc_{}",
        pmu(
            (None, 0x10A, "read", 64),
            (None, 0x20A, "write", 64),
            formats={"event": "config:0-7", "rdwrmask": "config:8-9"},
        ),
    ),
    "imx8mp": {
        "imx8_ddr0": pmu(
            ("axid-read", 0x41, "read", 1, {"config": 0x41, "config1": 0xFFFF0000}),
            ("axid-write", 0x42, "write", 1, {"config": 0x42, "config1": 0xFFFF0000}),
            formats=AXI,
            files={"identifier": "i.MX8MP"},
        )
    },
    "imx93": {
        "imx9_ddr0": pmu(
            ("ddrc_pm_0", 0x40, "read", 16),
            *((f"ddrc_pm_{n}", 0x40 + n, "write", 64 if n % 2 else 128) for n in range(2, 10)),
            files={"identifier": "imx93"},
        )
    },
    "imx95": {
        "imx9_ddr0": pair(
            "eddrtq_pm_rd_beat_filt0",
            "eddrtq_pm_wr_beat_filt",
            32,
            formats=AXI,
            files={"identifier": "imx95"},
        )
    },
    "rockchip": {"rockchip_ddr": pair("read-bytes", "write-bytes", 1, scale=("9.536743164e-07", "MB"))},
    "hisilicon": two(
        "hisi_sccl1_ddrc0_{}", pair("flux_rd", "flux_wr", 32, files={"identifier": "0x00000030"})
    ),
    "yitian": two(
        "ali_drw_2{}000",
        pmu(("hif_rd", 2, "read", 64), ("hif_wr", 1, "write", 128), ("hif_rmw", 3, "write", 128)),
    ),
}
ESTIMATED = {
    "imx8mq": {"imx8_ddr0": pair("read-cycles", "write-cycles", 16, files={"identifier": "i.MX8MQ"})},
    "imx8mn": {"imx8_ddr0": pair("read-cycles", "write-cycles", 8, files={"identifier": "i.MX8MN"})},
    "hisilicon-older": {"hisi_sccl1_ddrc0": pair("flux_rd", "flux_wr", 32)},
    "thunderx2": two("uncore_dmc_{}", pair("read_txns", "write_txns", 64)),
    "dmc620": two(
        "arm_dmc620_10008c{}00",
        pmu(
            ("clkdiv2_rdwr", 0x12, "read", 64, {"config": 1, "config1": 0, "config2": 0x12 << 3}),
            ("clkdiv2_rdwr", 0x12, "write", 64, {"config": 1, "config1": 1, "config2": 0x12 << 3}),
            formats={"mask": "config:0-44", "match": "config1:0-44", "event": "config2:3-8"},
        ),
    ),
    "cmn-sbsx": {"arm_cmn_0": pair("sbsx_rd_req", "sbsx_wr_req", 64)},
    "dsu": {"arm_dsu_0": pair("l3d_cache_refill", "l3d_cache_wb", 64)},
}
LOWER_BOUND = {
    "grace": {
        "nvidia_scf_pmu_0": pmu(("cmem_rd_data", 1, "read", 32), ("cmem_wr_total_bytes", 2, "write", 1))
    }
}
SPLIT = {"measured": MEASURED, "estimated": ESTIMATED, "lower_bound": LOWER_BOUND}
COMBINED = {
    "zen2": {"amd_df": fabric()},
    "amlogic": {"meson_ddr_bw": pmu(("total_rw_bytes", 1, "total", 16), scale=("1.52587890625e-05", "MB"))},
    "cmn": {"arm_cmn_0": pmu(("hnf_mc_reqs", 13, "total", 64))},
}


def board(uncore, **options):
    return device("pixel4", **{"root": True, "uncore": uncore} | options)


def stat(machine):
    return machine.run("stat", "--source", "dram", "--json", "--", *play(read=READ, write=WRITTEN))


def figures(row):
    return row["read_bytes"], row["write_bytes"], row["total_bytes"]


@pytest.mark.parametrize(("quality", "name"), [(key, name) for key, rows in SPLIT.items() for name in rows])
def test_a_controller_gives_the_bytes_that_were_played(quality, name):
    row = stat(board(SPLIT[quality][name])).source("dram")
    assert figures(row) == (READ, WRITTEN, READ + WRITTEN)
    assert set(row["quality"].values()) == {quality}
    assert (row["point"], row["scope"]) == ("cluster_exit" if name == "dsu" else "dram", "system")


def xeon_6(names):
    """Each scheduler sees half of its channel's lines."""
    events = [
        (None, umask << 8 | code, counted, 128)
        for umask, counted in ((0xCF, "read"), (0xF0, "write"))
        for code in (5, 6)
    ]
    files = {
        f"events/{name}": f"event={config & 0xFF},umask={config >> 8}"
        for name, (_, config, *_) in zip(names, events, strict=True)
        if name
    }
    return two(
        "uncore_imc_{}", pmu(*events, formats={"event": "config:0-7", "umask": "config:8-15"}, files=files)
    )


@pytest.mark.parametrize(
    ("model", "names"),
    [
        *((model, ["cas_count_read", None, "cas_count_write", None]) for model in (173, 174, 175, 182, 221)),
        (250, [f"cas_count_{way}_sch{at}" for way in ("read", "write") for at in (0, 1)]),
    ],
)
def test_both_schedulers_of_a_xeon_6_are_counted(model, names):
    machine = device(
        "intel-laptop", root=True, uncore=xeon_6(names), files={"/proc/cpuinfo": X86_CPUINFO % model}
    )
    row = stat(machine).source("dram")
    assert (figures(row), row["quality"]["total"]) == ((READ, WRITTEN, READ + WRITTEN), "measured")


def test_an_earlier_xeon_has_one():
    machine = device(
        "intel-laptop", root=True, uncore=MEASURED["intel-server"], files={"/proc/cpuinfo": X86_CPUINFO % 17}
    )
    assert figures(stat(machine).source("dram")) == (READ, WRITTEN, READ + WRITTEN)


@pytest.mark.parametrize("name", COMBINED)
def test_a_combined_count_is_not_split(name):
    assert figures(stat(board(COMBINED[name])).source("dram")) == (None, None, READ + WRITTEN)


@pytest.mark.parametrize(
    ("better", "other"),
    [
        (MEASURED["intel-server"], MEASURED["intel-server-free-running"]),
        (MEASURED["zen4"], COMBINED["zen2"]),
        (ESTIMATED["dmc620"], COMBINED["cmn"] | ESTIMATED["dsu"]),
    ],
)
def test_two_pmus_that_see_the_same_traffic_count_once(better, other):
    row = stat(board(better | other)).source("dram")
    assert figures(row) == (READ, WRITTEN, READ + WRITTEN)
    assert next(iter(better)) in row["method"]


def test_each_cpu_of_the_cpumask_is_opened_and_no_other():
    machine = board({"uncore_imc_0": imc(cpumask="0,4", share=0.5)})
    assert stat(machine).source("dram")["read_bytes"] == READ


def test_the_kernels_scale_outranks_the_table():
    half_lines = pair("cas_count_read", "cas_count_write", 32, scale=("3.0517578125e-5", "MiB"))
    assert stat(board({"uncore_imc_0": half_lines})).source("dram")["read_bytes"] == READ


@pytest.mark.parametrize("fault", [{"absurd": True}, {"counts": []}])
def test_a_channel_that_is_impossible_or_does_not_open_is_left_out_and_named(fault):
    row = stat(board({"uncore_imc_0": imc(), "uncore_imc_1": imc() | fault})).source("dram")
    assert (row["read_bytes"], row["quality"]["read"]) == (READ, "lower_bound")
    assert row["notes"][0]["text"].endswith("left out: uncore_imc_1")


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ({"absurd": True}, "channel_left_out"),
        ({"share": 0}, "counter_stuck"),
        ({"free_counters": 0}, "multiplexed"),
    ],
)
def test_a_controller_that_counts_nothing_usable_gives_no_figure(fault, code):
    result = stat(board({"uncore_imc_0": imc(**fault)}))
    assert figures(result.source("dram")) == (None, None, None)
    assert code in result.note_codes("dram")


def test_one_channel_without_a_free_counter_does_not_halve_the_figure():
    result = stat(board({"uncore_imc_0": imc(share=0.5), "uncore_imc_1": imc(share=0.5, free_counters=0)}))
    assert figures(result.source("dram")) == (None, None, None)


def test_eight_channels_on_four_counters_are_scaled():
    result = stat(board({"amd_df": fabric(counters=4)}))
    assert result.source("dram")["total_bytes"] == pytest.approx(READ + WRITTEN, rel=0.01)
    assert result.source("dram")["quality"]["total"] == "estimated"
    assert "multiplexed" in result.note_codes("dram")


def test_counting_follows_the_cpumask_when_its_cpu_goes_offline():
    machine = board({"uncore_imc_0": imc(cpumask="1")})
    run = machine.start("stat", "-a", "--source", "dram", "--json", "--", *player("print ready", "stdin"))
    run.wait_for("ready")
    with machine.lock:
        before = len(machine.counters.opened)
        machine.set_online(1, False)
        machine.pmus[-1].cpumask = machine.files[SYSFS + "uncore_imc_0/cpumask"] = "2"
    machine.wait_until(lambda: len(machine.counters.opened) >= before + 2)
    machine.play(read=READ, cpu=0)
    result = run.wait()
    assert result.source("dram")["read_bytes"] == READ
    assert result.source("dram")["quality"]["read"] == "lower_bound"
    assert "cpu_offline" in result.note_codes("dram")


def test_a_devices_traffic_is_unattributed_and_the_rows_are_not_added():
    workload = player("play read=1000000000", "play read=500000000 engine=device")
    result = board({"uncore_imc_0": imc()}, clean_evictions=False).run(
        "stat", "-a", "--json", "--", *workload
    )
    cpu, dram = result.source("cpu"), result.source("dram")
    assert (cpu["point"], cpu["read_bytes"]) == ("core_bus", 1_000_000_000)
    assert (dram["point"], dram["read_bytes"]) == ("dram", 1_500_000_000)
    assert result.json["unattributed"]["read_bytes"] == 500_000_000


def test_a_cluster_exit_leaves_nothing_to_attribute():
    assert (
        "unattributed" not in board(ESTIMATED["dsu"]).run("stat", "-a", "--json", "--", *play(read=READ)).json
    )


@pytest.mark.parametrize(
    ("uncore", "options", "words"),
    [
        ({}, {}, "no memory controller"),
        ({"llcc-pmu": pmu()}, {}, "a count of llcc-pmu"),
        ({"amd_df": fabric("config:0-7,32-37")}, {}, "this version of amd_df"),
        (MEASURED["intel-server"], {"root": False, "paranoid": 2, "root_only": []}, "perf_event_paranoid=0"),
        (
            ESTIMATED["imx8mn"],
            {"fail": {SYSFS + "imx8_ddr0/identifier": errno.EIO}},
            "identifier of imx8_ddr0",
        ),
    ],
)
def test_a_refusal_names_its_cause(uncore, options, words):
    result = stat(board(uncore, **options))
    assert result.status == 125
    assert words in result.stderr
