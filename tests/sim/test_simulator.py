"""The simulator itself. The real `perf` reads its PMUs wherever it can, so that our own code is no judge."""

import errno
import os
import select
import signal
import struct
import sys
import textwrap
from dataclasses import replace

import pytest
import support
from sim.simulator import BLOCK, Handle, device, play, player, refuse
from sim.simulator.description import device_names

SWITCH = "/sys/class/gadget/switch"

# What a Python program on the device needs to open and read perf events itself.
PERF_PRELUDE = """
import ctypes, errno, os, socket, struct, sys
libc = ctypes.CDLL(None, use_errno=True)
INHERIT, PINNED, GROUP = 2, 4, 8
def event(config, pid=0, cpu=0, group=-1, flags=0, read_format=3):
    attr = struct.pack("IIQ16xQQ16x", 4, 64, config, read_format, flags)
    fd = libc.syscall({"x86_64": 298, "aarch64": 241}[os.uname().machine], attr, pid, cpu, group, 0)
    return fd if fd >= 0 else errno.errorcode[ctypes.get_errno()]
def play(read):
    libc.ioctl(-1, 0x706C6179, struct.pack("QQQiHH", read, 0, 0, -1, 0, 0))
def count(fd):
    try:
        data = os.read(fd, 64)
    except OSError as error:
        return errno.errorcode[error.errno]
    return struct.unpack_from("Q", data)[0] if data else "empty"
"""


def python(machine, code):
    result = machine.run_program(sys.executable, "-IS", "-c", PERF_PRELUDE + textwrap.dedent(code))
    assert result.status == 0, result
    return result.stdout.split()


def start_perf(machine, *arguments):
    return machine.start_program(support.tool("perf"), "stat", "-x;", "--no-scale", *arguments)


def perf_rows(run):
    """(count, percentage of the time that it ran) for each event. The count is None if it never ran."""
    result = run.wait()
    assert result.status == 0, result
    rows = [line.split(";") for line in result.stderr.splitlines() if line.count(";") >= 4]
    return [(None if row[0].startswith("<") else float(row[0]), float(row[4])) for row in rows if row[0]]


def perf_counts(machine, *arguments):
    return [count for count, _ in perf_rows(start_perf(machine, *arguments))]


def shell(machine, script):
    return machine.run_program("sh", "-c", script)


@pytest.mark.parametrize("name", device_names())
def test_every_device_shows_its_own_cpus(name):
    machine = device(name)
    result = shell(machine, "nproc; grep -c '^processor' /proc/cpuinfo")
    assert result.stdout.split() == [str(len(machine.online))] * 2


def test_the_hosts_files_do_not_show_through():
    result = shell(device("vm"), "ls /sys /sys/bus/event_source/devices; test -e /sys/kernel/mm")
    assert result.stdout.split()[1:] == [
        *("bus", "devices", "/sys/bus/event_source/devices:", "breakpoint", "software", "tracepoint")
    ]
    assert result.status == 1


def test_an_unrooted_shell_lists_pmus_but_cannot_read_them():
    script = "echo /sys/bus/event_source/devices/armv8*; cat /sys/bus/event_source/devices/armv8_pmuv3/type"
    unrooted = shell(device("pixel4"), script)
    assert unrooted.stdout == "/sys/bus/event_source/devices/armv8_pmuv3\n"
    assert "Permission denied" in unrooted.stderr
    assert shell(device("pixel4", root=True), script).stdout.endswith("\n8\n")


def test_a_write_reaches_the_hook_and_stays():
    phone = device("pixel4", root=True)
    phone.files.add(SWITCH, 0, on_write=lambda text: text in ("0", "1") or refuse(errno.EINVAL))
    result = shell(phone, f"echo 1 > {SWITCH}; echo 7 > {SWITCH} || echo refused; cat {SWITCH}")
    assert result.stdout == "refused\n1\n"
    assert phone.files.writes == [(SWITCH, "1")]


def test_only_root_writes_kernel_files():
    phone = device("pixel4", files={SWITCH: 0})
    assert "Permission denied" in shell(phone, f"echo 1 > {SWITCH}").stderr
    assert phone.files[SWITCH] == "0"


def test_links_hooks_errors_and_executables():
    phone = device("pixel4", fail={"/proc/cpu*": errno.EIO}, executables={"run-as": 'echo "as $1"'})
    phone.files.add("/sys/devices/gadget/clock", on_read=iter([100, 200]).__next__)
    phone.files.add_link("/sys/class/gadget", "/sys/devices/gadget")
    clock = "/sys/class/gadget/clock"
    script = f"cat {clock} {clock} /proc/cpuinfo; readlink -f {clock}; run-as app; getprop ro.product.model"
    result = shell(phone, script)
    assert result.stdout.splitlines() == ["100", "200", "/sys/devices/gadget/clock", "as app", "Pixel 4"]
    assert "Input/output error" in result.stderr


def test_the_shells_folder_is_an_ordinary_one():
    phone = device("pixel4")
    folder = "/data/local/tmp/a"
    assert (
        shell(phone, f"mkdir {folder}; echo saved > {folder}/new; mv {folder}/new {folder}/old").status == 0
    )
    assert phone.files[f"{folder}/old"] == "saved"


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="paranoia"):
        device("pixel4", paranoia=2)


def test_a_core_counts_in_the_published_proportions():
    lines = 100_000
    events = "r19,r60,r61,r17,r2a,rffff"
    counts = perf_counts(device("pixel4"), "-e", events, *play(read=64 * lines, cpu=5))
    assert [count / lines for count in counts] == [8, 4, 4, 0.52, 1, 0]


def test_each_pmu_counts_on_its_own_cpus_and_a_raw_event_binds_to_the_first():
    events = "armv8_cortex_a55/event=0x60/,armv8_cortex_x1/event=0x60/,r60"
    workload = player("play read=1600 cpu=0 ns=249000", "play read=9600 cpu=7 ns=750000")
    rows = perf_rows(start_perf(device("pixel6", root=True), "-e", events, *workload))
    assert rows == [(100, 25), (300, 75), (100, 25)]


def test_threads_and_children_are_inherited_unless_that_is_turned_off():
    workload = player(
        "play read=16", "repeat 20", "thread", "play read=160", "fork", "play read=16000", "end", "end", "end"
    )
    assert perf_counts(device("pixel4"), "-e", "r60", *workload) == [1 + 20 * 1010]
    assert perf_counts(device("pixel4"), "--no-inherit", "-e", "r60", *workload) == [1]


def test_a_thread_that_already_exists_is_not_inherited():
    code = """
        import threading
        go = threading.Event()
        old = threading.Thread(target=lambda: go.wait() and play(1600))
        old.start()
        fd = event(0x60, flags=INHERIT)
        new = threading.Thread(target=play, args=[32])
        new.start(), go.set(), new.join(), old.join()
        print(count(fd))
    """
    assert python(device("pixel4"), code) == ["2"]


def test_more_events_than_counters_take_turns():
    run = start_perf(device("pixel4", free_counters=2), "-e", "r60,r60,r60,r60", *play(read=16000))
    assert perf_rows(run) == [(500, 50)] * 4


def test_a_group_that_needs_held_counters_opens_and_never_runs():
    phone = device("pixel4", free_counters=2)
    assert perf_counts(phone, "-e", "{r60,r61,r19}", *play(read=16000)) == [None] * 3
    assert perf_counts(phone, "-e", "{r60,r61,r11}", *play(read=16000, ns=1000)) == [1000, 1000, 4000]


def test_a_forced_share_and_a_stuck_cluster():
    workload = play(read=16000, cpu=4)
    assert perf_rows(start_perf(device("pixel4", running_share=0.4), "-e", "r60", *workload)) == [(400, 40)]
    stuck = device("pixel4", clusters={"big": {"stuck": True}})
    assert perf_rows(start_perf(stuck, "-e", "r60", *workload)) == [(0, 100)]


def test_modes_are_counted_apart():
    workload = player("play read=160", "play read=1600 kernel=1")
    assert perf_counts(device("pixel4"), "-e", "r60:u,r60:k,r60", *workload) == [10, 100, 110]


def test_a_memory_controller_sees_every_engine_and_a_core_only_its_own():
    workload = player("play read=1048576", "play read=2097152 engine=gpu", "play write=1048576 engine=device")
    events = "uncore_imc/data_reads/,uncore_imc/data_writes/,r4f2e"
    assert perf_counts(device("intel-laptop", root=True), "-a", "-e", events, *workload) == [3, 1, 16384]


def test_a_cpu_wide_event_stays_frozen_after_hotplug():
    phone = device("pixel4", root=True)
    run = start_perf(phone, "-a", "-e", "r60", *player("print ready", "stdin")).wait_for("ready")
    phone.play(read=16, cpu=7)
    phone.set_online(7, False)
    assert phone.files["/sys/devices/system/cpu/online"] == "0-6"
    phone.set_online(7, True)
    phone.play(read=160, cpu=7)
    phone.play(read=1600, cpu=6)
    assert perf_rows(run) == [(101, 100)]


@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ({"paranoid": 3}, [False, False, False]),
        ({"paranoid": 2}, [True, False, False]),
        ({"paranoid": 1}, [True, True, False]),
        ({"paranoid": 0}, [True, True, True]),
        ({"paranoid": -1, "selinux": "shell"}, [True, True, False]),
        ({"paranoid": -1, "selinux": "app"}, [False, False, False]),
        ({"paranoid": 3, "root": True}, [True, True, True]),
    ],
)
def test_who_may_count_user_mode_kernel_mode_and_whole_cpus(options, allowed):
    opened = python(
        device("a53-a73", **options), "print(event(0x60, flags=32), event(0x60), event(0x60, -1))"
    )
    assert [outcome != "EACCES" for outcome in opened] == allowed


def test_groups_and_pinned_events_meet_the_kernels_refusals():
    code = """
        leader = event(0x60)
        print([event(0x60, group=leader) for _ in range(6)][-1], event(0x60, cpu=1, group=leader))
        print(event(0x60, cpu=7, pid=-1), event(0x60, pid=1 << 30))
        first, second = event(0x60, flags=PINNED), event(0x60, flags=PINNED)
        play(160)
        print(count(first), count(second))
    """
    outcomes = python(device("pixel4", root=True, free_counters=1, offline=[7]), code)
    assert outcomes == ["EINVAL", "EINVAL", "ENODEV", "ESRCH", "10", "empty"]


def test_inherited_group_reads_can_be_refused_or_collide():
    opening = "fd = event(0x60, flags=INHERIT, read_format=GROUP)\n"
    assert python(device("old-phone"), opening + "print(fd)") == ["EINVAL"]
    reading = opening + "print(count(fd), count(fd), count(fd))"
    assert python(device("pixel4", echild_every=2), reading) == ["1", "ECHILD", "1"]


def test_closing_an_event_frees_its_counter_at_once():
    code = "first, second = event(0x60), event(0x60); os.close(first); play(160); print(count(second))"
    assert python(device("pixel4", free_counters=1), code) == ["10"]


def test_a_descriptor_is_known_in_another_process_under_another_number():
    code = """
        ours, theirs = socket.socketpair()
        if os.fork() == 0:
            print(count(os.dup(socket.recv_fds(theirs, 1, 1)[1][0])))
        else:
            fd = event(0x60)
            play(160)
            socket.send_fds(ours, [b"x"], [fd])
            os.close(fd)
            os.wait()
    """
    assert python(device("pixel4"), code) == ["10"]


@pytest.mark.parametrize("size", [1 << 20, 12 << 20])
@pytest.mark.parametrize(("cpu", "width"), [(0, 16), (7, 32)])
def test_real_streaming_is_counted_at_the_cores_true_width(size, cpu, width):
    phone = device("pixel6", observe=True, clean_evictions=False)

    def bytes_of_each_pass(event):
        result = phone.run_program(support.program("streamer"), cpu, event, size)
        return [int(count) * width for count in result.stdout.split()]

    assert bytes_of_each_pass(0x60) == [size, 0, size, 0]
    assert bytes_of_each_pass(0x61) == [0, size, size, 0]


def test_rewritten_events_are_counted_by_the_hosts_kernel():
    phone = device("pixel4", rewrite="page-faults")

    def faults(pages):
        workload = player("thread", f"fault {pages}", "end", "fork", f"fault {pages}", "end")
        return perf_counts(phone, "-e", "{r60:u,r61:u}", *workload)

    few, many = faults(1), faults(5001)
    assert many[0] == many[1]
    assert many[0] - few[0] == pytest.approx(10_000, rel=0.02)


class Mailbox(Handle):
    """A driver's second descriptor: readable once the GPU has played, with the bytes also in its mapping."""

    def __init__(self, machine):
        super().__init__(machine, shared_bytes=4096)
        self.unread = []
        machine.on_traffic.append(self.receive)

    def receive(self, traffic):
        self.memory[:8] = struct.pack("Q", traffic.read)
        self.unread.append(self.memory[:8])

    def poll(self):
        return select.POLLIN if self.unread else 0

    def read(self, call, size):
        return self.unread.pop(0) if self.unread else BLOCK

    def close(self):
        self.device.files[SWITCH] = "closed"


class Gadget(Handle):
    def ioctl(self, call, request, argument):
        (number,) = call.unpack("I", argument)
        call.pack("I", argument, 1000 // number)
        return Mailbox(self.device)


def with_gadget():
    phone = device("pixel4", files={SWITCH: "open"})
    phone.files.add_node("/dev/gadget", lambda call: Gadget(phone))
    return phone


def test_a_driver_serves_ioctl_mmap_poll_read_and_close():
    code = f"""
        import fcntl, mmap, os, select, struct
        argument = bytearray(struct.pack("I", 8))
        mailbox = fcntl.ioctl(os.open("/dev/gadget", os.O_RDWR), 1, argument)
        poller = select.poll()
        poller.register(mailbox, select.POLLIN)
        print(argument[0], len(poller.poll(1)), "waiting", flush=True)
        print(len(poller.poll()), os.read(mailbox, 8)[0], "again", flush=True)
        print(os.read(mailbox, 8)[0], mmap.mmap(mailbox, 4096)[0])
        os.close(mailbox)
        print(open("{SWITCH}").read())
    """
    phone = with_gadget()
    run = phone.start_program(sys.executable, "-IS", "-c", textwrap.dedent(code)).wait_for("waiting")
    phone.play(read=42, engine="gpu")
    run.wait_for("again")
    phone.play(read=43, engine="gpu")
    assert run.wait().stdout.split() == ["125", "0", "waiting", "1", "42", "again", "43", "43", "closed"]


def test_a_fault_in_a_driver_fails_the_test():
    with pytest.raises(ZeroDivisionError):
        python(with_gadget(), "libc.ioctl(os.open('/dev/gadget', os.O_RDWR), 1, bytes(4))")


def test_any_listed_call_can_be_made_to_fail(tmp_path):
    phone = device("pixel4")
    (tmp_path / "text").write_text("hello\n")
    command = ("head", tmp_path / "text")
    calls = phone.run_program(*command, trace=True).calls
    read = next(call for call in calls if (call.name, call.subject) == ("read", str(tmp_path / "text")))
    result = phone.run_program(*command, fault=replace(read, errno=errno.EIO))
    assert (result.injected, result.status, result.stdout) == (True, 1, "")
    assert os.strerror(errno.EIO) in result.stderr


def test_the_ledger_holds_what_was_played_and_signals_arrive():
    steps = ("play read=5 write=7 cpu=3", "play read=11 engine=npu", "print ready", "stdin")
    run = device("pixel4").start_program(*player(*steps)).wait_for("ready")
    run.signal(signal.SIGTERM)
    result = run.wait(close_stdin=False)
    assert result.status == -signal.SIGTERM
    assert (result.played.total, result.played.where(cpu=3).write) == (23, 7)
    assert result.played.where(engine="npu").read == 11
