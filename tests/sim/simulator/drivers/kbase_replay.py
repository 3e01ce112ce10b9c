"""Plays back the `measure` session of a recording of the real kbase driver.

A call is answered only if the recording holds it with the same argument, but for the enabling of the
transaction counters, which the recordings lack. A dump gives the next of `upcoming`, or else the recording's
own idle sample.
"""

import errno
from collections import deque
from dataclasses import dataclass, field

from ..descriptors import Handle
from ..linux import refuse

POINTER_AT = {0x40108003: 0, 0x4010800D: 0, 0xC0108038: 8, 0xC0108039: 8}
RECORDED_POINTER = (0x10000000).to_bytes(8, "little")
RELEASE, COMMAND, VINSTR_DUMP = 0x4010800D, 0x4010BF00, 0x4004BE10
GETS, PUTS = (0x8010BF01, 0x8010BE20), (0x4010BF10, 0x4010BE21)
FIRST_CALLS_OF_INTERFACES = (0xC0108038, 0x40148008)
VINSTR_SET_UP = 0x40148008
TRANSACTIONS = (29, 42)


@dataclass
class Exchange:
    request: int
    argument: bytes
    reply: bytes
    result: str
    given: dict = field(default_factory=dict)
    wrote: dict = field(default_factory=dict)


@dataclass
class Sample:
    ticket: bytes
    offset: int
    size: int
    pieces: dict = field(default_factory=dict)
    expected: dict = field(default_factory=dict)


def _settings(words):
    return dict(word.partition("=")[::2] for word in words)


class Recording:
    def __init__(self, text):
        self.exchanges, self.samples, self.upcoming = [], [], deque()
        self.expected = {}  # of the properties
        self.ring_bytes = 0
        for line in text.split("session measure\n")[1].split("\nsession ")[0].splitlines():
            if words := line.partition("#")[0].split():
                self._add(*words)

    def _add(self, kind, *words):
        if kind == "ioctl":
            values = _settings(words[2:])
            argument = values.get("in", "")
            texts = map(bytes.fromhex, (argument, values.get("out", argument)))
            self.exchanges.append(Exchange(int(words[1], 16), *texts, values["ret"]))
        elif kind in ("given", "wrote"):
            getattr(self.exchanges[-1], kind)[int(words[0])] = bytes.fromhex(words[1])
        elif kind == "mmap":
            self.ring_bytes = int(words[1])
        elif kind == "sample":
            self.samples.append(Sample(self.exchanges[-1].reply[:16], int(words[1]), int(words[2])))
        elif kind == "map":
            self.samples[-1].pieces[int(words[0])] = bytes.fromhex(words[1])
        elif kind == "expect":
            (self.samples[-1] if self.samples else self).expected.update(_settings(words))

    def next_sample(self):
        idle = {"read_bytes": "0", "write_bytes": "0"}
        return (
            self.upcoming.popleft() if self.upcoming else next(s for s in self.samples if s.expected == idle)
        )

    def find(self, request, argument):
        for exchange in self.exchanges:
            # The buffer for the release name may be of any size, and a command may carry any user data.
            compared = {RELEASE: 8, COMMAND: 8}.get(request, len(argument))
            if exchange.request == request and exchange.argument[:compared] == argument[:compared]:
                return exchange
        if request in FIRST_CALLS_OF_INTERFACES and all(e.request != request for e in self.exchanges):
            refuse(errno.ENOTTY)  # the recording is of the other interface
        raise AssertionError(f"the real driver was never sent {request:#x} with {argument.hex()}")


def _spread(pieces, size, start=0):
    data = bytearray(size)
    for offset, piece in pieces.items():
        data[offset - start : offset - start + len(piece)] = piece
    return bytes(data)


def _without(data, offset, bits):
    """`data` with these bits of the mask at `offset` cleared."""
    mask = sum(1 << 8 * offset + bit for bit in bits)
    return (int.from_bytes(data, "little") & ~mask).to_bytes(len(data), "little")


class Context(Handle):
    def __init__(self, device, recording, shared_bytes=0):
        super().__init__(device, shared_bytes)
        self.recording = recording

    def ioctl(self, call, request, argument):
        sent = bytearray(call.read(argument, request >> 16 & 0x3FFF))
        at = POINTER_AT.get(request)
        pointer = 0 if at is None else int.from_bytes(sent[at : at + 8], "little")
        if pointer:
            sent[at : at + 8] = RECORDED_POINTER
        if request == VINSTR_SET_UP:
            sent = _without(sent, 16, [index // 4 for index in TRANSACTIONS])
        exchange = self.recording.find(request, bytes(sent))
        if exchange.result.startswith("E"):
            refuse(getattr(errno, exchange.result))
        if exchange.given:
            size = 32 * int.from_bytes(sent[:4], "little")
            assert _without(call.read(pointer, size), 48, TRANSACTIONS) == _spread(exchange.given, size)
        for offset, piece in exchange.wrote.items():
            call.write(pointer + offset, piece)
        if exchange.reply != exchange.argument:
            call.write(argument, exchange.reply)
        return Reader(self.device, self.recording) if exchange.result == "reader" else int(exchange.result)


class Reader(Context):
    def __init__(self, device, recording):
        super().__init__(device, recording, recording.ring_bytes)
        self.sample = None

    def mmap(self, call, size, offset):
        assert (size, offset) == (self.recording.ring_bytes, 0)

    def ioctl(self, call, request, argument):
        if request == VINSTR_DUMP or (request == COMMAND and call.unpack("H", argument) == (3,)):
            assert self.sample is None, "a sample was not put back"
            sample = self.sample = self.recording.next_sample()
            self.memory[sample.offset : sample.offset + sample.size] = _spread(
                sample.pieces, sample.size, sample.offset
            )
        elif request in GETS:
            call.write(argument, self.sample.ticket)
        elif request in PUTS:
            assert call.read(argument, 16) == self.sample.ticket
            self.sample = None
        else:
            return super().ioctl(call, request, argument)
        return 0


def attach(device, text):
    recording = Recording(text)
    device.files.add_node("/dev/mali0", lambda call: Context(device, recording))
    return recording
