"""The guest is what the other tests take it to be."""

import subprocess

import adb_guard


def test_each_cluster_has_its_own_pmu(each_guest):
    cpus = each_guest.run("cat /sys/bus/event_source/devices/armv8_cortex_{a55,a76,x1}/cpus").stdout
    assert cpus.split() == ["0-3", "4-5", "6-7"]


def test_perf_sees_the_events_that_the_module_plays(each_guest):
    play = "taskset -c 4 sh -c 'echo 0x60 12345 >/dev/core_events'"
    report = each_guest.run(f"perf stat --no-scale -x, -e armv8_cortex_a76/event=0x60/ {play}").stderr
    assert report.startswith("12345,")


def test_adb_shell_is_an_ordinary_user_with_androids_commands(guest):
    assert guest.run("id -u; readlink $(command -v cat)", root=False).stdout.split() == ["2000", "toybox"]


def test_the_guards_socket_stops_the_real_adb(guest):
    environment = guest.environment | adb_guard.NO_SERVER
    result = subprocess.run([guest.adb_program, "devices"], env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    assert "cannot start server" in result.stderr
