"""Debian's real Perfetto in the guest, laid out as on a phone."""

import contextlib
import shutil

from guest import debian

SUITE = "sid"  # no release of Debian has Perfetto
TRACEFS = "/sys/kernel/tracing"
TRACES = "/data/misc/perfetto-traces"
PROGRAMS = ("perfetto", "traced", "traced_probes")
# Each starts through its own loader, since it needs a newer C library than the guest has.
WRAPPER = """#!/system/bin/sh
export PERFETTO_CONSUMER_SOCK_NAME=/tmp/traced_consumer PERFETTO_PRODUCER_SOCK_NAME=/tmp/traced_producer
unset LD_LIBRARY_PATH
exec /share/sid/lib/ld-linux-aarch64.so.1 --library-path /share/sid/lib /share/sid/{program} "$@"
"""


def _fill(folder):
    with debian.private_apt() as apt:
        (apt.folder / "sources.list").write_text(
            f"deb [signed-by={debian.KEYRING}] {debian.mirror()} {SUITE} main\n"
        )
        apt.run("apt-get", "update")
        apt.run("apt-get", "install", "--yes", "--download-only", "perfetto")
        root = apt.folder / "root"
        apt.unpack_downloads(root)
        (folder / "lib").mkdir()
        for libraries in ("usr/lib/aarch64-linux-gnu", "usr/lib/perfetto"):
            for library in (root / libraries).glob("*.so*"):
                shutil.copy(library, folder / "lib", follow_symlinks=False)
        for program in PROGRAMS:
            shutil.copy(next(root.glob(f"usr/*bin/{program}")), folder)


@contextlib.contextmanager
def running(guest):
    """The daemons run as root, and the shell has the `perfetto` command."""
    if not (guest.share / "sid").exists():
        shutil.copytree(debian.cached("perfetto", _fill), guest.share / "sid", symlinks=True)
    for program in PROGRAMS:
        (guest.folder / program).write_text(WRAPPER.format(program=program))
        guest.install(guest.folder / program)
    guest.run(f"""set -e
        mount -t tracefs nodev {TRACEFS}
        chmod o+rx {TRACEFS} && chmod o+w {TRACEFS}/trace_marker
        mkdir -p -m 777 {TRACES} && chmod o+rx /data/misc
        cp /share/perfetto /system/bin
        umask 0
        for daemon in traced traced_probes; do
            start-stop-daemon -S -b -m -p /tmp/$daemon.pid -x /share/$daemon
        done
        until perfetto --query 2>/dev/null | grep -q linux.ftrace; do sleep 0.2; done""")
    try:
        yield guest
    finally:
        guest.run(f"""kill $(cat /tmp/traced.pid /tmp/traced_probes.pid)
            rm -r /system/bin/perfetto {TRACES} /tmp/traced*
            echo 1 >{TRACEFS}/tracing_on; chmod o-w {TRACEFS}/trace_marker; umount -l {TRACEFS}""")
