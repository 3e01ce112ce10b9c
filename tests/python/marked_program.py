"""A Python program with regions, for the simulator. With an argument it measures itself, and prints that."""

import ctypes
import json
import struct
import sys
import threading

import memtraffic

PLAY_REQUEST = 0x706C6179  # tests/programs/play.h
MB = 1_000_000


def play(read, write):
    assert ctypes.CDLL(None).ioctl(-1, PLAY_REQUEST, struct.pack("QQQiHH", read, write, 0, 0, 0, 0)) == 0


@memtraffic.region("load")
def load(megabytes):
    play(0, megabytes * MB)
    raise LookupError


def work():
    try:
        load(8)
    except LookupError:
        play(MB, 0)
    with memtraffic.region("=decode, <é>"):
        for token in (1, 2, 6):
            memtraffic.mark("token")
            play(token * MB, 0)
        memtraffic.region("token").end()


@memtraffic.region("descend")
def descend(depth):
    return descend(depth - 1) if depth else play(MB, 0)


def measure_awkward_regions():
    """One is open on another thread before the measuring begins, and one recurses past the limit."""
    inside, measuring = threading.Event(), threading.Event()

    @memtraffic.region("early")
    def wait():
        inside.set()
        measuring.wait()

    worker = threading.Thread(target=wait)
    worker.start()
    inside.wait()
    with memtraffic.measure("cpu") as measured:
        measuring.set()
        worker.join()
        descend(100)
    print(json.dumps(measured.result.json))


if sys.argv[1:] == ["awkward"]:
    measure_awkward_regions()
elif sys.argv[1:]:
    play(64 * MB, 0)
    with memtraffic.measure(["cpu"]) as measured:
        play(2 * MB, 0)
        so_far = measured["cpu"].read_bytes
        work()
        try:
            memtraffic.region("stray").end()
        except memtraffic.MemtrafficError as error:
            stray = str(error)
    play(64 * MB, 0)
    print(
        json.dumps({"so_far": so_far, "stray": stray, "text": str(measured), "result": measured.result.json})
    )
else:
    work()
