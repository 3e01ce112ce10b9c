"""What the reader of a profile should know about its samples."""

from collections import Counter
from collections.abc import Iterable

from memtraffic.attribution import lines
from memtraffic.attribution.profile import Profile
from memtraffic.attribution.tensor_groups import is_kv_cache
from memtraffic.recording import Recording

_FEW_SAMPLES = 200
_NOTABLE_SHARE = 0.01


def counts_of(losses: Iterable[lines.Lost], what: str) -> list[int | None]:
    """None stands for a loss whose size is not known."""
    return [loss.count for loss in losses if loss.what == what and loss.count != 0]


def _how_many(counts: list[int | None]) -> str:
    known = sum(filter(None, counts))
    if None not in counts:
        return f"{known:,}"
    return f"over {known:,}" if known else "some"


def explain_losses(profile: Profile, losses: list[lines.Lost]) -> None:
    if samples := counts_of(losses, "samples"):
        text = f"{_how_many(samples)} samples were lost, perhaps with mappings: record with a longer --period"
        profile.note("samples_lost", text)
    if counts_of(losses, "throttled"):
        text = "the kernel held sampling back, so busy code is undercounted: use a longer --period"
        profile.note("throttled", text)
    if profile.has_sites and (records := counts_of(losses, "records")):
        text = f"{_how_many(records)} of the recorder's records were lost, so samples may be unplaced"
        profile.note("records_lost", text + " or misplaced: record with a larger --object-size")


def explain(profile: Profile, sampler: lines.Sampler, recording: Recording) -> None:
    taken = profile.samples.total()
    if profile.measure.name == "memory_time":
        text = "memory time is CPU time, not bytes: computing and reading cached data take time too"
        profile.note("not_bytes", text + ", and stores seldom wait")
    if not taken:
        hint = (
            "try --sample-event cpu-clock" if sampler.events[0].unit == "events" else "the target hardly ran"
        )
        profile.note("no_samples", f"no sample was taken: {hint}, or use a shorter --period")
    elif taken < _FEW_SAMPLES:
        text = f"with {taken} samples a share can be off by {min(100, 100 / taken**0.5):.0f} points"
        profile.note("few_samples", text + ": record for longer, or with a shorter --period")
    if not sampler.kernel:
        profile.note("user_mode_only", "the kernel could not be sampled, and its part is left out")
    if profile.has_sites and not sampler.registers:
        profile.note("no_registers", "data addresses can be decoded only on arm64 and x86-64")
    if profile.has_sites and (
        profile.samples_without_recorder > _NOTABLE_SHARE * taken or not profile.has_recorder
    ):
        text = "a program had no recorder (it is static, was running, or was given another LD_PRELOAD)"
        profile.note("no_recorder", text + ", so its data is placed by mapping")
    if recording.cut_short:
        profile.note("cut_short", "the recording was cut short")


def explain_tensors(profile: Profile, faults: dict[str, str]) -> None:
    """`faults` says why files' tensors are not known. Most files have none, so only heavy ones are named."""
    weights: Counter[str] = Counter()
    for access, weight in profile.weights.items():
        if access.site and access.site.kind == "file" and not access.tensor:
            weights[access.site.name] += weight
    heavy = [path for path in faults if weights[path] > _NOTABLE_SHARE * profile.weights.total()]
    for path in heavy:
        profile.note("model_file_unread", faults[path])
    if not heavy and not any(access.tensor for access in profile.weights):
        text = "no sample fell in a known tensor: they come from a mapped GGUF or safetensors file, from ggml"
        profile.note("no_tensors", text + " as a shared library, or from mtp_name_range")


def explain_kv_cache(profile: Profile) -> None:
    in_cache = sum(n for one, n in profile.weights.items() if one.tensor and is_kv_cache(one.tensor.name))
    if profile.measure.name == "memory_time" and in_cache > _NOTABLE_SHARE * profile.weights.total():
        text = "attention may compute far longer on each byte than the weights' kernels do"
        profile.note("kv_cache_time", text + ", so the KV cache's share of time can overstate its bytes")
