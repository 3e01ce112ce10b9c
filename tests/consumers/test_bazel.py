"""The Bazel build, offline: the rule sets that Bazel would download are replaced by its built-in rules."""

import os
import re
import shutil
from pathlib import Path

import pytest
import support
from consumers.outside import CONSUMER, VERSION, run

pytestmark = pytest.mark.slow
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
BAZEL_HOME = CACHE / "memtraffic/bazel-7.7.1"


def functions(body, *names):
    return "".join(f"def {name}(**kwargs):\n    {body.format(name)}\n" for name in names)


CC_RULES = ("cc_binary", "cc_library", "cc_toolchain", "cc_toolchain_suite")
STAND_INS = {
    "rules_cc": {"cc/defs.bzl": functions("native.{}(**kwargs)", *CC_RULES)},
    "rules_java_builtin": {
        "java/repositories.bzl": functions("pass", "rules_java_dependencies", "rules_java_toolchains"),
        "toolchains/local_java_repository.bzl": functions("pass", "local_java_repository"),
        "toolchains/jdk_build_file.bzl": 'JDK_BUILD_TEMPLATE = ""\n',
    },
    "androidndk": {"BUILD": ""},
}


def write_workspace(folder, files):
    for name, text in ({"WORKSPACE": ""} | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).with_name("BUILD").touch()
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def bazel(tmp_path_factory):
    if not (BAZEL_HOME / "bin/bazel").exists():
        support.missing("Bazel (scripts/fetch-bazel.sh)")
    folder = tmp_path_factory.mktemp("bazel")
    offline = ["--noenable_bzlmod", "--repository_disable_download"]
    for name, files in STAND_INS.items():
        offline.append(f"--override_repository={name}={write_workspace(folder / name, files)}")

    def call(workspace, verb, *arguments):
        start = [BAZEL_HOME / "bin/bazel", "--batch", "--nohome_rc", f"--output_base={folder / 'output'}"]
        start += ["--host_jvm_args=-XX:TieredStopAtLevel=1", "--host_jvm_args=-XX:+UseSerialGC"]  # less CPU
        env = os.environ | {"JAVA_HOME": BAZEL_HOME / "lib/jvm"}
        return run(*start, verb, *offline, *arguments, cwd=workspace, env=env)

    return call


def test_an_outside_workspace_builds_the_library_the_program_and_the_example(bazel, tmp_path):
    rule = 'cc_binary(name = "main", srcs = ["main.c"], deps = ["@memtraffic//:memory_traffic_profiler"])'
    repository = f'local_repository(name = "memtraffic", path = "{support.ROOT}")'
    shutil.copy(CONSUMER / "main.c", write_workspace(tmp_path, {"WORKSPACE": repository, "BUILD": rule}))
    ours = ["@memtraffic//:bin/memtraffic", "@memtraffic//examples:memory_traffic_example"]
    # With a /tmp of its own, a compiler would not find a checkout that is under /tmp.
    bazel(tmp_path, "build", "--jobs=2", "--noincompatible_sandbox_hermetic_tmp", "//:main", *ours)
    assert run(tmp_path / "bazel-bin/main").strip() == VERSION
    assert VERSION in run(tmp_path / "bazel-bin/external/memtraffic/bin/memtraffic", "--version")


def test_a_config_for_one_backend_leaves_out_the_other_three(bazel):
    on_the_host = "--platforms=@local_config_platform//:host"  # there is no NDK
    actions = bazel(support.ROOT, "aquery", "--config=android_mali", on_the_host, "//:memtraffic")
    known = re.findall(r"MTP_WITH_(\w+)", (support.ROOT / "src/sources/registry.c").read_text())
    assert set(re.findall(r"-DMTP_WITH_(\w+)", actions)) == set(known) - {"CPU", "ADRENO", "QPROF"}


def test_the_module_has_the_headers_version():
    assert f'version = "{VERSION}"' in (support.ROOT / "MODULE.bazel").read_text().split(")")[0]
