"""What `--adb` says when it cannot start. A stand-in plays the states that a real adbd cannot."""

import os
import re
import subprocess
import sys

import pytest
import support
from memtraffic.adb import command_line

STAND_IN = """#!/bin/sh
case $1 in
devices) printf "List of devices attached\\r\\n$DEVICES\\r\\n" ;;
-s) echo "$ABI"; exit "$STATUS" ;;
esac
"""


@pytest.fixture
def refusal(tmp_path):
    (tmp_path / "adb").write_text(STAND_IN)
    (tmp_path / "adb").chmod(0o755)

    def message(*arguments, status=125, **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ANDROID")}
        environment |= {"PATH": str(tmp_path), "DEVICES": "A1\tdevice", "ABI": "arm64-v8a", "STATUS": "42"}
        result = subprocess.run(
            [sys.executable, "-m", "memtraffic", *(arguments or ["--adb", "doctor"])],
            env=environment | variables,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stderr
        assert result.stderr.count("\n") == 1
        return result.stderr

    return message


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        ({"PATH": "/nonexistent"}, "adb is not on the PATH"),
        ({"DEVICES": ""}, "no device is connected"),
        ({"DEVICES": "A1\tdevice\r\nB2\tdevice"}, "several devices are connected (A1, B2)"),
        ({"DEVICES": "A1\tunauthorized"}, "accept the USB debugging prompt"),
        ({"DEVICES": "A1\toffline"}, "A1 is offline"),
        ({"DEVICES": "A1\tno permissions (user in plugdev group)"}, "udev rule"),
        ({"DEVICES": "A1\trecovery"}, "in the state 'recovery'"),
        ({"ANDROID_SERIAL": "B2"}, "B2 is not connected; adb sees A1"),
        ({"ABI": "x86_64"}, "an 'x86_64' device"),
        ({"STATUS": "0"}, "needs Android 7"),
    ],
)
def test_a_device_that_cannot_be_used_is_explained(refusal, variables, advice):
    assert advice in refusal(**variables)


@pytest.mark.parametrize(("abi", "folder"), [("arm64-v8a", "arm64"), ("armeabi-v7a", "armv7")])
def test_the_program_is_chosen_by_the_phones_abi(refusal, abi, folder):
    assert f"/nonexistent/{folder}/memtraffic is missing" in refusal(ABI=abi, MEMTRAFFIC_BUILD="/nonexistent")


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"\x7fELF\x02\x01\x01" + bytes(9) + b"\x03\x00\x3e\x00", "not built for an Arm phone"),
        (b"\xcf\xfa\xed\xfe\x0c\x00\x00\x01", "not built for an Arm phone"),
        (b"#!/bin/sh\r\ntrue\r\n", "Windows line ends"),
    ],
)
def test_a_local_command_that_no_phone_can_run_is_refused(refusal, tmp_path, content, advice):
    (tmp_path / "bench").write_bytes(content)
    assert advice in refusal("--adb", "stat", "--", "./bench", status=126)


@pytest.mark.parametrize("path", ["missing/out.json", "."])
def test_a_result_that_cannot_be_written_is_refused_before_the_run(refusal, path):
    assert f"cannot write to {path}" in refusal("--adb", "stat", "-o", path, "--", "true")


@pytest.mark.parametrize("output", ["-o f", "-of", "-o=f", "--output f", "--output=f"])
@pytest.mark.parametrize("separator", ["--", ""])
def test_the_result_file_and_the_command_are_found_however_they_are_written(output, separator):
    line = command_line.parse(f"stat -e r19 {output} --json {separator} ./bench -o theirs -- x".split())
    assert line.result_file == "f"
    assert line.words() == ["stat", "-e", "r19", "--json", "--", "./bench", "-o", "theirs", "--", "x"]


@pytest.mark.parametrize("verb", ["stat", "record", "doctor", "calibrate"])
def test_we_know_which_flags_of_the_program_take_a_value(verb):
    text = subprocess.run([support.MEMTRAFFIC, verb, "--help"], capture_output=True, text=True).stdout
    flags = re.findall(r"^  (?:(-\w), )?(-[\w-]+) (\S*)", text, re.MULTILINE)
    assert flags
    for alias, name, value in flags:
        for flag in filter(None, (alias, name)):
            assert (flag in command_line.FLAGS_WITH_VALUES) == bool(value), flag


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("stat --push a/model --push b/model ls", "would both be 'model' on the phone"),
        ("stat --push /dev/null ls", "neither a regular file nor a folder"),
        ("stat --push -- ls", "there is no file ''"),
        ("doctor --push a/model", "goes with stat and record"),
    ],
)
def test_what_cannot_be_pushed_is_bad_usage(refusal, tmp_path, words, advice):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "model").touch()
    assert advice in refusal("--adb", *words.split(), status=2)
