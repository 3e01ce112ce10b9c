"""The one way in which the package writes a user's file."""

import contextlib
import os

import pytest
from memtraffic import MemtrafficError, output


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("earlier", [None, "", "earlier"])
def test_recordings_that_start_together_are_all_kept(tmp_path, earlier):
    if earlier is not None:
        (tmp_path / "run").write_text(earlier)
    files = [output.OutputFile(tmp_path / "run") for _ in range(3)]
    for file, text in zip(files, "abc", strict=True):
        file.publish(keep_earlier=True)
        file.write(text.encode())
    for file in files:
        file.write(b"!")
        file.close()
    assert sorted(contents(tmp_path).values()) == ["a!", "b!", "c!", *filter(None, [earlier])]


def test_a_file_that_is_never_published_leaves_nothing(tmp_path):
    (tmp_path / "out").write_text("earlier")
    with contextlib.closing(output.OutputFile(tmp_path / "out")) as file:
        file.write(b"half")
    assert contents(tmp_path) == {"out": "earlier"}


def test_our_own_link_is_followed(tmp_path):
    (tmp_path / "out").symlink_to("other")
    output.write(tmp_path / "out", "result")
    assert (tmp_path / "out").is_symlink() and (tmp_path / "other").read_text() == "result"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's link")
@pytest.mark.parametrize("name", ["planted/out", "ours"])
def test_another_users_link_anywhere_on_the_way_is_refused(tmp_path, name):
    (tmp_path / "folder").mkdir()
    (tmp_path / "planted").symlink_to("folder")
    (tmp_path / "ours").symlink_to("planted/out")
    os.lchown(tmp_path / "planted", 12345, 12345)
    with pytest.raises(MemtrafficError, match="another user's link"):
        output.OutputFile(tmp_path / name)


def test_a_descriptor_that_the_shell_prepared_is_added_to(tmp_path):
    (tmp_path / "log").write_text("earlier ")
    with open(tmp_path / "log", "a") as log:
        output.write(output.check_destination(f"/dev/fd/{log.fileno()}", []), "report")
    assert contents(tmp_path) == {"log": "earlier report"}
