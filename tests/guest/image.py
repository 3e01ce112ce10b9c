"""Build what the guest boots: its device tree, and an initramfs with drivers and stand-ins."""

import hashlib
import shutil
from pathlib import Path

from guest import debian

HERE = Path(__file__).resolve().parent
COMPILER = "aarch64-linux-gnu-gcc"
STAND_INS = [HERE / "programs/su.c", HERE / "programs/run-as.c"]
MODULE_SOURCES = sorted((HERE / "modules").iterdir())
INPUTS = [Path(__file__), HERE / "init", HERE / "three-clusters.dts", *STAND_INS, *MODULE_SOURCES]


def compile_program(program, *arguments):
    debian.output(COMPILER, "-static", "-O2", "-g", "-Wall", "-Werror", "-pthread", "-o", program, *arguments)


def build_modules(kernel, folder, sources=HERE / "modules"):
    shutil.copytree(sources, folder)
    headers = next(kernel.glob("headers/usr/src/linux-headers-*-arm64"))
    # Without the empty setting, newer kernels want pahole.
    settings = ["ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-", "CONFIG_DEBUG_INFO_BTF_MODULES="]
    debian.output("env", "-u", "MAKEFLAGS", "make", "-C", headers, f"M={folder}", *settings, "modules")
    return folder.glob("*.ko")


def fill(folder, kernel):
    root = folder / "root"
    shutil.copytree(kernel / "drivers", root / "drivers")
    for module in build_modules(kernel, folder / "modules"):
        shutil.copy(module, root / "drivers")
    for name in ("bin", "system/bin"):
        (root / name).mkdir(parents=True)
    shutil.copy(next(debian.userland().glob("**/bin/busybox")), root / "bin")
    shutil.copy(HERE / "init", root)
    for source in STAND_INS:
        compile_program(root / "system/bin" / source.stem, "-s", source)
    debian.output("chmod", "-R", "a+rX", root)
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    debian.output("cpio", "-o", "-H", "newc", "-R", "0:0", "-O", folder / "initrd", cwd=root, input=names)
    debian.output("dtc", "-o", folder / "dtb", HERE / "three-clusters.dts")
    shutil.rmtree(root)
    shutil.rmtree(folder / "modules")


def image(version):
    """A folder with `initrd` and `dtb` for this kernel, rebuilt when their sources change."""
    kernel = debian.kernel(version)
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in [*INPUTS, kernel / "vmlinuz"]))
    return debian.cached(f"image-{version}-{digest.hexdigest()[:12]}", lambda folder: fill(folder, kernel))
