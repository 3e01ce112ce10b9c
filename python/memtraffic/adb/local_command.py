"""Sends what a command needs from the workstation, and rewrites the command to use the phone's copies."""

import os
import posixpath
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from memtraffic import native
from memtraffic.adb import transfer
from memtraffic.adb.command_line import CommandLine
from memtraffic.adb.device import Device
from memtraffic.adb.libraries import HEXAGON, NDK_RUNTIMES, Binary, Libraries, read_binary
from memtraffic.adb.transfer import OUR_FOLDER, WORKING_FOLDER, Copy
from memtraffic.errors import MemtrafficError, UsageError

_ELF_ARM_MACHINES = (b"\x28\x00", b"\xb7\x00")  # EM_ARM and EM_AARCH64, little-endian
_WORKSTATION_FORMATS = (b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")  # PE, Mach-O, universal Mach-O
_LAUNCHERS = ("chrt", "env", "ionice", "nice", "taskset", "timeout")


class ForeignProgramError(MemtrafficError):
    exit_status = 126  # as a shell says of a file that it cannot run


def _require_runnable(path: Path, abi: str) -> None:
    with path.open("rb") as file:
        start = file.readline(256) + file.read(20)
    foreign_elf = start.startswith(b"\x7fELF") and start[18:20] not in _ELF_ARM_MACHINES
    if foreign_elf or start.startswith(_WORKSTATION_FORMATS):
        raise ForeignProgramError(f"{path} is not built for an Arm phone; cross-compile it, as with the NDK")
    if start.startswith(b"\x7fELF\x02") and abi == "armv7":
        raise ForeignProgramError(f"{path} is a 64-bit program, and this phone runs only 32-bit ones")
    if start.startswith(b"#!") and start.partition(b"\n")[0].endswith(b"\r"):
        raise ForeignProgramError(f"{path} has Windows line ends, which the phone's shell cannot run")


def _files_in(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for folder, inner, names in os.walk(path, followlinks=True):
        # A link to a folder above it would send the same files again and again.
        above = {each.resolve() for each in (Path(folder), *Path(folder).parents)}
        inner[:] = [name for name in inner if Path(folder, name).resolve() not in above]
        yield from filter(Path.is_file, (Path(folder, name) for name in sorted(names)))


def asked_for(names: list[str]) -> dict[str, Path]:
    """The files of --push, by their paths from the command's folder on the phone."""
    files: dict[str, Path] = {}
    for name in names:
        path = Path(os.path.abspath(os.path.expanduser(name)))
        if not name or not path.exists():
            raise UsageError(f"--push: there is no file '{name}'")
        if not (found := list(_files_in(path))):
            raise UsageError(f"--push: '{name}' is neither a regular file nor a folder that holds one")
        for file in found:
            place = file.relative_to(path.parent).as_posix()
            if not files.setdefault(place, file).samefile(file):
                raise UsageError(f"--push: {files[place]} and {file} would both be '{place}' on the phone")
    return files


def _copy_of(name: str, files: dict[str, Path]) -> str | None:
    """The path on the phone of a pushed file or folder of ours."""
    named = Path(os.path.abspath(os.path.expanduser(name)))
    for place, file in files.items() if name and os.path.exists(named) else ():
        depths = zip((Path(place), *Path(place).parents[:-1]), (file, *file.parents), strict=False)
        for there, here in depths:
            if here == named:
                return f"{WORKING_FOLDER}/{there.as_posix()}"
    return None


def _with_phone_path(word: str, files: dict[str, Path]) -> str:
    """An argument, or the value in NAME=VALUE, that leads to something pushed is made to lead to its copy."""
    name, equals, value = word.partition("=")
    for start, text in (("", word), (name + equals, value)):
        if (copy := _copy_of(text, files)) and copy != posixpath.normpath(f"{WORKING_FOLDER}/{text}"):
            return start + copy
    return word


def _is_local(device: Device, word: str) -> bool:
    """As in a shell, a bare name is for the PATH. The phone's own /bin/sh wins over ours."""
    if not os.path.dirname(word) or not os.path.isfile(word):
        return False
    return not word.startswith("/") or device.shell(f"test -e {shlex.quote(word)}").returncode != 0


def _program_at(device: Device, command: list[str]) -> int | None:
    """Which word is a program of the workstation's. One that is given a library path was pushed by hand."""
    if _is_local(device, command[0]):
        return 0
    for at, word in enumerate(command if command[0] in _LAUNCHERS else ()):
        if word.startswith("LD_LIBRARY_PATH="):
            break
        if os.path.dirname(word):
            if _is_local(device, word):
                return at
            if "=" not in word:
                break
    return None


def _remove_other_libraries(device: Device, folder: str, libraries: Libraries) -> None:
    """The program would load a plug-in that an earlier build had."""
    names = device.shell(shlex.join(["ls", folder])).stdout.splitlines()
    stale = [name for name in names if name.endswith(".so") and name not in libraries.found]
    if stale := [f"{folder}/{name}" for name in stale if not (libraries.home / name).exists()]:
        device.shell(shlex.join(["rm", "-f", *stale]))


def _left_behind(device: Device, arguments: list[str]) -> Iterator[str]:
    for name in dict.fromkeys(filter(os.path.isfile, arguments)):
        if device.shell(f"cd {WORKING_FOLDER} && test -e {shlex.quote(name)}").returncode:
            yield name


def _our_libraries(device: Device, program: Binary | None) -> Iterator[tuple[str, Path]]:
    """Where the program on the phone looks for them. They are built for bionic."""
    folders = {device.abi: OUR_FOLDER}
    if device.abi == "arm64" and not (program and program.machine == "EM_AARCH64"):
        folders["armv7"] = f"{OUR_FOLDER}/32"
    for abi, folder in folders.items() if device.is_android else ():
        for library in native.command_libraries(abi):
            yield f"{folder}/{library.name}", library


class Shipment:
    """What a command line needs on the phone. `files` is what asked_for() gave."""

    def __init__(self, device: Device, line: CommandLine, files: dict[str, Path]) -> None:
        self._device, self._line, self._files = device, line, files
        self._wanted = {f"{WORKING_FOLDER}/{place}": file for place, file in files.items()}
        self._library_path: list[str] = []

    def send(self, say: Callable[[str], None]) -> None:
        line, program = self._line, None
        words = [_with_phone_path(word, self._files) for word in line.command]
        if line.command and (at := _program_at(self._device, line.command)) is not None:
            words[at] = self._add_program(line.command[at])
            if (program := read_binary(Path(line.command[at]))) and program.needed:
                self._add_libraries(program, posixpath.dirname(words[at]), say)
        if any(".so" in Path(place).suffixes and "/" not in place for place in self._files):
            self._library_path.append(WORKING_FOLDER)
        if self._library_path:
            line.environment["LD_LIBRARY_PATH"] = ":".join(self._library_path)
        if line.command:
            self._wanted.update(_our_libraries(self._device, program))
        line.command = words
        line.pushed = [Copy.of(local, remote) for remote, local in self._wanted.items()]
        transfer.send(self._device, line.pushed)
        for name in _left_behind(self._device, words[1:]):
            say(f"{name} is on this machine but not on the phone; if the command reads it, add --push {name}")

    def _add_program(self, name: str) -> str:
        """It gets a folder for each build, since builds have libraries of the same names."""
        path = Path(name)
        _require_runnable(path, self._device.abi)
        build = transfer.fingerprint(str(path.resolve().parent))[:8]
        remote = _copy_of(name, self._files) or f"{OUR_FOLDER}/commands/{build}/{path.name}"
        self._wanted[remote] = path
        return remote

    def _add_libraries(self, program: Binary, folder: str, say: Callable[[str], None]) -> None:
        libraries = Libraries(program, self._files)
        for name in sorted(libraries.absent.intersection(NDK_RUNTIMES)):
            say(f"{program.path.name} needs the NDK's {name}: copy that beside it, or name it with --push")
        if folder.startswith(f"{OUR_FOLDER}/"):
            _remove_other_libraries(self._device, folder, libraries)
        for name, library in libraries.found.items():
            if name not in self._files:
                self._wanted[f"{folder}/{name}"] = library.path
            if library.machine == HEXAGON:
                self._line.environment["ADSP_LIBRARY_PATH"] = folder
        if libraries.found:
            self._library_path.append(folder)
