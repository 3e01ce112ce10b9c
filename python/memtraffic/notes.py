"""Notes and warnings, and the migration of the first release's files, which state no doubts.

Later files state them, so a new code needs a row only if it is raised here. A test holds the rows to
src/sources/notes.def.
"""

import functools
import operator
from collections.abc import Iterable
from dataclasses import dataclass

from memtraffic.doubts import UNSTATED, Doubt, Doubts, Qualities, hidden_by, named_by

_CODES: dict[tuple[Doubt, ...], str] = {
    ("high",): "clean_evictions refill_high",
    ("low",): """user_mode_only counter_stuck counters_starved cpu_offline cpu_without_pmu threads_missed
        streaming_writes prefetches_missed refill_low counter_reset poll_late wrap_missed switch_turned_off
        reads_saturated writes_saturated sample_failed protected_mode reader_changed absurd_count
        channel_left_out ports_missing cpus_only governor_counts events_lost small_requests cores_missing
        metric_missing samples_missing helper_died data_missing read_failed no_readings markers_lost
        interrupted repeat_stopped cut_short several_surfaces""",
    ("estimated",): """multiplexed width_guessed width_unusual core_uncertain core_assumed unknown_product
        refill_unchecked from_rates timed_by_arrival interpolated region_too_short overlap_guessed
        few_samples""",
    ("high", "estimated"): "peak_rate start_failed",
    ("high", "low", "estimated"): "writes_unreliable mixed_with_gaps clock_uncertain",
    ("modelled",): "modelled",
    ("unknown",): """combined_only no_split counters_locked reads_only width_unknown no_data counter_taken
        counters_disagree never_finished not_started unsupported_instruction model_failed counts_lost
        fork_unseen process_running""",
    (): """instances_overlap other_process calibration_ignored
        threads_not_split readers_interfere regions_cut no_idle regions_off
        too_many_regions command_stopped device_slept no_frames skip_unused trace_partial""",
}
DOUBTS_OF_CODE = {code: doubts for doubts, codes in _CODES.items() for code in codes.split()}
INSTANCE_DOUBTS_OF_CODE: dict[str, tuple[Doubt, ...]] = {
    **dict.fromkeys(("markers_lost", "read_failed", "instances_overlap"), ("high",)),
    **dict.fromkeys(("other_process", "few_samples"), ("high", "low")),
}
# Notes that belong to a way of counting, and not to what befell one run. Two runs that share one compare.
BIASES = {
    *("user_mode_only", "clean_evictions", "streaming_writes", "writes_unreliable", "prefetches_missed"),
    *("refill_low", "refill_high", "cpus_only", "small_requests", "governor_counts", "peak_rate"),
    "instances_overlap",
}
_SPARE_THE_MEAN = ("instances_overlap", "few_samples")
_OF_A_STRANGE_CODE: tuple[Doubt, ...] = ("high", "low", "estimated")
_SPARED_DIRECTION = {
    **dict.fromkeys(("clean_evictions", "streaming_writes", "writes_saturated", "writes_unreliable"), "read"),
    **dict.fromkeys(("refill_high", "refill_low", "prefetches_missed", "reads_saturated"), "write"),
}


@functools.cache
def _doubts_of(code: str) -> Doubts:
    """Which directions are unknown is never a note's to say here: their bytes are null."""
    doubts = [doubt for doubt in DOUBTS_OF_CODE.get(code, _OF_A_STRANGE_CODE) if doubt != "unknown"]
    return Doubts.each(lambda direction: () if _SPARED_DIRECTION.get(code) == direction else doubts)


@dataclass
class Note:
    code: str
    text: str


@dataclass
class FigureNote(Note):
    doubts: Doubts = UNSTATED
    passing: bool = False
    """An incident, which marks only the times and the instances that it fell in."""
    instance_doubts: tuple[Doubt, ...] = ()
    """What it adds for the figures of one instance."""

    def __post_init__(self) -> None:
        self.instance_doubts = self.instance_doubts or INSTANCE_DOUBTS_OF_CODE.get(self.code, ())
        if self.doubts is UNSTATED:
            self.doubts = _doubts_of(self.code)


@dataclass
class RunWarning(Note):
    doubts: tuple[Doubt, ...] | None = None
    """Doubts of every figure of the run. Never None once it is made."""

    def __post_init__(self) -> None:
        if self.doubts is None:
            # Lost markers are a doubt of the regions alone, which have a note of their own.
            of_regions = self.code == "markers_lost"
            self.doubts = () if of_regions else DOUBTS_OF_CODE.get(self.code, _OF_A_STRANGE_CODE)


def doubts_from(notes: Iterable[FigureNote]) -> Doubts:
    return functools.reduce(operator.or_, {note.doubts for note in notes}, Doubts())


def instance_causes(notes: Iterable[FigureNote], shared_once: bool) -> list[tuple[Doubt, str]]:
    """One instance's further doubts, each with its code. `shared_once` is for a sum over a count."""
    kept = (note for note in notes if not (shared_once and note.code in _SPARE_THE_MEAN))
    return [(doubt, note.code) for note in kept for doubt in note.instance_doubts]


def migrated(stated: Doubts, quality: Qualities, notes: Iterable[FigureNote]) -> Doubts:
    """A figure's doubts. Where none are stated, those of its notes that its quality could be hiding."""
    if stated is UNSTATED:
        stated = doubts_from(notes) & Doubts.each(lambda direction: hidden_by(quality.of(direction)))
    return stated | Doubts.each(lambda direction: named_by(quality.of(direction)))
