"""A booted guest, and the real adb that leads to it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import adb_guard
import support
from guest import debian, image

BYTES_PER_BUS_ACCESS = 16  # on a Cortex-A76, which is what every CPU of the guest says it is
ADB_SERVER_PORT = 5037
ROOT_SERIAL = "127.0.0.1:6555"
SHELL_SERIAL = "127.0.0.1:6556"
TOOLS = ["qemu-system-aarch64", image.COMPILER, "dtc", "cpio", "make", "unshare", "nsenter", "setpriv"]
KERNEL_ARGUMENTS = "console=ttyAMA0 quiet panic=-1 mem=992M iomem=relaxed nokaslr mitigations=off norandmaps"
DIES_WITH_US = ["setpriv", "--pdeathsig", "KILL"]


def qemu_command(version, share):
    files = image.image(version)
    forwards = ",".join(f"hostfwd=tcp:{s}-:{s.split(':')[1]}" for s in (ROOT_SERIAL, SHELL_SERIAL))
    command = ["qemu-system-aarch64", "-M", "virt,gic-version=3", "-cpu", "cortex-a76", "-smp", "8"]
    # With a thread for each CPU, they wait on each other for ages when the host has fewer cores free.
    command += ["-accel", "tcg,thread=single"]
    command += ["-m", "1024", "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot"]
    command += ["-kernel", debian.kernel(version) / "vmlinuz", "-initrd", files / "initrd"]
    command += ["-dtb", files / "dtb", "-append", KERNEL_ARGUMENTS]
    command += ["-netdev", f"user,id=net,restrict=on,{forwards}", "-device", "virtio-net-device,netdev=net"]
    for tag, path in (("debian", debian.userland()), ("share", share)):
        command += ["-fsdev", f"local,id={tag},path={path},security_model=none,readonly=on"]
        command += ["-device", f"virtio-9p-device,fsdev={tag},mount_tag={tag}"]
    return command


def static_compiler(abi):
    """With the flags of memtraffic itself, so that zig need not build another libc."""
    target = {"arm64": "aarch64-linux-musl", "armv7": "arm-linux-musleabihf"}[abi]
    flags = ["-O3", "-s", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
    return [sys.executable, "-m", "ziglang", "cc", "-target", target, *flags]


class Guest:
    """adbd is a shell without authentication, so QEMU, adb and its server all live in a network
    namespace of their own that has nothing but loopback."""

    def __init__(self, version, folder):
        self.version = version
        self.folder = folder
        self.share = folder / "share"
        self.share.mkdir()
        self.share.chmod(0o755)
        self.processes = []
        self.adb_program = folder / "bin/adb"
        # For a program under test: its PATH leads to an adb that reaches this guest and nothing else.
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(("ADB", "ANDROID"))},
            "PATH": f"{self.adb_program.parent}:{os.environ['PATH']}",
            "ANDROID_SERIAL": SHELL_SERIAL,
        }

    def start(self):
        isolated = ["unshare", "--map-root-user", "--net", *DIES_WITH_US]
        script = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        qemu = self._spawn([*isolated, *script, *qemu_command(self.version, self.share)], debian.ENVIRONMENT)
        self._await_line(qemu, "guest ready")

        self.adb_program.parent.mkdir()
        self.adb_program.write_text(
            "#!/bin/sh\n"
            f"export HOME={shlex.quote(str(self.folder))} ADB_MDNS=0 ADB_USB=0 ADB_EMU=0\n"
            f'exec nsenter -t {qemu.pid} --user --net --preserve-credentials {adb_guard.real_adb()} "$@"\n'
        )
        self.adb_program.chmod(0o755)
        server = self._spawn([*DIES_WITH_US, self.adb_program, "nodaemon", "server"], self.environment)
        # A client that came too early would start a second server, which nobody would stop.
        while f":{ADB_SERVER_PORT:04X} " not in Path(f"/proc/{qemu.pid}/net/tcp").read_text():
            assert server.poll() is None, server.stdout.read()
            time.sleep(0.02)
        for serial in (ROOT_SERIAL, SHELL_SERIAL):
            self.connect(serial)

    def stop(self):
        for process in reversed(self.processes):
            process.kill()
            process.communicate()

    def _spawn(self, command, environment):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.processes.append(subprocess.Popen(command, env=environment, **streams))
        return self.processes[-1]

    @staticmethod
    def _await_line(process, wanted):
        said = ""
        for line in process.stdout:
            said += line.decode(errors="replace")
            if line.strip() == wanted.encode():
                return
        raise RuntimeError(f"{process.args} ended before it said {wanted!r}:\n{said}")

    def adb(self, *arguments):
        subprocess.run([self.adb_program, *arguments], env=self.environment, capture_output=True, check=True)

    def connect(self, serial):
        self.adb("connect", serial)
        self.adb("-s", serial, "wait-for-device")

    def popen(self, command, *, root=True):
        """Start a shell command, or a list of words, with pipes for its three streams."""
        line = command if isinstance(command, str) else shlex.join(map(str, command))
        return subprocess.Popen(
            [
                self.adb_program,
                "-s",
                ROOT_SERIAL if root else SHELL_SERIAL,
                "shell",
                f"PATH=/share:$PATH; {line}",
            ],
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, command, *, root=True, check=True, input=None):
        """Run a shell command, or a list of words, as root or as the user `shell`."""
        with self.popen(command, root=root) as process:
            try:
                stdout, stderr = process.communicate(input)
            finally:
                process.kill()
        assert not check or process.returncode == 0, f"{command}: {process.returncode}\n{stdout}{stderr}"
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def read(self, path):
        return self.run(["cat", path]).stdout

    def pull(self, path, destination):
        self.adb("-s", ROOT_SERIAL, "pull", path, destination)
        return destination

    def install(self, file, name=None):
        """Put a file in /share, which is read-only and on the guest's PATH. Returns its path there."""
        copy = self.share / (name or file.name)
        if not copy.exists():
            shutil.copy(file, copy)
            copy.chmod(0o755)
        return f"/share/{copy.name}"

    def compile(self, source, *arguments):
        """Cross-compile a C file, statically and with symbols, and install it. Returns its path."""
        program = self.folder / source.stem
        if not program.exists():
            image.compile_program(program, f"-I{support.ROOT / 'include'}", source, *arguments)
        return self.install(program)

    def compile_marked(self, source, *arguments):
        """The same with libmemtraffic, which was built against musl and so needs zig."""
        program = self.folder / f"{source.stem}-marked"
        library = [f"-I{support.ROOT / 'include'}", support.BUILD / "arm64/libmemtraffic.a"]
        debian.output(*static_compiler("arm64"), "-o", program, source, *arguments, *library)
        return self.install(program)

    def stat(self, arguments, *, root=True):
        """The result of `memtraffic stat --json ARGUMENTS`, where ARGUMENTS is shell text."""
        script = f"memtraffic stat --json -o /tmp/$$.json {arguments} >&2 && cat /tmp/$$.json"
        return json.loads(self.run(script, root=root).stdout)
