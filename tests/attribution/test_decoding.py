"""Data addresses from real assemblers' output. A > marks the sampled instruction."""

import platform
import subprocess

import pytest
import support
from memtraffic.attribution.addresses import Neighbourhood
from memtraffic.attribution.instructions import ARCHITECTURES

NAMES = {
    "x86-64": "rax rbx rcx rdx rsi rdi rbp rsp rip r8 r9 r10 r11 r12 r13 r14 r15".split(),  # noqa: SIM905
    "arm64": [*(f"x{n}" for n in range(31)), "sp", "pc"],
}
IP = 0x400000


def assemble(architecture, text, folder):
    """The code before the mark, and from it on."""
    machine = {"x86-64": "x86_64", "arm64": "aarch64"}[architecture]
    prefix = "" if platform.machine() == machine else f"{machine}-linux-gnu-"
    lead = ".intel_syntax noprefix" if machine == "x86_64" else ".arch armv8.2-a+sve"
    source = f"{lead}\nstart: {text.replace('>', 'mark: ')}\n.short mark - start\n"
    subprocess.run([support.tool(f"{prefix}as"), "-o", folder / "a.o"], input=source, text=True, check=True)
    subprocess.run(
        [support.tool(f"{prefix}objcopy"), "-Obinary", "-j.text", folder / "a.o", folder / "a"], check=True
    )
    code = (folder / "a").read_bytes()
    mark = int.from_bytes(code[-2:], "little")
    return code[:mark], code[mark:-2]


def guess(architecture, text, values, folder, exact=False, of_traffic=False):
    registers = [values.get(name, 0xDEAD0000) % 2**64 for name in NAMES[architecture]]
    near = Neighbourhood(ARCHITECTURES[architecture], *assemble(architecture, text, folder), IP)
    found = near.guess(registers, exact, of_traffic)
    return found and found[:3]


X86 = [
    ("add rax, [rdi+rcx*8+16]; >mov rbx, [rsi]", {"rdi": 1000, "rcx": 3}, ("before", 1040, None)),
    ("xor eax, eax; >vmovups ymm0, [r9-32]", {"r9": 1000}, ("at", 968, None)),
    ("mov rax, [rdi]; add rdi, 8; inc rdi; >nop", {"rdi": 1009}, ("nearby", 1000, None)),
    ("mov rax, [rax+8]; >mov rbx, [rsi]", {}, ("before", None, None)),
    ("mov eax, [rax]; >nop", {}, ("before", None, None)),
    ("mov rax, [rip+64]; >nop", {}, ("before", IP + 64, None)),
    ("mov rax, fs:[40]; >nop", {}, ("before", None, None)),
    ("lea rax, [rdi+8]; nop dword ptr [rax]; >ret; mov rax, [rdi]", {}, None),
    ("mov rax, [rdi]; call start; >ret", {}, None),
    ("mov rax, [rdi+rax*8+16]; >nop", {"rdi": 1000}, ("before", 1016, None)),
    ("mov rax, [rdi+rax]; >nop", {"rdi": 1000}, ("before", None, None)),
    ("jmp start; .fill 8, 1, 0; >mov rdx, [rbx]", {"rbx": 1000}, ("at", 1000, None)),
    ("mov rax, [rdi]; .fill 9, 1, 0x90; >ret", {}, None),
    ("1: mov rax, [rdi]; .fill 9, 1, 0x90; >.fill 9, 1, 0x90; jmp 1b", {"rdi": 1000}, ("nearby", 1000, None)),
    ("mov [rsp], rax; nop; >nop; mov rax, [rdi]", {"rdi": 1000}, ("nearby", 1000, None)),
    ("mov rax, [rbx]; >rep movsb", {"rsi": 1000}, ("at", 1000, None)),
    (".byte 0x48, 0xb8; .fill 20, 1, 0x90; mov rax, [rdi]; >nop", {"rdi": 1000}, ("before", 1000, None)),
    (
        "mov rdx, [rbx]; 1: >add rax, 1; add rsi, [rdi]; add rdi, 8; jmp 1b",
        {"rdi": 1008},
        ("nearby", 1000, None),
    ),
    ("1: addsd xmm0, [rax]; >add rax, 4096; cmp rax, rdx; jne 1b", {"rax": 1000}, ("before", 1000, 4096)),
    (
        "1: addsd xmm0, [rax+rcx*8]; >sub rcx, r8; jne 1b",
        {"rax": 8, "rcx": 2, "r8": 500},
        ("before", 24, 4000),
    ),
    (
        "1: vpor ymm0, ymm0, [rax]; >vpor ymm0, ymm0, [rax+128]; add rax, 256; jne 1b",
        {"rax": 8},
        ("before", 8, None),
    ),
]
ARM64 = [
    ("ldr x0, [x1, 16]; >ldr x2, [x3]", {"x1": 1000}, ("before", 1016, None)),
    ("ldr x0, [x1], 8; >nop", {"x1": 1008}, ("before", 1000, None)),
    ("ldr x0, [x1, 8]!; >nop", {"x1": 1008}, ("before", 1008, None)),
    ("ldp q0, q1, [x1], -32; >nop", {"x1": 968}, ("before", 1000, None)),
    ("ld1 {v0.4s, v1.4s}, [x1], x2; >nop", {"x1": 1100, "x2": 100}, ("before", 1000, None)),
    ("ldr d0, [x1, x2, lsl 3]; >nop", {"x1": 1000, "x2": 5}, ("before", 1040, None)),
    ("ldr w0, [x1, w2, sxtw 2]; >nop", {"x1": 1000, "x2": 0x7FFFFFFFF}, ("before", 996, None)),
    ("ldrb w0, [x1, w2, uxtw]; >nop", {"x1": 1000, "x2": 0x700000002}, ("before", 1002, None)),
    ("str x1, [x1]; >nop", {"x1": 0xB400007000001000}, ("before", 0x7000001000, None)),
    ("ldp x0, x1, [x1]; >nop", {}, ("before", None, None)),
    ("ldr x2, [x1, x2, lsl 3]; >nop", {"x1": 1000}, ("before", 1000, None)),
    ("ldr x0, [x29]; cmp x29, x2; >nop", {"x29": 1000}, ("nearby", 1000, None)),
    ("ldadd x0, x2, [x1]; >nop", {"x1": 1000}, ("before", 1000, None)),
    ("ld1w z0.s, p0/z, [x1, x2, lsl 2]; >nop", {"x1": 1000, "x2": 5}, ("before", 1020, None)),
    ("dc zva, x3; >nop", {"x3": 1024}, ("before", 1024, None)),
    ("ldr x0, [x1]; bl start; >ret", {}, None),
    (
        "ldr x5, [x6]; 1: >add x0, x0, x2; ldr x2, [x1], 8; cmp x1, x3; b.ne 1b",
        {"x1": 1008},
        ("nearby", 1000, None),
    ),
    ("1: ldr s0, [x1]; >add x1, x1, 1, lsl 12; cmp x1, x3; b.ne 1b", {"x1": 1000}, ("before", 1000, 4096)),
]


@pytest.mark.parametrize(
    ("architecture", "text", "values", "expected"),
    [("x86-64", *case) for case in X86] + [("arm64", *case) for case in ARM64],
)
def test_address(architecture, text, values, expected, tmp_path):
    assert guess(architecture, text, values, tmp_path) == expected


def test_an_exact_sample_names_its_own_instruction(tmp_path):
    found = guess("x86-64", "mov rax, [rdi]; >mov rbx, [rsi]", {"rsi": 1000}, tmp_path, exact=True)
    assert found == ("exact", 1000, None)


def test_traffic_is_not_blamed_on_a_spilled_register(tmp_path):
    text, values = "ldr x0, [x1]; ldr x2, [sp, 8]; >nop", {"x1": 1000, "sp": 5000}
    assert guess("arm64", text, values, tmp_path)[1] == 5008
    assert guess("arm64", text, values, tmp_path, of_traffic=True)[1] == 1000
