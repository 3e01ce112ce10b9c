"""The package as users get it. It is built once, from a git URL, as `pip install git+...` does."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest
import support
from sim.simulator import device, play
from test_android_libraries import EXPORTS as ANDROID_LIBRARIES

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

OURS = ("PYTHONPATH", "MEMTRAFFIC_BUILD")
ELF_MACHINES = {"arm64": 183, "armv7": 40}


def call(*command, **options):
    environment = {name: value for name, value in os.environ.items() if name not in OURS}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commit_checkout(repository):
    """The checkout as it is now, with any edits, in a repository of its own."""
    ignored = shutil.ignore_patterns(".*", "build", "bazel-*", "__pycache__")
    shutil.copytree(support.ROOT, repository, ignore=ignored)
    git = [support.tool("git"), "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        call(*git, *words)


def test_installed_elsewhere_it_measures_and_reports(tmp_path):
    commit_checkout(tmp_path / "source")
    pip = [sys.executable, "-m", "pip"]
    call(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, f"git+file://{tmp_path}/source")
    shutil.rmtree(tmp_path / "source")
    (wheel,) = tmp_path.glob("memtraffic-*-py3-none-*.whl")

    with zipfile.ZipFile(wheel) as archive:
        assert "memtraffic/py.typed" in archive.namelist()
        assert all(name.startswith("memtraffic") for name in archive.namelist())
        for agent in ("markers", "malloc", "jvmti"):
            assert f"memtraffic/native/host/libmemtraffic-{agent}.so" in archive.namelist()
        for abi, machine in ELF_MACHINES.items():
            assert archive.read(f"memtraffic/native/{abi}/memtraffic")[18] == machine
            carried = {name.split("/", 3)[3] for name in archive.namelist() if f"/native/{abi}/" in name}
            assert carried == {"memtraffic", *(f"libmemtraffic-{name}.so" for name in ANDROID_LIBRARIES)}

    # The dependencies are borrowed from this environment, so that the test needs no network.
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python, command = tmp_path / "venv/bin/python", tmp_path / "venv/bin/memtraffic"
    call(*pip, "--python", python, "install", "--no-deps", "--no-index", wheel)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    outside = ["env", *(f"--unset={name}" for name in OURS), command]
    done = device("pixel6").run_program(
        *outside, "record", "-o", "run.jsonl", "--", *play(read=64e6), cwd=tmp_path
    )
    assert done.status == 0, done.stderr
    assert "64.0 MB" in call(command, "report", "run.jsonl", "--format", "html", cwd=tmp_path)
    loaded = call(
        python,
        "-c",
        "import memtraffic; memtraffic.mark('x'); print(open('/proc/self/maps').read())",
        cwd=tmp_path,
    )
    assert f"{site}/memtraffic/native/host/libmemtraffic.so" in loaded
    folder = call(python, "-c", "import memtraffic; print(memtraffic.get_include())", cwd=tmp_path).strip()
    assert folder.startswith(str(site))
    assert sorted(os.listdir(folder)) == sorted(os.listdir(support.ROOT / "include"))


@pytest.mark.parametrize("system", ["Darwin", "Windows"])
def test_other_workstations_need_no_compiler_of_their_own(tmp_path, system):
    options = ["-GNinja", "-DSKBUILD=2", f"-DCMAKE_SYSTEM_NAME={system}", "-DCMAKE_C_COMPILER=/nonexistent"]
    call("cmake", "-S", support.ROOT, "-B", tmp_path, *options)
    installed = re.findall(
        r'DESTINATION ".*?/(memtraffic/native/.*?)"', (tmp_path / "cmake_install.cmake").read_text()
    )
    assert installed == [f"memtraffic/native/{abi}" for abi in ELF_MACHINES for _ in ("program", "libraries")]
