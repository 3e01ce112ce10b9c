"""What the counting hardware makes of traffic: clusters of cores, and PMUs outside them."""

from dataclasses import dataclass, field

from .linux import parse_cpus
from .traffic import ENGINES

LINE_BYTES = 64


def _number(value):
    return int(value, 0) if isinstance(value, str) else value


def _by_code(table):
    return {_number(code): row for code, row in table.items() if row is not None}


def _weigh(weights, traffic):
    return weights.get("read", 0) * traffic.read + weights.get("write", 0) * traffic.write


@dataclass
class Cluster:
    """Like cores. devices/cores.json explains the fields that a core type fills in."""

    name: str
    cpus: list
    core: str
    pmu: str | None = None
    midr: int | None = None
    cpuinfo: dict = field(default_factory=dict)
    bus_width: int = 16
    caps_bus_width: int = 0
    clean_evictions: bool = False
    beats: dict = field(default_factory=dict)
    lines: dict = field(default_factory=dict)
    per_ns: dict = field(default_factory=dict)
    generic: dict = field(default_factory=dict)
    event_mask: int = 0xFFFF
    cycle_event: int | None = None
    pmu_files: dict = field(default_factory=dict)
    caches: list = field(default_factory=list)
    max_khz: int = 2_000_000
    capacity: int = 1024
    counters: int = 6
    free_counters: int | None = None
    running_share: float = 1.0
    stuck: bool = False
    host_only: bool = False
    user_mode_share: float = 1.0

    def __post_init__(self):
        self.cpus = parse_cpus(self.cpus) if isinstance(self.cpus, str) else list(self.cpus)
        self.midr, self.event_mask = _number(self.midr), _number(self.event_mask)
        self.cycle_event = _number(self.cycle_event)
        self.beats, self.lines, self.per_ns = map(_by_code, (self.beats, self.lines, self.per_ns))
        self.generic = {config: _number(code) for config, code in _by_code(self.generic).items()}

    def count(self, code, traffic):
        if self.stuck:
            return 0
        beats = self.beats.get(code, {})
        evicted = traffic.read * beats.get("write", 0) if self.clean_evictions else 0
        return (
            (_weigh(beats, traffic) + evicted) / self.bus_width
            + _weigh(self.lines.get(code, {}), traffic) / LINE_BYTES
            + self.per_ns.get(code, 0) * traffic.ns
        )


@dataclass(eq=False)
class CorePmu:
    name: str
    type: int
    clusters: list

    @property
    def cpus(self):
        return [cpu for cluster in self.clusters for cpu in cluster.cpus]


@dataclass(eq=False)
class UncorePmu:
    """A memory controller's channel or the like. tests/sim/README.md explains the fields."""

    name: str
    type: int
    counts: list
    cpumask: str = "0"
    files: dict = field(default_factory=dict)
    share: float = 1.0
    counters: int = 4
    free_counters: int | None = None
    running_share: float = 1.0
    absurd: bool = False
    strict: bool = False
    cycle_event = None

    @property
    def cpus(self):
        return parse_cpus(self.cpumask)

    def on_open(self, event):
        """These three are for a driver's subclass. This one may refuse."""

    def on_read(self, event):
        """True if it has set the event's count and times itself."""

    def on_close(self, event):
        pass

    def rows_for(self, attr):
        return [
            row
            for row in self.counts
            if all(
                _number(row.get(name, 0)) == getattr(attr, name) for name in ("config", "config1", "config2")
            )
        ]

    def count(self, attr, traffic):
        if self.absurd:
            return 1 << 56
        return sum(
            getattr(traffic, row["of"]) * self.share / row["bytes"]
            for row in self.rows_for(attr)
            if traffic.engine in row.get("engines", ENGINES)
        )
