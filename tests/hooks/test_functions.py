"""--region and --mark, with ptrace on a simulated phone and with Valgrind's gdbserver under the model."""

import json
import os
import subprocess

import pytest
import support
from hooks.cases import CASES, HERE, MEGABYTE, Region, check
from sim.simulator import device


def on_phone(flags, *command, **env):
    done = device("pixel6").run("stat", "--json", "--source", "cpu", *flags, "--", *command, env=env)
    assert done.status == 0, done.stderr
    return done.json


def under_model(flags, *command, **env):
    support.tool("valgrind")
    stat = [support.MEMTRAFFIC, "stat", "--json", "--source", "model", *flags, "--", *command]
    done = subprocess.run(stat, env=os.environ | env | {"UNDER_MODEL": "1"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stderr[done.stderr.index("{") :])


@pytest.fixture(params=["phone", pytest.param("model", marks=pytest.mark.slow)])
def expect(request):
    def run(expected, flags, *command, **env):
        if request.param == "phone":
            check(on_phone(flags.split(), *command, **env), expected)
        else:  # a first call also fetches code
            check(under_model(flags.split(), *command, **env), expected, slack_bytes=MEGABYTE // 8)

    return run


@pytest.mark.parametrize("step", CASES)
def test_each_way_of_calling_and_leaving(expect, subject, step):
    flags, expected = CASES[step]
    expect(expected, flags, subject, step)


@pytest.mark.parametrize("step", ["generate", "ifunc"])
def test_a_static_program(expect, static_subject, step):
    flags, expected = CASES[step]
    expect(expected, flags, static_subject, step)


def test_a_call_within_a_stripped_library_that_is_loaded_twice(expect, subject, plugin):
    expect({"plugin_step": Region(4, 8)}, "--region plugin_step", subject, "plugin", PLUGIN=plugin)


def test_programs_that_a_shell_starts(expect, subject):
    script = '"$0" work; "$0" work; exec "$0" calls'
    expect({"work": Region(5, 10)}, "--region work", "sh", "-c", script, subject)


def test_an_exception_leaves_an_unfinished_instance(expect, renderer):
    expected = {"Renderer::present": Region(3, 6, unfinished=2), "load": Region(2, 4)}
    expect(expected, "--region Renderer::present --region load=game::load", renderer)


def test_an_unwinding_is_seen_with_no_catch_function_as_in_rust(expect, build):
    flags = "-static-libstdc++", "-Wl,--exclude-libs,ALL"
    program = build("renderer-without-catch", *flags, HERE / "renderer.cpp", compiler="c++")
    subprocess.run([support.tool("objcopy"), "--strip-symbol=__cxa_begin_catch", program], check=True)
    expect({"Renderer::present": Region(3, 6, unfinished=2)}, "--region Renderer::present", program)


def test_a_method_that_is_called_through_its_second_base(build):
    program = build("bases", "-fno-devirtualize", HERE / "bases.cpp", compiler="c++")
    flags = ["--region", "draw=Sprite::draw()", "--mark", "lap=Sprite::draw"]
    check(on_phone(flags, program), {"draw": Region(3, 0), "lap": Region(2, 0, unfinished=1)})


def test_warm_up_is_skipped_and_budgets_hold(subject):
    flags = ["--region", "work", "--skip", "1", "--budget", "work:cpu.read<=2MiB"]
    assert on_phone(flags, subject, "calls")["regions"][0]["count"] == 2


@pytest.mark.parametrize("other", ["--region step=wrok", "--region step=ping", "--tokens", "--frames"])
def test_no_budget_passes_on_a_region_that_lacks_a_function(subject, other):
    region = {"--tokens": "token", "--frames": "frame"}.get(other, "step")
    flags = f"--source cpu --region {region}=work {other} --budget {region}:cpu.read<=1GB"
    done = device("pixel6").run("stat", "--json", *flags.split(), "--", subject, "calls")
    assert done.status == 123
    assert "hooks_incomplete" in [each["code"] for each in done.json["warnings"]]


def test_a_region_of_its_own_that_has_no_instance_fails_no_other(subject):
    flags = ["--region", "work", "--region", "wrok", "--budget", "work:cpu.read<=2MiB"]
    assert warning(on_phone(flags, subject, "calls"))[0] == "function_not_found"


@pytest.mark.parametrize("inlined", ["ggml_backend_sched_synchronize", "llama_batch_ext_add_token"])
def test_tokens_are_in_doubt_if_their_wait_or_their_batch_cannot_be_seen(subject, inlined, tmp_path):
    program = tmp_path / "program"
    subprocess.run([support.tool("objcopy"), f"--strip-symbol={inlined}", subject, program], check=True)
    result = on_phone(CASES["process"][0].split(), program, "generate", "process")
    assert warning(result)[0] == "hooks_incomplete"


def test_a_recording_has_each_instance_with_its_own_process(subject, tmp_path):
    flags = "--source", "cpu", "--region", "work", "-o", str(tmp_path / "run.jsonl")
    assert device("pixel6").run("record", *flags, "--", subject, "children").status == 0
    lines = [json.loads(line) for line in (tmp_path / "run.jsonl").read_text().splitlines()]
    pids = [line["pid"] for line in lines if line["type"] == "region"]
    assert (len(pids), len(set(pids)), pids[0]) == (5, 3, lines[0]["pid"])
    assert lines[-1]["result"]["sources"][0]["doubts"]["read"] == []


def test_an_ifunc_that_the_loader_chose_before_we_looked(subject):
    # The subject compares each argument with the name of each of its steps.
    counts = [
        on_phone(["--region", "strcmp"], subject, *words, LD_BIND_NOW="1")["regions"][0]["count"]
        for words in (["none"], ["none", "none"])
    ]
    assert counts[1] - counts[0] == (HERE / "subject.c").read_text().count("STEP(")


def warning(result):
    (only,) = result["warnings"]
    return only["code"], only["text"]


def test_parameters_do_not_pick_an_overload_and_the_user_is_told(renderer):
    assert warning(on_phone(["--region", "game::load(int)"], renderer))[0] == "function_ambiguous"
    check(on_phone(["--region", "one=_ZN4game4loadEd"], renderer), {"one": Region(1, 3)})


def test_a_name_that_no_library_had_gets_a_warning_with_near_names(renderer):
    code, text = warning(on_phone(["--region", "presnt"], renderer))
    assert code == "function_not_found"
    assert "did you mean game::Renderer::present" in text


def test_a_function_that_switches_coroutines_gets_a_warning(subject):
    assert (
        warning(on_phone(["--region", "pause_coroutine"], subject, "pause_coroutine"))[0]
        == "hooks_incomplete"
    )


def test_every_function_that_gave_nothing_is_named(subject):
    flags = "--region wrok --mark tikc --region ping --region pong --frames"
    texts = {each["code"]: each["text"] for each in on_phone(flags.split(), subject)["warnings"]}
    assert all(name in texts["function_not_found"] for name in ("wrok", "tikc"))
    assert all(name in texts["function_not_called"] for name in ("ping or pong", "--frames"))


@pytest.mark.slow
def test_the_calls_of_a_go_function_are_in_doubt(tmp_path):
    (tmp_path / "main.go").write_text("package main\nfunc main() {}\n")
    subprocess.run([support.tool("go"), "build", "main.go"], cwd=tmp_path, check=True)
    flags = "--source", "none", "--json", "--mark", "main.main"
    done = subprocess.run([support.MEMTRAFFIC, "stat", *flags, "--", tmp_path / "main"], capture_output=True)
    assert warning(json.loads(done.stderr))[0] == "hooks_incomplete"


def test_a_function_that_is_never_called_gets_a_warning(subject):
    assert warning(on_phone(["--region", "work"], subject))[0] == "function_not_called"


def test_a_name_that_a_static_program_lacks_is_refused_before_it_runs(static_subject):
    done = device("pixel6").run("stat", "--region", "delegat", "--", static_subject, "identity")
    assert (done.status, done.stdout) == (2, "")
    assert "did you mean delegate" in done.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--region =f -- true", "NAME=FUNCTION"),
        ("--region f --mark f -- true", "both --region and --mark"),
        ("--tokens -a --duration 1", "-p PID"),
        ("--regions-only --source cpu -- true", "model"),
    ],
)
def test_bad_flags_are_refused(flags, words):
    done = device("pixel6").run("stat", *flags.split())
    assert done.status == 2
    assert words in done.stderr


@pytest.mark.slow
def test_regions_only_spares_the_start_and_says_so(subject):
    result = under_model(["--region", "work", "--regions-only"], subject, "delegate", "calls")
    check(result, {"work": Region(3, 6)}, slack_bytes=MEGABYTE // 8)
    whole = result["sources"][0]
    assert whole["read_bytes"] == pytest.approx(9 * MEGABYTE, rel=0.02)
    assert "low" in whole["doubts"]["read"]
    assert result["regions"][0]["sources"][0]["doubts"]["read"] == ["modelled"]


@pytest.mark.slow
def test_regions_only_with_no_region_gives_no_figure(subject):
    assert under_model(["--regions-only"], subject, "calls")["sources"][0]["read_bytes"] is None
