"""Putting files on the phone, each only once.

A model has gigabytes, so reading it at both ends would delay every run. A receipt on the phone says which
state of the workstation's file became which state of the phone's, and only without one are they compared.
"""

from __future__ import annotations

import contextlib
import hashlib
import secrets
import shlex
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from memtraffic.adb.discovery import AdbError
from memtraffic.labels import size_label

if TYPE_CHECKING:
    from memtraffic.adb.device import Device

# The one place where the shell user may both write and execute. Commands start here.
WORKING_FOLDER = "/data/local/tmp"
OUR_FOLDER = f"{WORKING_FOLDER}/memtraffic-adb"

_RECEIPTS = f"{OUR_FOLDER}/receipts"
_STATE = "stat -c '%s %Y %Z %i'"
_FILES_IN_A_QUERY = 16  # Windows limits the length of a command
_QUIET_BYTES = 8_000_000  # less is sent in a moment
_POLL_SECONDS = 0.5


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


@dataclass(frozen=True)
class Copy:
    """A file of the workstation as it is now, and its place on the phone."""

    local: Path
    remote: str
    size: int
    mtime_ns: int
    state: str

    @classmethod
    def of(cls, local: Path, remote: str) -> Copy:
        local = local.resolve()
        status = local.stat()
        state = f"{local} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        return cls(local, remote, status.st_size, status.st_mtime_ns, fingerprint(state))

    @property
    def receipt(self) -> str:
        return f"{_RECEIPTS}/{fingerprint(self.remote)}"


def _without_receipt(device: Device, copies: Sequence[Copy]) -> Iterator[tuple[Copy, bool]]:
    """Each with whether the phone has a file of the same size in its place."""
    for first in range(0, len(copies), _FILES_IN_A_QUERY):
        some = copies[first : first + _FILES_IN_A_QUERY]
        queries = (f'echo "$({_STATE} {shlex.quote(each.remote)})/$(cat {each.receipt})"' for each in some)
        answers = device.shell("; ".join(queries)).stdout.splitlines()
        if len(answers) != len(some):
            raise AdbError(f"cannot list the files in {WORKING_FOLDER} on {device.serial}")
        for copy, answer in zip(some, answers, strict=True):
            state, _, receipt = answer.partition("/")
            if not state or receipt != f"{copy.state} {state}":
                yield copy, state.startswith(f"{copy.size} ")


def _has_same_content(device: Device, copy: Copy) -> bool:
    digest = hashlib.md5(usedforsecurity=False)
    with copy.local.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return device.shell(f"md5sum <{shlex.quote(copy.remote)}").stdout[:32] == digest.hexdigest()


def _push(device: Device, copy: Copy, on_progress: Callable[[int], None]) -> None:
    # Renamed into place, because the earlier copy may be running and the push may be cut short.
    partial = str(PurePosixPath(copy.remote).with_name(f".memtraffic-{secrets.token_hex(4)}"))
    command = [device.adb, "-s", device.serial, "push", str(copy.local), partial]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as push:
        try:
            while push.returncode is None:
                try:
                    said = push.communicate(timeout=_POLL_SECONDS)[0].decode(errors="replace").strip()
                except subprocess.TimeoutExpired:
                    on_progress(int(device.shell(f"stat -c %s {shlex.quote(partial)}").stdout or 0))
            if push.returncode:
                device.require_connection()
                raise AdbError(f"cannot push {copy.local} to {device.serial}: {said}")
            move = shlex.join(["mv", "-f", partial, copy.remote])
            moved = device.shell(f"test ! -d {shlex.quote(copy.remote)} && {move}")
            if moved.returncode:
                reason = moved.stderr.strip() or "a folder is there"
                raise AdbError(f"cannot put {copy.local} at {copy.remote}: {reason}")
        except BaseException:
            push.kill()
            with contextlib.suppress(AdbError):
                device.shell(shlex.join(["rm", "-f", partial]))
            raise


def _write_receipt(device: Device, copy: Copy) -> None:
    """After `adb root` all that we made is root's, and would be closed to the shell after a reboot."""
    remote = shlex.quote(copy.remote)
    folders = [str(each) for each in PurePosixPath(copy.remote).parents if WORKING_FOLDER + "/" in str(each)]
    ours = shlex.join([copy.remote, *folders, OUR_FOLDER, _RECEIPTS])
    hand_over = f'[ "$(id -u)" != 0 ] || chown -h "$(stat -c %u:%g {WORKING_FOLDER})" {ours}'
    device.shell(
        f"mkdir -p {_RECEIPTS}; chmod 755 {remote}; {hand_over}; rm -f {copy.receipt}; "
        f'echo "{copy.state} $({_STATE} {remote})" >{copy.receipt}'
    )


def _showing(verb: str, copies: list[Copy]) -> contextlib.AbstractContextManager[Callable[[float], None]]:
    total = sum(copy.size for copy in copies)
    if total < _QUIET_BYTES:
        return contextlib.nullcontext(lambda _share: None)
    from memtraffic import progress

    name = PurePosixPath(max(copies, key=lambda copy: copy.size).remote).name
    others = f" and {len(copies) - 1} more" if copies[1:] else ""
    return progress.showing(f"{verb} {name}{others} ({size_label(total)})")


def send(device: Device, copies: Sequence[Copy]) -> None:
    """Makes an executable copy of each file, unless it is there."""
    device = replace(device, su=())  # adb push does not go through su
    doubtful = dict(_without_receipt(device, copies))
    alike = [copy for copy, same_size in doubtful.items() if same_size]
    with _showing("comparing the phone's", alike):
        for copy in alike:
            if _has_same_content(device, copy):
                _write_receipt(device, copy)
                del doubtful[copy]
    total, done = sum(copy.size for copy in doubtful) or 1, 0

    def on_progress(arrived: int) -> None:
        advance((done + arrived) / total)

    with _showing("sending", list(doubtful)) as advance:
        for copy in doubtful:
            _push(device, copy, on_progress)
            _write_receipt(device, copy)
            done += copy.size
            on_progress(0)
