"""An outside project that uses memtraffic by find_package, pkg-config or add_subdirectory."""

import json
import os
import re
import shlex

import pytest
import support
from consumers.outside import CONSUMER, HEADER, VERSION, run

pytestmark = pytest.mark.slow
BACKENDS = {"CPU": {"cpu"}, "MALI": {"mali"}, "ADRENO": {"adreno"}, "NPU": {"qprof-gpu", "qprof-npu"}}


def build(source, folder, *options, targets=()):
    run(support.tool("cmake"), "-S", source, "-B", folder, "-G", "Ninja", *options)
    run(support.tool("ninja"), "-C", folder, "-j2", *targets)


def assert_consumers_work(folder):
    for name, shared in ("with_shared", True), ("with_static", False):
        assert run(folder / name).strip() == VERSION
        assert ("libmemtraffic.so" in run(support.tool("readelf"), "-d", folder / name)) == shared


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed, and then moved as a package would be."""
    folder = tmp_path_factory.mktemp("install")
    run(support.tool("cmake"), "--install", support.BUILD, "--prefix", folder / "staged")
    return (folder / "staged").rename(folder / "moved")


@pytest.fixture(scope="module")
def superbuild(tmp_path_factory):
    folder = tmp_path_factory.mktemp("superbuild")
    build(CONSUMER, folder, f"-DMEMTRAFFIC_SOURCE={support.ROOT}")
    return folder


def test_find_package(prefix, tmp_path):
    build(CONSUMER, tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert_consumers_work(tmp_path)


def test_pkg_config(prefix, tmp_path):
    (description,) = prefix.rglob("memtraffic.pc")
    env = os.environ | {"PKG_CONFIG_PATH": description.parent, "LD_LIBRARY_PATH": description.parent.parent}
    assert run(support.tool("pkg-config"), "--modversion", "memtraffic", env=env).strip() == VERSION
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "memtraffic", env=env))
    run(support.tool("cc"), CONSUMER / "main.c", "-o", tmp_path / "main", *flags)
    assert run(tmp_path / "main", env=env).strip() == VERSION


def test_the_man_page_has_every_option_of_the_installed_program(prefix):
    program = prefix / "bin/memtraffic"
    page = run(support.tool("groff"), "-man", "-Tascii", "-P-cbou", prefix / "share/man/man1/memtraffic.1")
    sections = dict(re.findall(r"^   (\w+)\n(.*?)(?=^ {0,3}\w)", page, re.M | re.S))
    assert set(sections) == {"stat", "record", "top", "doctor", "list", "calibrate"}
    for verb, section in sections.items():
        assert run(program, verb, "--help").split()[1:] == section.split()


def test_the_shared_library_exports_the_header_and_nothing_else(prefix):
    (library,) = prefix.rglob("libmemtraffic.so")
    symbols = run(support.tool("nm"), "--dynamic", "--defined-only", library)
    exported = {line.split()[2].split("@")[0] for line in symbols.splitlines() if line.split()[1] != "A"}
    assert exported == set(re.findall(r"^MTP_API [^(]*?(\w+)\(", HEADER, re.M))


def test_add_subdirectory_leaves_the_parent_project_alone(superbuild):
    assert_consumers_work(superbuild)
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (superbuild / "CMakeCache.txt").read_text()


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_backend_can_be_left_out(superbuild, backend):
    switches = [f"-DBUILD_{name}_BACKEND={name != backend}" for name in BACKENDS]
    build(CONSUMER, superbuild, *switches, targets=["all", "memtraffic_program"])
    doctor = json.loads(run("sh", "-c", '"$0" doctor --json || true', superbuild / "memtraffic/memtraffic"))
    listed = {source["name"] for source in doctor["sources"] + doctor["unavailable"]}
    every = set().union(*BACKENDS.values())
    assert listed & every == every - BACKENDS[backend]
