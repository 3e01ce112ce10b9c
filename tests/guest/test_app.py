"""`--app`, through a stand-in run-as that really changes user."""

import json
import subprocess

import pytest
import support
from guest.machine import BYTES_PER_BUS_ACCESS

APP = "com.example.game"
HOME = f"/data/data/{APP}"


@pytest.fixture
def installed_app(guest):
    guest.run(f"mkdir -m 700 {HOME} && touch {HOME}/debuggable && chown 10123:10123 {HOME}")
    yield
    guest.run(f"rm -r {HOME}")


@pytest.fixture
def processes(guest, installed_app):
    """Shells under an app's process names, which obey what they are sent."""
    names = [APP, f"{APP}:render", f"{APP}.other"]
    shells = [guest.popen(f"exec run-as {APP} sh -c 'exec -a {name} sh'", root=False) for name in names]
    for shell in shells:
        tell(shell, "true")
    yield shells
    for shell in shells:
        shell.communicate()


def tell(shell, command):
    print(f"{command}; echo done", file=shell.stdin, flush=True)
    assert shell.stdout.readline() == "done\n"


def refusal(guest, package):
    result = guest.run(f"memtraffic stat --app {package} --duration 1", root=False, check=False)
    assert result.returncode == 125
    return result.stderr


@pytest.mark.parametrize("stop", ["input", "signal", "root"])
def test_all_of_an_apps_processes_and_no_others_are_measured(guest, processes, stop):
    if stop == "root":
        guest.run(f"rm {HOME}/debuggable")
    flag = "" if stop == "signal" else "--stop-on-eof"
    command = f"echo $$; exec memtraffic stat --app {APP} {flag} --interval 100 --json -o -"
    run = guest.popen(command, root=stop == "root")
    pid = int(run.stdout.readline())
    assert run.stdout.readline(), run.stderr.read()
    for shell, count in zip(processes, (1000, 200, 30), strict=True):
        tell(shell, f"echo 0x60 {count} >/dev/core_events")
    if stop == "signal":
        guest.run(f"kill -INT {pid}")
    run.stdin.close()
    result = json.loads(run.stdout.readlines()[-1])
    assert run.wait() == 0
    assert result["sources"][0]["read_bytes"] == 1200 * BYTES_PER_BUS_ACCESS
    assert "memtraffic" not in guest.run(f"ls {HOME}").stdout


@pytest.fixture
def stranger(guest):
    """Starts a shell under the app's name and another uid, in the folder that run-as takes for that."""
    shells = []

    def started(uid, folder, name):
        guest.run(f"mkdir -p {folder} && touch {folder}/debuggable && chown {uid}:{uid} {folder}")
        *_, user, package = folder.split("/")
        shells.append(
            guest.popen(f"exec run-as {package} --user {user} sh -c 'exec -a {name} sh'", root=False)
        )
        tell(shells[-1], "true")
        return shells[-1]

    yield started
    for shell in shells:
        shell.communicate()
    guest.run("rm -rf /data/user /system/bin/am")


def measure_while(guest, counts):
    run = guest.popen(f"memtraffic stat --app {APP} --stop-on-eof --interval 100 --json -o -", root=False)
    assert run.stdout.readline(), run.stderr.read()
    for shell, count in counts.items():
        tell(shell, f"echo 0x60 {count} >/dev/core_events")
    run.stdin.close()
    result = json.loads(run.stdout.readlines()[-1])
    assert run.wait() == 0
    return result["sources"][0]["read_bytes"] // BYTES_PER_BUS_ACCESS, result.get("warnings", [])


def test_an_isolated_process_is_left_out_and_named(guest, processes, stranger):
    isolated = stranger(99001, "/data/user/0/isolated", f"{APP}:sandbox")
    count, (warning,) = measure_while(guest, {processes[0]: 1000, isolated: 200})
    assert count == 1000
    assert warning["code"] == "processes_left_out" and warning["text"].endswith(f": {APP}:sandbox")


@pytest.mark.parametrize(("current", "expected"), [(0, 1000), (10, 200)])
def test_of_several_users_copies_the_current_users_is_measured(guest, processes, stranger, current, expected):
    other = stranger(1010123, f"/data/user/10/{APP}", APP)
    guest.run(f"printf '#!/bin/sh\\necho {current}\\n' >/system/bin/am && chmod 755 /system/bin/am")
    assert measure_while(guest, {processes[0]: 1000, other: 200}) == (expected, [])


def test_a_recording_goes_to_a_file_that_the_app_could_not_open(guest, processes):
    path = "/data/local/tmp/app.jsonl"
    command = (
        f"umask 077; memtraffic record --app {APP} --duration 0.2 -o {path} && tail -n 1 {path}; rm {path}"
    )
    assert json.loads(guest.run(command, root=False).stdout)["type"] == "end"


def test_an_app_that_is_not_installed_is_named(guest):
    assert "com.example.absent is not installed" in refusal(guest, "com.example.absent")


def test_an_app_that_is_not_running_is_named(guest, installed_app):
    assert f"{APP} is not running" in refusal(guest, APP)


def test_a_refusal_leaves_an_earlier_result_alone(guest):
    script = "echo earlier >/tmp/$$; memtraffic stat --app com.example.absent -o /tmp/$$; cat /tmp/$$"
    assert guest.run(script, root=False).stdout == "earlier\n"


def test_an_app_that_is_not_debuggable_gets_both_remedies(guest, installed_app):
    guest.run(f"rm {HOME}/debuggable")
    message = refusal(guest, APP)
    assert "not debuggable" in message and "android:debuggable" in message and "--root" in message


@pytest.mark.parametrize("name", ["", "../x", "a b", "com.example/.Main"])
def test_what_is_no_package_name_is_bad_usage(name):
    result = subprocess.run([support.MEMTRAFFIC, "stat", f"--app={name}"], capture_output=True, text=True)
    assert result.returncode == 2
    assert "not a package name" in result.stderr
