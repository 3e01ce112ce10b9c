"""A tensor's layer and kind, from its name."""

import re

# As in blk.3.ffn_up.weight and model.layers.3.mlp.up_proj.weight; and llama.cpp's cache_k_l3.
_IN_A_BLOCK = re.compile(r"((?:[^.]*\.)+?)(\d+)(\..+)", re.DOTALL)
_IN_A_CACHE = re.compile(r"(cache_)\w+(_l)(\d+)")


def is_kv_cache(name: str) -> bool:
    return _IN_A_CACHE.fullmatch(name) is not None


def group_of(name: str, grouping: str | None) -> str:
    """A pattern, with * for the part that differs within the group. A tensor of no layer is its own group."""
    if grouping and (match := _IN_A_BLOCK.fullmatch(name)):
        return f"{match[1]}{match[2]}.*" if grouping == "layer" else f"{match[1]}*{match[3]}"
    if grouping and (match := _IN_A_CACHE.fullmatch(name)):
        return f"cache_*_l{match[3]}" if grouping == "layer" else f"{name[: match.start(3)]}*"
    return name
