"""Regions of a Python program. They report to `memtraffic stat`, `record` and `measure()`."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from memtraffic.library import E_LIMIT, E_STATE, MAX_REGION_NAME, c_string, check, library

P = ParamSpec("P")
R = TypeVar("R")

# Elsewhere nothing can be measuring, and a marked program should still run.
_MEASURABLE = sys.platform in ("linux", "android")


def _encoded(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError('a region needs a name, as in @memtraffic.region("decode")')
    return c_string(name)


class region:
    """Marks a `with` block, or each call of a decorated function."""

    def __init__(self, name: str) -> None:
        self._name = _encoded(name)

    def __enter__(self) -> None:
        if _MEASURABLE:
            status = library().mtp_region_begin(self._name)
            # Recursion may pass the limit on depth. The program goes on, and the figures say what was lost.
            if status != E_LIMIT or len(self._name) > MAX_REGION_NAME:
                check(status)

    def __exit__(self, *exception: object) -> None:
        # The block has no open instance if it was too deep, or began before the measuring or before a fork.
        if _MEASURABLE and (status := library().mtp_region_end(self._name)) not in (E_STATE, E_LIMIT):
            check(status)

    def end(self) -> None:
        """Ends this thread's open instance, such as the last one that `mark` began."""
        if _MEASURABLE:
            check(library().mtp_region_end(self._name))

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        deferred = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
        if any(test(function) for test in deferred):
            raise TypeError(
                "a generator or coroutine does its work after the call returns, so the region would "
                "miss it: use 'with memtraffic.region(...)' around the work"
            )

        @functools.wraps(function)
        def marked(*args: P.args, **kwargs: P.kwargs) -> R:
            with self:
                return function(*args, **kwargs)

        return marked


def mark(name: str) -> None:
    """Ends one token or frame, if this thread has one open, and begins the next."""
    encoded = _encoded(name)
    if _MEASURABLE:
        check(library().mtp_mark(encoded))


def name_range(address: int, size: int, name: str) -> None:
    """Names `size` bytes of memory for `report --by tensor`, such as `array.ctypes.data` and `.nbytes`."""
    if address < 0 or size < 0:
        raise ValueError("an address and a size cannot be negative")
    encoded = c_string(name)
    if _MEASURABLE:
        check(library().mtp_name_range(int(address), int(size), encoded))
