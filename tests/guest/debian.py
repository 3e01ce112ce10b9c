#!/usr/bin/env python3
"""Fetch Debian's arm64 kernels and userland for the guest, and cache them.

The tests call this when they need to; run it to fill the cache beforehand. Packages come from the
mirror that this machine's apt uses. They are unpacked, never installed, and apt's own state is not
touched, so root is not needed.
"""

import contextlib
import fcntl
import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

SUITE = "bookworm"
BACKPORTS = f"{SUITE}-backports"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
KERNEL_SUITES = {"6.1": SUITE, "6.12": BACKPORTS}
USERLAND = ["busybox-static", "linux-perf", "adbd", "mksh", "toybox"]
DRIVERS = ["virtio_mmio", "virtio_net", "9pnet_virtio", "9p", "fsl_imx8_ddr_perf"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "memtraffic" / "guest-1"
# kmod installs into sbin, which an ordinary user's PATH lacks.
ENVIRONMENT = {**os.environ, "LC_ALL": "C", "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}


class NoMirrorError(Exception):
    """This machine's apt does not lead to Debian."""


def output(*command, **options):
    """Run a command, and fail with what it said."""
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, env=ENVIRONMENT, **options)
    if result.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def cached(name, fill):
    """The cache's folder `name`. It appears only once `fill(folder)` has finished."""
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = CACHE / f"{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
    return folder


def mirror():
    release = platform.freedesktop_os_release()
    if release["ID"] == "debian":
        targets = output("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)")
        for suite, address in map(str.split, targets.splitlines()):
            if suite in (release.get("VERSION_CODENAME"), "stable", "oldstable"):
                return address
    raise NoMirrorError


class Apt:
    """An apt with its own lists, which believes that it runs on an empty arm64 system."""

    def __init__(self, folder):
        self.folder = folder
        self.host_architecture = output("dpkg", "--print-architecture").strip()
        for name in ("lists/partial", "cache/archives/partial", "empty"):
            (folder / name).mkdir(parents=True)
        (folder / "status").touch()
        (folder / "sources.list").write_text(
            "".join(f"deb [signed-by={KEYRING}] {mirror()} {suite} main\n" for suite in (SUITE, BACKPORTS))
        )
        (folder / "apt.conf").write_text(f"""
            #clear APT::Update::Pre-Invoke;
            #clear APT::Update::Post-Invoke;
            #clear APT::Update::Post-Invoke-Success;
            #clear APT::Architectures;
            APT::Architecture "arm64";
            APT::Architectures {{ "arm64"; "{self.host_architecture}"; }};
            APT::Install-Recommends "false";
            APT::Update::Error-Mode "any";
            Acquire::GzipIndexes "false";
            Acquire::Languages "none";
            Acquire::Retries "3";
            Dir::State "{folder}";
            Dir::State::Lists "{folder}/lists";
            Dir::State::status "{folder}/status";
            Dir::Cache "{folder}/cache";
            Dir::Cache::pkgcache "pkgcache.bin";
            Dir::Etc::SourceList "{folder}/sources.list";
            Dir::Etc::SourceParts "{folder}/empty";
            Dir::Etc::PreferencesParts "{folder}/empty";
            Debug::NoLocking "true";
        """)
        self.run("apt-get", "update")

    def run(self, program, *arguments):
        configuration = self.folder / "apt.conf"
        return output(program, "-c", configuration, *arguments, cwd=self.folder / "cache/archives")

    def dependency(self, package, suite, pattern):
        """The package matching `pattern` that `package` needs: the names change with point releases."""
        record = self.run("apt-cache", "show", f"{package}/{suite}")
        return re.search(rf"^Depends:.*?({pattern})", record, re.MULTILINE)[1]

    def unpack_downloads(self, root):
        for archive in sorted((self.folder / "cache/archives").glob("*.deb")):
            output("dpkg-deb", "-x", archive, root)
            archive.unlink()


@contextlib.contextmanager
def private_apt():
    with tempfile.TemporaryDirectory(prefix="memtraffic-apt-") as folder:
        yield Apt(Path(folder))


def fill_userland(root):
    with private_apt() as apt:
        apt.run("apt-get", "install", "--yes", "--download-only", "-t", BACKPORTS, *USERLAND)
        apt.unpack_downloads(root)


def copy_drivers(root, folder):
    """Keep the drivers that the guest needs, numbered in the order in which they load."""
    modules = next(root.glob("**/lib/modules/*"))
    base = modules.parents[2]
    output("depmod", "-b", base, modules.name)
    plan = output("modprobe", "-d", base, "-S", modules.name, "--show-depends", "-a", *DRIVERS)
    folder.mkdir()
    for index, path in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", plan, re.MULTILINE))):
        shutil.copy(path, folder / f"{index:02}-{Path(path).name}")


def fill_kernel(folder, suite):
    with private_apt() as apt:
        image = apt.dependency("linux-image-arm64", suite, r"linux-image-[^ ,]+")
        headers = image.replace("image", "headers")
        common = apt.dependency(headers, suite, r"linux-headers-[^ ,]+-common")
        kbuild = apt.dependency(headers, suite, r"linux-kbuild-[^ ,]+")

        apt.run("apt-get", "download", "-t", suite, image)
        root = apt.folder / "image"
        apt.unpack_downloads(root)
        shutil.copy(next(root.glob("boot/vmlinuz-*")), folder / "vmlinuz")
        copy_drivers(root, folder / "drivers")

        apt.run("apt-get", "download", "-t", suite, headers, common, f"{kbuild}:{apt.host_architecture}")
        apt.unpack_downloads(folder / "headers")
    # The headers name each other by the paths that they would have if installed.
    makefile = folder / "headers/usr/src" / headers / "Makefile"
    final = folder.with_suffix("") / "headers"
    makefile.write_text(makefile.read_text().replace("/usr/src/", f"{final}/usr/src/"))


def userland():
    """A root folder with the USERLAND packages and their libraries."""
    return cached("userland", fill_userland)


def kernel(version):
    """A folder with vmlinuz, drivers/ and headers/."""
    return cached(f"linux-{version}", lambda folder: fill_kernel(folder, KERNEL_SUITES[version]))


if __name__ == "__main__":
    print(userland())
    for each in KERNEL_SUITES:
        print(kernel(each))
