"""Which sources src/sources/registry.c lists; cmake/Product.cmake does the same for CMake."""

OPTIONAL_SOURCES = ["cpu", "mali", "adreno", "qprof"]
_FIXED_SOURCES = ["dram", "rknpu", "bwmon", "model"]

def source_defines():
    """Returns an MTP_WITH_* define for each source that is not switched off."""
    defines = ["MTP_WITH_" + source.upper() for source in _FIXED_SOURCES]
    for source in OPTIONAL_SOURCES:
        defines += select({
            "//bazel:without_" + source: [],
            "//conditions:default": ["MTP_WITH_" + source.upper()],
        })
    return defines
