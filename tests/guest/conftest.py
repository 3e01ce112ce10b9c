"""Fixtures that boot each guest once a run. See README.md."""

import subprocess
import sys
from pathlib import Path

import adb_guard
import pytest
import support
from guest import debian, machine

DEVICE_PROGRAM = support.BUILD / "arm64" / "memtraffic"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.slow)
            item.add_marker(pytest.mark.xdist_group("guest"))  # or every worker would boot its own
            # The first test also downloads and boots.
            item.add_marker(pytest.mark.timeout(900))


@pytest.fixture(scope="session")
def boot(tmp_path_factory):
    for name in machine.TOOLS:
        support.tool(name)
    if not adb_guard.real_adb():
        support.missing("adb")
    if not DEVICE_PROGRAM.exists():
        support.missing(f"{DEVICE_PROGRAM} (make arm64)")
    guests = {}

    def booted(version):
        if version not in guests:
            guest = machine.Guest(version, tmp_path_factory.mktemp(f"linux-{version}-"))
            guest.install(DEVICE_PROGRAM)
            try:
                guest.start()
            except debian.NoMirrorError:
                support.missing("a Debian mirror among apt's sources")
            except BaseException:
                guest.stop()
                raise
            guests[version] = guest
        return guests[version]

    yield booted
    for guest in guests.values():
        guest.stop()


@pytest.fixture(scope="session")
def guest(boot):
    """The guest with Debian's own kernel."""
    return boot("6.1")


@pytest.fixture(scope="session", params=debian.KERNEL_SUITES)
def each_guest(boot, request):
    """Runs the test once on each kernel."""
    return boot(request.param)


@pytest.fixture
def play(request):
    """The path of programs/play.c in whichever guest the test uses."""
    guest = request.getfixturevalue("each_guest" if "each_guest" in request.fixturenames else "guest")
    return guest.compile(Path(__file__).parent / "programs/play.c")


@pytest.fixture
def start(guest, tmp_path):
    """Starts `memtraffic --adb` in tmp_path."""
    processes = []

    def started(*arguments, adb="--adb", **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-m", "memtraffic", adb, *map(str, arguments)]
        options = {"env": guest.environment, "text": True, "start_new_session": True, **streams, **options}
        processes.append(subprocess.Popen(command, cwd=tmp_path, **options))
        return processes[-1]

    yield started
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def run(start):
    def finished(*arguments, status=0, **options):
        process = start(*arguments, **options)
        stdout, stderr = process.communicate()
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    return finished
