"""A profile in pprof's format. The field numbers are those of profile.proto in google/pprof."""

import gzip
from collections.abc import Iterator

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from memtraffic.attribution import stacks, views, writers
from memtraffic.attribution.profile import Frame, Profile
from memtraffic.recording import Recording, Span

# A field is "name number type", with a * if it repeats.
_MESSAGES = {
    "ValueType": "type 1 int64, unit 2 int64",
    "Label": "key 1 int64, str 2 int64",
    "Sample": "location_id 1 uint64*, value 2 int64*, label 3 Label*",
    "Mapping": "id 1 uint64, filename 5 int64, has_functions 7 bool, "
    "has_filenames 8 bool, has_line_numbers 9 bool",
    "Line": "function_id 1 uint64, line 2 int64",
    "Location": "id 1 uint64, mapping_id 2 uint64, line 4 Line*",
    "Function": "id 1 uint64, name 2 int64, filename 4 int64",
    "Profile": "sample_type 1 ValueType*, sample 2 Sample*, mapping 3 Mapping*, location 4 Location*, "
    "function 5 Function*, string_table 6 string*, time_nanos 9 int64, duration_nanos 10 int64, "
    "comment 13 int64*, default_sample_type 14 int64",
}
_LARGEST = 2**63 - 1


def _profile_class() -> type:
    file = descriptor_pb2.FileDescriptorProto(name="profile.proto", syntax="proto3")
    kinds = descriptor_pb2.FieldDescriptorProto
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, number, kind in map(str.split, fields.split(",")):
            label = kinds.LABEL_REPEATED if kind.endswith("*") else kinds.LABEL_OPTIONAL
            field, kind = message.field.add(name=name, number=int(number), label=label), kind.rstrip("*")
            if kind in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, kind
            else:
                field.type = kinds.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    made: type = message_factory.GetMessageClass(pool.FindMessageTypeByName("Profile"))
    return made


class _Writer:
    def __init__(self) -> None:
        self.message = _profile_class()()
        self._strings = {"": 0}
        self._functions: dict[tuple[str, str], int] = {}
        self._locations: dict[tuple[int, int], int] = {}

    def string(self, text: str) -> int:
        return self._strings.setdefault(text, len(self._strings))

    def location(self, frame: Frame) -> int:
        if (frame.function, frame.file) not in self._functions:
            number = self._functions[frame.function, frame.file] = len(self._functions) + 1
            self.message.function.add(
                id=number, name=self.string(frame.function), filename=self.string(frame.file)
            )
        key = function, line = self._functions[frame.function, frame.file], frame.line if frame.file else 0
        if key not in self._locations:
            self._locations[key] = len(self._locations) + 1
            location = self.message.location.add(id=self._locations[key], mapping_id=1)
            location.line.add(function_id=function, line=min(line, _LARGEST))
        return self._locations[key]

    def finish(self) -> bytes:
        self.message.string_table.extend(self._strings)
        return gzip.compress(self.message.SerializeToString(), mtime=0)


def _values(profile: Profile, path: stacks.Path) -> Iterator[tuple[str, str, int]]:
    """Those beside the weight, each with its type and unit."""
    if path.access is None:
        assert path.site
        yield "allocations", "count", round(profile.allocations[path.site].count)
    elif profile.is_modelled:
        yield "read_bytes", "bytes", path.weight - profile.written[path.access]
        yield "write_bytes", "bytes", profile.written[path.access]
    else:
        yield "samples", "count", profile.samples[path.access]


def pprof(table: views.Table, recording: Recording, span: Span | None) -> bytes:
    profile, writer = table.profile, _Writer()
    message, string = writer.message, writer.string
    message.default_sample_type = string(table.measure.name)
    message.sample_type.add(type=string(table.measure.name), unit=string(table.measure.unit))
    # One mapping that says it has names already keeps pprof from looking for the programs.
    program = string(next(iter(recording.header.command), ""))
    message.mapping.add(id=1, filename=program, has_functions=True, has_filenames=True, has_line_numbers=True)
    for number, path in enumerate(stacks.paths(profile, table.view, table.grouping)):
        values = list(_values(profile, path))
        for name, unit, _ in values if number == 0 else ():
            message.sample_type.add(type=string(name), unit=string(unit))
        numbers = [min(value, _LARGEST) for value in (path.weight, *(value for _, _, value in values))]
        sample = message.sample.add(location_id=map(writer.location, path.frames), value=numbers)
        if path.site:
            sample.label.add(key=string("kind"), str=string(path.site.kind))
    start, end = span or (recording.start_ns, recording.end_ns)
    message.duration_nanos = end - start
    if recording.header.realtime:
        message.time_nanos = recording.header.realtime + start - recording.start_ns
    message.comment.extend(
        map(string, [*writers.summary(table), *(note.text for note in writers.notes(table))])
    )
    return writer.finish()
