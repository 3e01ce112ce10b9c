"""Packets that are filled in by column, against protobuf's own decoder."""

import random

import pytest
from memtraffic.report.packet_rows import copies, double, varint
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace


@pytest.mark.parametrize("bits", [0, 1, 7, 8, 14, 15, 47, 56, 57, 63, 64])
def test_every_width_of_number_comes_back(bits):
    chance = random.Random(bits)
    numbers = [2**bits - 1, 0, *(chance.getrandbits(chance.randint(0, bits)) for _ in range(50))]
    rows = [(number, chance.random() * number, numbers[-i]) for i, number in enumerate(numbers)]
    times, rates, amounts = zip(*rows, strict=True)
    trace = Trace()
    packet = trace.packet.add(track_event={"name": "kept"})
    fields = [
        varint(packet, "timestamp", times),
        double(packet.track_event, "double_counter_value", rates),
        varint(packet.track_event.debug_annotations.add(), "uint_value", amounts),
    ]
    decoded = Trace.FromString(copies(trace.SerializeToString, fields)).packet
    assert {one.track_event.name for one in decoded} == {"kept"}
    assert rows == [
        (one.timestamp, one.track_event.double_counter_value, one.track_event.debug_annotations[0].uint_value)
        for one in decoded
    ]
