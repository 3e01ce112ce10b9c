"""Bytes that moved on the simulated device: the truth that tests compare figures with."""

from dataclasses import dataclass

ENGINES = ("cpu", "gpu", "npu", "device")  # in the order of play.h
BYTES_PER_NS = 10


@dataclass(frozen=True)
class Traffic:
    read: int = 0
    write: int = 0
    engine: str = "cpu"
    cpu: int | None = None
    kernel: bool = False
    ns: int = 0
    tid: int | None = None

    @property
    def total(self):
        return self.read + self.write


def usual_duration_ns(size):
    return max(1, size // BYTES_PER_NS)


class Ledger(list):
    """A list of Traffic with its sums: `ledger.read`, `ledger.where(engine="gpu").write`."""

    def where(self, **wanted):
        return Ledger(t for t in self if all(getattr(t, name) == value for name, value in wanted.items()))

    @property
    def read(self):
        return sum(traffic.read for traffic in self)

    @property
    def write(self):
        return sum(traffic.write for traffic in self)

    @property
    def total(self):
        return self.read + self.write
