"""Turns JSON into dataclasses, and says which field is wrong when it cannot."""

import dataclasses
import types
import typing
from typing import Any, Literal, TypeVar

T = TypeVar("T")
_WORDS = {int: "a whole number", float: "a number", str: "text", bool: "true or false", list: "a list"}


def decode(kind: type[T], value: object) -> T:
    """Keys that `kind` lacks are skipped. Raises ValueError."""
    return typing.cast(T, _decode(kind, value, ""))


def _decode(kind: Any, value: Any, where: str) -> Any:  # noqa: ANN401
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else _decode(arguments[0], value, where)
    if origin is Literal:
        if value not in arguments:
            raise ValueError(f"'{where}' is none of {', '.join(arguments)}")
        return value
    if kind is float and type(value) is int:
        return float(value)
    expected = dict if dataclasses.is_dataclass(kind) else origin or kind
    if type(value) is not expected or (kind is int and not -(2**63) <= value < 2**64):
        raise ValueError(f"'{where}' is not {_WORDS.get(expected, 'an object')}")
    if kind is int and value < 0 and where.endswith(("_bytes", "_ns")):
        raise ValueError(f"'{where}' is negative")
    if origin is list:
        return [_decode(arguments[0], item, f"{where}[{i}]") for i, item in enumerate(value)]
    return _decode_fields(kind, value, where) if dataclasses.is_dataclass(kind) else value


def _decode_fields(kind: Any, value: dict[str, object], where: str) -> object:  # noqa: ANN401
    values = {}
    for field in dataclasses.fields(kind):
        path = f"{where}.{field.name}".lstrip(".")
        if field.init and field.name in value:
            values[field.name] = _decode(field.type, value[field.name], path)
        elif field.default is field.default_factory is dataclasses.MISSING:
            raise ValueError(f"'{path}' is missing")
    return kind(**values)
