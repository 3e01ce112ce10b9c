"""The rules that a library must keep to load on every Android from 7 on. Breaking most of them gives no error
at the link, and some none at the load."""

import re

import capstone
import pytest
import support
from elftools.elf.elffile import ELFFile

MACHINES = {"arm64": "EM_AARCH64", "armv7": "EM_ARM"}
EXPORTS = {"markers": "mtp_mark", "malloc": "malloc", "jvmti": "Agent_OnAttach"}

pytestmark = pytest.mark.slow  # `make check` makes no cross build


@pytest.fixture(params=[(abi, name) for abi in MACHINES for name in EXPORTS], ids="-".join)
def library(request):
    abi, name = request.param
    path = support.BUILD / abi / f"libmemtraffic-{name}.so"
    if not path.exists():
        support.missing(f"{path} (make {abi})")
    with path.open("rb") as file:
        elf = ELFFile(file)
        assert elf["e_machine"] == MACHINES[abi]
        assert EXPORTS[name] in symbols(elf, defined=True)
        yield elf


def symbols(elf, *, defined):
    table = elf.get_section_by_name(".dynsym").iter_symbols()
    return {each.name for each in table if each.name and (each["st_shndx"] != "SHN_UNDEF") == defined}


def tags(elf):
    return list(next(elf.iter_segments("PT_DYNAMIC")).iter_tags())


@pytest.mark.parametrize("abi", MACHINES)
def test_every_library_is_judged_here(abi):
    built = {path.stem.removeprefix("libmemtraffic-") for path in (support.BUILD / abi).glob("*.so")}
    assert built <= EXPORTS.keys()


def test_it_has_nothing_that_an_old_linker_misreads(library):
    assert not list(library.iter_segments("PT_TLS"))
    assert not {tag.entry.d_tag for tag in tags(library)} & {
        "DT_RELR",
        "DT_TEXTREL",
        "DT_RUNPATH",
        "DT_RPATH",
    }
    assert not list(library.iter_sections("SHT_RELR"))


def test_it_has_a_soname_and_starts_after_libc(library):
    assert [tag.soname for tag in tags(library) if hasattr(tag, "soname")] == [
        library.stream.name.split("/")[-1]
    ]
    needed = {tag.needed for tag in tags(library) if hasattr(tag, "needed")}
    assert "libc.so" in needed and needed <= {"libc.so", "libdl.so", "libm.so"}


def test_its_segments_suit_pages_of_16_kib_and_none_is_both_written_and_run(library):
    for segment in library.iter_segments("PT_LOAD"):
        assert segment["p_align"] >= 16384 and segment["p_flags"] & 3 != 3
    assert [segment["p_flags"] & 1 for segment in library.iter_segments("PT_GNU_STACK")] == [0]


def test_it_imports_only_what_android_7_has(library):
    table = (support.ROOT / "src/bionic/symbols.def").read_text()
    known = set(re.findall(r"^\w+\(LIB\w+, [^,]+, (\w+)", table, re.MULTILINE))
    assert set() < symbols(library, defined=False) <= known


def test_it_keeps_to_androids_calling_convention(library):
    if library["e_machine"] == "EM_ARM":
        assert not library["e_flags"] & 0x400  # EF_ARM_ABI_FLOAT_HARD: Android passes floats as integers
        return
    decoder = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
    decoder.skipdata = True
    operands = [each[3] for each in decoder.disasm_lite(library.get_section_by_name(".text").data(), 0)]
    assert any("x17" in each or "x19" in each for each in operands)
    assert not [each for each in operands if re.search(r"\b[xw]18\b", each)]  # the shadow call stack's
