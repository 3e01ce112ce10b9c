"""What `--adb` sends with a command, judged by the guest's real dynamic linker."""

import json
import os
import subprocess

import pytest
import support
from guest.image import COMPILER
from guest.machine import ROOT_SERIAL, SHELL_SERIAL, static_compiler
from memtraffic.adb.transfer import OUR_FOLDER, WORKING_FOLDER

# Like llama.cpp, it has libraries that need others, and loads the back ends that lie beside it.
PROGRAM = """
#include <dlfcn.h>
#include <stdio.h>
int engine(void);
int main(int argc, char **argv)
{
    char name[64];
    snprintf(name, sizeof name, "libmath-%s.so", argv[1]);
    printf("%d %d %d\\n", engine(), dlopen(name, RTLD_NOW) != 0, dlopen("libnamed.so", RTLD_NOW) != 0);
}
"""


def build(output, source, *flags):
    output.parent.mkdir(parents=True, exist_ok=True)
    shared = ["-shared", "-fPIC", f"-Wl,-soname,{output.name}"] if ".so" in output.name else []
    command = [COMPILER, *shared, "-xc", "-", "-xnone", "-o", output, *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return output


@pytest.fixture
def program(tmp_path):
    math = build(tmp_path / "my build/lib/libmath.so.0", "int math(void) { return 41; }")
    engine = build(
        math.with_name("libengine.so"), "int math(); int engine(void) { return math() + 1; }", math
    )
    for name in ("libmath-gpu.so", "libnamed.so", "libunrelated.so"):
        build(tmp_path / "my build/bin" / name, "int x;")
    return build(tmp_path / "my build/bin/bench", PROGRAM, engine, f"-Wl,-rpath-link,{math.parent}")


@pytest.fixture(autouse=True)
def tidy(guest):
    yield
    guest.run(f"cd {WORKING_FOLDER} && rm -rf model.bin assets libmath.so.0")


def test_a_programs_libraries_and_plug_ins_go_with_it_and_old_ones_do_not_stay(run, guest, program):
    assert run("stat", "--", "taskset", "1", program, "gpu").stdout == "42 1 1\n"
    assert "libunrelated" not in guest.run(f"find {OUR_FOLDER}").stdout
    program.with_name("libmath-gpu.so").unlink()
    recording = run("record", "-o", "-", "--", program, "gpu")
    assert "42 0 1\n" in recording.stderr
    header, *lines = map(json.loads, recording.stdout.splitlines())
    origins = {line["path"]: line["from"] for line in lines if line["type"] == "pushed"}
    assert origins[header["command"][0]] == str(program) and len(origins) == 4


def test_a_library_from_elsewhere_can_be_pushed(run, program, tmp_path):
    (program.parent.parent / "lib/libmath.so.0").rename(tmp_path / "libmath.so.0")
    assert run("--push", "libmath.so.0", "stat", program, "none").stdout == "42 0 1\n"


def test_arguments_lead_to_the_pushed_copies(run, tmp_path):
    (tmp_path / "deep/assets/it's").mkdir(parents=True)
    (tmp_path / "deep/assets/it's/a b").write_text("asset ")
    (tmp_path / "deep/model.bin").write_text("model ")
    pushes = ["--push", "deep/model.bin", "--push=deep/assets/"]
    words = ["model.bin", "deep/model.bin", tmp_path / "deep/model.bin", "deep/assets/it's/a b"]
    script = 'cat "${0#*=}"/*/* "$@"'
    result = run("stat", *pushes, "--", "sh", "-c", script, "--assets=deep/assets", *words)
    assert result.stdout == "asset model model model asset " and "--push" not in result.stderr


def test_a_file_that_was_not_pushed_is_pointed_out(run, tmp_path):
    (tmp_path / "model.bin").touch()
    assert "add --push model.bin" in run("stat", "cat", "model.bin", status=1).stderr


def test_a_large_file_shows_progress_and_is_sent_only_when_it_differs(run, guest, tmp_path):
    model = tmp_path / "model.bin"

    def measure(first_byte=None):
        if first_byte:
            model.write_bytes(first_byte + bytes(8_000_000))
            os.utime(model, (1e9, 1e9))  # as from an archive
        result = run("stat", "--push", "model.bin", "--", "head", "-c1", "model.bin")
        return result.stdout, [word for word in ("comparing", "sending") if word in result.stderr]

    assert measure(b"a") == ("a", ["sending"])
    assert measure() == ("a", [])
    assert measure(b"a") == ("a", ["comparing"])
    assert measure(b"b") == ("b", ["comparing", "sending"])


def test_what_adb_root_pushed_stays_open_to_the_shell(run, guest, tmp_path):
    guest.run(f"rm -r {OUR_FOLDER}")
    (tmp_path / "assets").mkdir()
    for serial in (ROOT_SERIAL, SHELL_SERIAL):
        (tmp_path / "assets/who").write_text(serial)
        words = ["stat", "-o", "out", "--push", "assets", "--", "cat", "assets/who"]
        assert run(*words, adb=f"--adb={serial}").stdout == serial


def test_a_refused_push_leaves_nothing_behind(run, guest, tmp_path):
    guest.run(f"mkdir {WORKING_FOLDER}/model.bin", root=False)
    (tmp_path / "model.bin").write_text("x")
    assert "a folder is there" in run("stat", "--push", "model.bin", "true", status=125).stderr
    assert guest.run(f"find {WORKING_FOLDER} -name '.memtraffic-*'").stdout == ""


@pytest.fixture
def android(guest):
    """To `--adb`, a device with getprop is Android."""
    script = "#!/bin/sh\n[ $1 != ro.product.cpu.abi ] || echo arm64-v8a\n"
    guest.run("cat >/system/bin/getprop && chmod 755 /system/bin/getprop", input=script)
    yield
    guest.run(f"rm -r /system/bin/getprop {OUR_FOLDER}")


@pytest.mark.parametrize("abi", ["arm64", "armv7"])
def test_a_command_on_android_is_given_our_libraries_in_its_own_word_size(run, guest, android, tmp_path, abi):
    """The command is static, since the guest's glibc could not load them."""
    source = support.ROOT / "tests/guest/programs/environment.c"
    subprocess.run([*static_compiler(abi), "-o", tmp_path / "bench", source], check=True)
    command = ["./bench", "LD_PRELOAD", "MEMTRAFFIC_MARKERS"]
    said = run("record", "--objects", "--sample-event", "cycles", "-o", "out", "--", *command).stderr
    paths = [line for line in said.splitlines() if line.startswith("/")]
    for path, name in zip(paths, ("malloc", "markers"), strict=True):
        ours = support.BUILD / abi / f"libmemtraffic-{name}.so"
        assert guest.pull(path, tmp_path / "pulled").read_bytes() == ours.read_bytes()
