"""What is chosen to go to a phone. The guest's tests send it."""

import io
import json

import pytest
from memtraffic.adb import Device, command_line, local_command, transfer, verbs


def test_a_link_to_a_folder_above_sends_nothing_twice(tmp_path):
    (tmp_path / "assets/inner").mkdir(parents=True)
    (tmp_path / "assets/inner/model").touch()
    (tmp_path / "assets/inner/up").symlink_to("..")
    assert [*local_command.asked_for([str(tmp_path / "assets")])] == ["assets/inner/model"]


def test_a_64_bit_program_is_not_sent_to_a_32_bit_phone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bench").write_bytes(b"\x7fELF\x02\x01\x01" + bytes(9) + b"\x03\x00\xb7\x00")
    line = command_line.parse(["stat", "./bench"])
    with pytest.raises(local_command.ForeignProgramError, match="only 32-bit"):
        local_command.Shipment(Device("no adb", "FAKE", "armv7"), line, {}).send(print)


def test_a_path_that_is_not_utf_8_does_not_spoil_the_recording(tmp_path):
    line = command_line.CommandLine("record", pushed=[transfer.Copy(tmp_path / "\udcff", "é", 1, 1, "")])
    _, pushed = verbs._recording_chunks(io.BytesIO(b'{"type":"header"}\n'), line)
    assert json.loads(pushed)["from"].endswith("/?") and json.loads(pushed)["path"] == "é"
