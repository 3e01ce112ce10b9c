"""Simulated Mali GPUs, and ways to measure them."""

import support
from sim.simulator import device, player
from sim.simulator.runs import wait_until

G610 = {"gpu_id": 0xA8670000, "core_mask": 0x50005, "slices": 4}  # as in the RK3588; the others are made up
G715 = {"gpu_id": 0xB8020000, "core_mask": 0x7F, "slices": 4, "beat": 32, "values": 128}
G52 = {"gpu_id": 0x74020000, "core_mask": 0x3, "slices": 1}
NO_KINSTR = {"refusals": {"kinstr": 22}}
GPUS = {
    "G78, kinstr_prfcnt": ("kbase", {}),
    "G78, kinstr_prfcnt refused": ("kbase", NO_KINSTR),
    "G52, vinstr with no cycles": ("kbase", G52 | {"version": "11.13", "beat": 8}),
    "G77, memory for one buffer": ("kbase", {"gpu_id": 0x90000000, "version": "11.31", "most_buffers": 1}),
    "G610, CSF 1.14": ("kbase", G610 | {"version": "1.14"}),
    "G610, CSF vinstr": ("kbase", G610 | {"version": "1.5"}),
    "G715, long blocks": ("kbase", G715 | {"version": "1.20"}),
    "G715, long blocks cut by vinstr": ("kbase", G715 | NO_KINSTR | {"version": "1.20"}),
    "G720, firmware blocks first": ("kbase", G715 | {"gpu_id": 0xC8100000, "version": "1.31"}),
    "G1, 64-bit id": ("kbase", G715 | {"gpu_id": 0x0E080001_F0000000, "version": "1.38", "slices": 8}),
    "G52, panfrost": ("panfrost", G52),
    "G57, panfrost with holes": ("panfrost", {"gpu_id": 0x90930000, "core_mask": 0x50015, "slices": 4}),
}


def machine(driver="kbase", **options):
    """A machine with nothing but this GPU, and its driver."""
    board = device("vm")
    return board, board.attach(driver, **options)


def stat(board, *flags, during):
    """The result of `stat` over whatever `during()` does."""
    run = board.start("stat", "--json", *flags, "--", *player("print ready", "stdin")).wait_for("ready")
    with board.lock:
        during()
    return run.wait()


class Sessions:
    """Library sessions in one process, which read when the test says so."""

    def __init__(self, board):
        self.run = board.start_program(support.program("session_steps"))

    def ask(self, line):
        answered = self.run.stdout.count("\n")
        self.run.send(line + "\n")
        wait_until(lambda: self.run.stdout.count("\n") > answered or self.run.process.poll() is not None)
        return self.run.stdout.splitlines()[answered]

    def read(self, session=0):
        """Read bytes, written bytes, the quality of their total, and the note codes."""
        read, write, quality, *notes = self.ask(f"read {session}").split()
        return int(read), int(write), quality, set(notes)
