"""Where the native programs and libraries are.

An installed package has them beside this file, in host/, arm64/ and armv7/. MEMTRAFFIC_BUILD names a build
folder to use instead, with the host's files at its top and the others in arm64/ and armv7/.
"""

import os
import sys
from pathlib import Path

from memtraffic.errors import MemtrafficError

BUILD_VARIABLE = "MEMTRAFFIC_BUILD"
JAVA_AGENT = "libmemtraffic-jvmti.so"


def folder(abi: str) -> Path:
    """The folder for "host", "arm64" or "armv7". It need not exist."""
    if build := os.environ.get(BUILD_VARIABLE):
        return Path(build).absolute() / ("" if abi == "host" else abi)
    return Path(__file__).parent / abi


def find(abi: str, name: str) -> Path:
    """A native file that must be there, such as an agent."""
    if abi == "host" and sys.platform not in ("linux", "android"):
        raise MemtrafficError("only Linux and Android can be measured; put --adb first to measure a phone")
    path = folder(abi) / name
    if not path.is_file():
        raise MemtrafficError(
            f"{path} is missing: install the package with pip, or build that file and set "
            f"{BUILD_VARIABLE} to the build folder"
        )
    return path


def get_include() -> str:
    """The folder that has memtraffic_markers.h and the other C headers, for a compiler's -I."""
    package = Path(__file__).parent.parent
    return str(package / "include" if (package / "include").is_dir() else package.parent.parent / "include")


def host_program() -> Path:
    return find("host", "memtraffic")


def host_library() -> Path:
    return find("host", "libmemtraffic.so")


def device_program(abi: str) -> Path:
    """The static program for "arm64" or "armv7"."""
    return find(abi, "memtraffic")


def command_libraries(abi: str) -> list[Path]:
    """What the program may load into a command on Android."""
    return sorted(path for path in folder(abi).glob("libmemtraffic-*.so") if path.name != JAVA_AGENT)
