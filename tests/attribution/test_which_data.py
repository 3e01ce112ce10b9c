"""Regions, streams, tensors and their comparison, on made-up recordings whose answer is known exactly."""

import csv
import json
import random
import re
import struct

import gguf
import pytest
import real_programs
from attribution.profiles import codes, export, report
from attribution.story import BUSES, CLOCK, CODE, Story
from memtraffic.attribution import gguf_header
from memtraffic.attribution.demangling import shortened
from memtraffic.attribution.tensor_groups import group_of
from memtraffic.errors import UsageError

MB = 1 << 20
TABLE, WEIGHTS = 100 * MB, 200 * MB
LOAD_FROM_X2, NOTHING, BACK_BY_TWO, BACK_BY_ONE = "400040f9", "1f2003d5", "feffff17", "ffffff17"


def by(key, table):
    return {one[key]: one["samples"] for one in table["rows"]}


def tokens(path, read_bytes=(3000, 9000)):
    """Loading, two tokens, and work between them."""
    story = Story(path, BUSES, read_bytes=10**9)
    story.object(1, 1, "weights", WEIGHTS, 64 * MB)
    story.object(150, 2, "cache", TABLE, 4 * MB)
    story.object(250, 3, "text", 5000)
    story.region("token", 100, 200, read_bytes[0])
    story.region("token", 300, 400, read_bytes[1])
    for t, address, count in ((50, WEIGHTS, 64), (100, WEIGHTS, 3), (260, 5000, 32), (350, WEIGHTS, 6)):
        story.touch(t, address, count)
    story.touch(400, TABLE, 3)
    return story


def test_a_region_shares_its_own_bytes_among_its_own_samples(path):
    story = tokens(path)
    assert story.weights("--region", "token") == {"weights": 9000, "cache": 3000}
    assert story.weights("--region", "token", "--instance", 1) == {"weights": 3000}
    assert story.weights("--region", "token", "--from", "250ns") == {"weights": 6000, "cache": 3000}
    table = report(path, "function", "--region", "token")
    assert table["region"] == {"name": "token", "instances": 2, "instance": None}
    assert table["rows"][0]["weight_per_instance"] == 6000
    assert [one["site"] for one in report(path, "allocation", "--region", "token")["rows"]] == ["cache"]
    assert "in 2 instances of token" in export(path, "text", "--region", "token").read_text()
    assert export(path, "folded", "--region", "token").read_text() == "read_bytes;work 12000\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--region tokens", "it has token"),
        ("--region token --instance 3", "has 2 instances"),
        ("--region token --instance 1 --from 250ns", "does not lie between"),
        ("--region token --to 150ns", "no instance"),
        ("--instance 1", "needs --region"),
        ("--group kind", "goes with --by tensor"),
    ],
)
def test_a_part_that_is_not_there_is_refused(path, arguments, cause):
    with pytest.raises(UsageError, match=cause):
        report(tokens(path).save(), "site", *arguments.split())


@pytest.mark.parametrize(("times", "advised"), [(7, False), (9, True)])
def test_advice_counts_the_reads_of_each_token(path, times, advised):
    story = Story(path, BUSES, read_bytes=times * 10 * 64 * MB)
    story.object(1, 1, "weights", WEIGHTS, 64 * MB)
    for token in range(10):
        story.region("token", 100 + 10 * token, 109 + 10 * token, times * 64 * MB)
        story.touch(105 + 10 * token, WEIGHTS, 5)
    for arguments in ([], ["--region", "token"]):
        advice = report(story.save(), "site", *arguments)["advice"]
        assert ["9 times its 67.1 MB in each token" in one["text"] for one in advice] == [True] * advised


def loop_story(path, code, registers_of_turn):
    story = Story(path)
    story.add("code", 1, address=CODE, size=len(code) // 2, name="work", bytes=code, positions=[])
    story.object(1, 1, "table", TABLE, 256 << 10)
    story.object(1, 2, "weights", WEIGHTS, 64 * MB)
    story.object(1, 3, "more", 2 * WEIGHTS, 64 * MB)
    for turn in range(200):
        offset, x1, x2 = registers_of_turn(turn)
        story.add("stack", 5, cpu=0, ips=[CODE + offset], regs=[0, x1, x2] + [0] * 30)
    return by("site", report(story.save(), "site"))


def in_table(turn):
    return TABLE + turn * 40503 % (256 << 10)


def streamed(turn, start=WEIGHTS):
    return start + turn * 300_000


BOTH = "200040f9" + LOAD_FROM_X2 + BACK_BY_TWO
FAR_APART = "200040f9" + NOTHING * 100 + LOAD_FROM_X2 + NOTHING


def test_a_table_gives_its_samples_to_what_its_loop_streams(path):
    assert loop_story(path, BOTH, lambda n: (4, in_table(n), streamed(n))) == {"weights": 200}


def test_a_loop_that_is_too_long_to_see_is_known_by_its_moving_registers(path):
    found = loop_story(path, FAR_APART, lambda n: (4 if n % 10 else 408, in_table(n), streamed(n)))
    assert found == {"weights": 200}


def test_a_register_that_stands_still_streams_nothing(path):
    def registers(n):
        return (4, in_table(n), WEIGHTS) if n % 2 else (408, 0, streamed(n))

    assert loop_story(path, FAR_APART, registers) == {"table": 100, "weights": 100}


def test_a_loop_over_the_table_alone_keeps_its_samples(path):
    code = "200040f9" + BACK_BY_ONE + LOAD_FROM_X2 + BACK_BY_ONE
    found = loop_story(path, code, lambda n: (4 if n % 2 else 12, in_table(n), streamed(n)))
    assert found == {"table": 100, "weights": 100}


def test_two_streams_keep_their_own_samples(path):
    found = loop_story(path, BOTH, lambda n: (4 if n % 10 else 8, streamed(n), streamed(n, 2 * WEIGHTS)))
    assert found == {"weights": 180, "more": 20}


def test_the_line_is_that_of_the_load_wherever_the_interrupt_lands(path):
    story, code = Story(path), "200040f9" + NOTHING * 2 + "fdffff17"
    story.add("code", 1, address=CODE, size=16, name="work", bytes=code, positions=[0, 47, 4, 46])
    for line in (46, 47):
        story.add("name", 0, id=line, name="work", file="work.c", line=line)
    story.object(1, 1, "weights", WEIGHTS)
    for offset in (0, 4, 8, 12):
        story.add("stack", 5, cpu=0, ips=[CODE + offset], regs=[0, WEIGHTS] + [0] * 31)
    assert by("line", report(story.save(), "access")) == {47: 4}


def write_safetensors(path):
    names = {"model.layers.0.up.weight": [0, 8192], "model.layers.1.up.weight": [8192, 12288]}
    header = {
        name: {"dtype": "U8", "shape": [b - a], "data_offsets": [a, b]} for name, (a, b) in names.items()
    }
    text = json.dumps({"__metadata__": {"format": "pt"}, **header}).encode().ljust(4088)
    path.write_bytes(struct.pack("<Q", len(text)) + text + bytes(12288))
    return path


def mapped(path, model, offset=0):
    """On a phone, so that the file is found only where it is offered."""
    story, size = Story(path, BUSES, read_bytes=10**6, runtime="native"), model.stat().st_size
    place = {"path": f"/data/local/tmp/{model.name}", "offset": offset, "file_size": size}
    story.add("map", 1, address=WEIGHTS + offset, size=size - offset, executable=False, **place)
    return story


@pytest.mark.parametrize("name", ["model.safetensors", "53aa51172d142c89"])
def test_a_mapped_safetensors_file_has_its_tensors_by_layer_and_kind(path, name):
    model = write_safetensors(path.with_name(name))
    story = mapped(path, model, offset=4096)
    story.region("token", 2, 9, 3 * 8192)
    story.touch(5, WEIGHTS + 4096 + 8191, 2)
    story.touch(5, WEIGHTS + 4096 + 8192, 1)
    found = ("--symfs", model, "--region", "token")
    rows = report(story.save(), "tensor", *found)["rows"]
    assert [(one["tensor"], one["size_bytes"], one["bytes_over_size"]) for one in rows] == [
        ("model.layers.0.up.weight", 8192, 2),
        ("model.layers.1.up.weight", 4096, 2),
    ]
    layers = report(path, "tensor", *found, "--group", "layer")
    assert by("tensor", layers) == {"model.layers.0.*": 2, "model.layers.1.*": 1}
    (kind,) = csv.DictReader(export(path, "csv", *found, "--group", "Kinds").read_text().splitlines())
    assert (kind["tensor"], kind["size_bytes"]) == ("model.layers.*.up.weight", "12288")


def test_a_mapped_gguf_file_has_its_tensors(path):
    model = path.with_name("model.gguf")
    sizes = real_programs.write_model(model, layers=1, width=64, hidden=64, vocabulary=300)
    theirs = [(one.data_offset, (one.name, one.n_bytes)) for one in gguf.GGUFReader(model).tensors]
    assert list(gguf_header.tensors(model.read_bytes())) == theirs
    story, last = mapped(path, model), list(sizes)[-1]
    end = WEIGHTS + model.stat().st_size
    for address, count in ((end - sizes[last], 4), (end - sizes[last] - 1, 2), (WEIGHTS, 1)):
        story.touch(5, address, count)
    found = by("tensor", report(story.save(), "tensor", "--symfs", model))
    assert found == {"blk.0.ffn_down.weight": 4, "blk.0.ffn_up.weight": 2, None: 1}


ENDLESS_GGUF = struct.pack("<4sIQQQ1sIIQ", b"GGUF", 3, 0, 1, 1, b"k", 9, 0, 2**60)  # an array of bytes


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "is not here"),
        (lambda good: good + b"more", "not the file that was mapped"),
        (lambda good: good.replace(b"[0, 8192]", b"[0, -819]"), "cannot read"),
        (lambda good: bytes(len(good)), "cannot read"),
        (lambda good: (struct.pack("<Q", 16000) + b'{"a":{"b":').ljust(len(good), b"["), "cannot read"),
        (lambda good: good.replace(b"[8192, 12288]", b"[8192, 92288]"), "past the end"),
        (lambda good: ENDLESS_GGUF.ljust(len(good), b"\0"), "header is damaged"),
        (lambda good: b"GGUF\3\0\0\0" + b"\xff" * (len(good) - 8), "cannot read"),
    ],
)
def test_no_tensor_is_named_from_another_file_or_a_damaged_one(path, content, cause):
    model = write_safetensors(path.with_name("model.safetensors"))
    story = mapped(path, model)
    story.touch(5, WEIGHTS + 5000)
    if content:
        model.write_bytes(content(model.read_bytes()))
    table = report(story.save(), "tensor", *(["--symfs", model] if content else []))
    assert by("tensor", table) == {None: 1}
    assert [cause in one["text"] for one in table["notes"] if one["code"] == "model_file_unread"] == [True]


def test_a_named_range_lasts_until_it_is_renamed_or_its_block_is_freed(path):
    story = Story(path, runtime="native")
    story.add("alloc", 1, address=WEIGHTS, size=MB, weight=MB, ips=[])
    story.add("range", 10, address=WEIGHTS, size=100, name="<b>keys")
    story.add("range", 20, address=WEIGHTS, size=100, name="")
    story.add("range", 30, address=WEIGHTS, size=100, name="values")
    story.add("free", 40, address=WEIGHTS)
    story.add("alloc", 41, address=WEIGHTS, size=MB, weight=MB, ips=[])
    for t, count in ((5, 1), (15, 2), (25, 4), (35, 8), (45, 16)):
        story.touch(t, WEIGHTS + 99, count)
    assert by("tensor", report(story.save(), "tensor")) == {None: 21, "values": 8, "<b>keys": 2}
    page = export(path, "html").read_text()
    assert "&lt;b&gt;keys" in page and "<b>keys" not in page
    assert "no_tensors" in codes(report(tokens(path).save(), "tensor")["notes"])


@pytest.mark.parametrize(
    ("name", "layer", "kind"),
    [
        ("blk.12.ffn_up.weight", "blk.12.*", "blk.*.ffn_up.weight"),
        ("model.layers.3.experts.7.w1.weight", "model.layers.3.*", "model.layers.*.experts.7.w1.weight"),
        ("cache_k_l10", "cache_*_l10", "cache_k_l*"),
        ("output.weight", "output.weight", "output.weight"),
    ],
)
def test_groups(name, layer, kind):
    assert [group_of(name, grouping) for grouping in ("layer", "kind", None)] == [layer, kind, name]


@pytest.mark.parametrize(
    ("name", "short"),
    [
        (
            "llama_kv_cache::update(llama_context*, std::function<void (int)> const&) const",
            "llama_kv_cache::update",
        ),
        ("unsigned long (anonymous namespace)::gemm<4, 3>(long, long)", "gemm<4, 3>"),
        ("run(int)::{lambda(int)#2}::operator()(int) const", "run::{lambda#2}::operator()"),
        ("bool operator< <char>(A const&, A const&)", "operator< <char>"),
        ("operator new(unsigned long)", "operator new"),
        ("name[abi:cxx11](int) [clone .cold]", "name"),
        (
            "std::vector<std::pair<long, long>, std::allocator<std::pair<long, long> > >::at(int)",
            "std::vector<...>::at",
        ),
        *((same, same) for same in ("main", "(below main)", "Rough.<init>", "[app (2)+0x10]", "broken(<")),
    ],
)
def test_short_names(name, short):
    assert shortened(name) == short


def model_story(path, tensors, events=CLOCK):
    """Each tensor is given as its size, the bytes of it that are in use, and its samples."""
    story, address = Story(path, events, runtime="native"), WEIGHTS
    chance = random.Random(1)
    for name, (size, in_use, count) in tensors.items():
        story.add("alloc", 1, address=address, size=size, weight=size, ips=[])
        story.add("range", 2, address=address, size=size, name=name)
        for _ in range(count):
            story.touch(5, address + chance.randrange(in_use))
        address += size
    return story.save()


DENSE = {"blk.0.up.weight": (12 * MB, 12 * MB, 300), "blk.0.down.weight": (6 * MB, 6 * MB, 150)}


@pytest.mark.parametrize(
    ("others", "shares"),
    [
        ({"cache_k_l0": (2 * MB, 2 * MB, 900)}, [0.6, 0.3, 0.1]),
        ({"cache_k_l0": (64 * MB, MB // 4, 900)}, [0.657, 0.329, 0.014]),  # mostly unused
        ({"cache_k_l0": (42 * MB, 42 * MB, 1500)}, [0.2, 0.1, 0.7]),  # a long context does come first
        ({"cache_k_l0": (42 * MB, 42 * MB, 50)}, [0.6, 0.3, 0.1]),  # never more than its time allows
        (
            {"cache_k_l0": (2 * MB, 2 * MB, 900), "blk.0.experts": (160 * MB, 160 * MB, 500)},
            [0.3, 0.15, 0.05, 0.5],
        ),
    ],
)
def test_time_spent_computing_on_the_kv_cache_does_not_pass_for_reads(path, others, shares):
    rows = report(model_story(path, DENSE | others), "tensor")["rows"]
    expected = dict(zip(DENSE | others, shares, strict=True))
    assert {one["tensor"]: one["share_of_reads"] for one in rows} == pytest.approx(expected, abs=0.015)
    assert [one["tensor"] for one in rows] == sorted(expected, key=expected.get, reverse=True)


def test_reads_lead_the_text_and_the_page_with_the_time_beside_them(path):
    model_story(path, DENSE | {"cache_k_l0": (MB // 4, MB // 4, 550)})
    text = export(path, "text", "--by", "tensor").read_text()
    assert re.search(r"of reads +of time.*\n +~65.8% +30.0% .* blk.0.up.weight", text)
    assert "450 samples of those, a share can be off by 4.7 points" in " ".join(text.split())
    card = export(path, "html").read_text().partition("Heaviest data")[2].partition("Heaviest code")[0]
    parts = ("of reads", "up.weight", "≈\xa065.8%", "down.weight", "cache_k_l*", "worked out from the time")
    assert sorted(parts, key=card.index) == list(parts)
    assert "kv_cache_time" in codes(report(path, "site")["notes"])


def test_samples_of_traffic_are_taken_as_they_are(path):
    rows = report(model_story(path, DENSE | {"cache_k_l0": (MB, MB, 550)}, BUSES), "tensor")["rows"]
    assert (rows[0]["tensor"], rows[0]["share"], rows[0]["share_of_reads"]) == ("cache_k_l0", 0.55, None)


def test_a_load_that_overwrote_its_address_finds_the_tensor_through_a_register(path):
    story = Story(path, runtime="native")
    story.add("code", 1, address=CODE, size=64, name="work", bytes="210040f9" * 16, positions=[])
    story.add("alloc", 1, address=WEIGHTS, size=MB, weight=MB, ips=[])
    story.add("range", 2, address=WEIGHTS, size=100, name="cache_k_l0")
    story.add("stack", 5, cpu=0, ips=[CODE + 8], regs=[0, 0, WEIGHTS] + [0] * 30)
    assert by("tensor", report(story.save(), "tensor")) == {"cache_k_l0": 1}


def test_the_cost_of_a_breakpoint_is_not_blamed_on_the_program(path):
    story = Story(path)
    story.add("breakpoint", 1, address=CODE + 4, detour=TABLE, size=64)
    for ip, kernel in ((CODE + 4, True), (TABLE, True), (TABLE + 8, False), (CODE + 4, False), (CODE, True)):
        story.add("stack", 5, cpu=0, ips=[ip], kernel=kernel)
    found = by("function", report(story.save(), "function"))
    assert found == {"[memtraffic's breakpoints]": 3, "work": 1, "[kernel] for work": 1}
