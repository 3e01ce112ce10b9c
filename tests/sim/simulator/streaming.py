"""Sees a program really stream through its large mappings, and counts that as traffic.

The kernel's Referenced bits tell how much was touched since the last look, and one sample of content in
every granule tells how much of that was written. So a pass counts once however often it is repeated
between two looks, and a store of the value that was already there counts as a read.
"""

import contextlib
import mmap
import os
import re
from pathlib import Path

import support

from .seccomp import LARGE_MAPPING
from .traffic import Traffic, usual_duration_ns

GRANULE = 64 * 1024  # rounding to it drops the few pages of a neighbour that the kernel has merged in
SAMPLE_BYTES = 64
ANONYMOUS_MAPPING = re.compile(
    r"^(\w+)-(\w+) rw-p 00000000 00:00 0 *\n.*?^Referenced: +(\d+) kB.*?^VmFlags:([^\n]*)", re.M | re.S
)


def _large_mappings(pid):
    """(start, end, touched bytes). Sanitizers' shadow memory is told by its no-reserve flag."""
    smaps = Path(f"/proc/{pid}/smaps").read_text(errors="replace")
    for start, end, touched_kb, flags in ANONYMOUS_MAPPING.findall(smaps):
        if int(end, 16) - int(start, 16) >= LARGE_MAPPING and "nr" not in flags.split():
            yield int(start, 16), int(end, 16), round(int(touched_kb) * 1024 / GRANULE) * GRANULE


def _forget_references(pid):
    # 1 clears the bits. 4 flushes the TLB, without which a page that is still in it would not be marked.
    for command in ("1", "4"):
        Path(f"/proc/{pid}/clear_refs").write_text(command)


class Streaming:
    def __init__(self, device):
        self._device = device
        self._samples = {}  # for each process with a large mapping, its content by address

    def note_mmap(self, call):
        _, size, protection, flags = call.args[:4]
        if size >= LARGE_MAPPING and flags & mmap.MAP_ANONYMOUS and protection & mmap.PROT_WRITE:
            self._samples.setdefault(call.task.pid, {})

    def note_munmap(self, call):
        self.observe(call.task)
        start, size = call.args[:2]
        samples = self._samples.get(call.task.pid, {})
        for address in [address for address in samples if start <= address < start + size]:
            del samples[address]

    def forget(self, pid):
        self._samples.pop(pid, None)

    def _is_watched(self, task):
        probing = task.program == str(support.MEMTRAFFIC) and len(task.affinity) == 1
        return task.pid in self._samples and (probing or self._device.options.observe)

    def observe(self, task):
        if not self._is_watched(task):
            return
        touched = written = 0
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for start, end, size in list(_large_mappings(task.pid)):
                if size:
                    touched += size
                    written += min(size, self._changed_bytes(task.pid, start, end))
            _forget_references(task.pid)
        if touched:
            ns = usual_duration_ns(touched)
            traffic = Traffic(touched - written, written, cpu=task.cpu, ns=ns, tid=task.tid)
            self._device.observed.append(traffic)
            self._device.counters.count(traffic, task)

    def _changed_bytes(self, pid, start, end):
        samples = self._samples[pid]
        changed = 0
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            for address in range(start + -start % GRANULE, end, GRANULE):
                content = os.pread(memory.fileno(), SAMPLE_BYTES, address)
                changed += content != samples.get(address, bytes(SAMPLE_BYTES))
                samples[address] = content
        return changed * GRANULE
