"""Ranges, marks and pauses for `clscope profile`. Without the profiler they have no effect.

with clscope.range("load"):
    ...

@clscope.range("step")
def step(): ...
"""

import contextlib
import ctypes
import os
from collections.abc import Iterator

__all__ = ["mark", "pause", "range", "resume"]


def _find_agent() -> "ctypes.CDLL | None":
    # The launcher puts its library on the search path. A preloaded one is part of the program.
    try:
        agent = ctypes.CDLL("libclscope_agent.so" if "CLSCOPE_RECORDING" in os.environ else None)
    except OSError:
        return None
    return agent if hasattr(agent, "clscope_agent_mark") else None


_agent = _find_agent()


def _call(function: str, *arguments: "str | int") -> None:
    if _agent is not None:
        values = [a.encode(errors="backslashreplace") if isinstance(a, str) else a for a in arguments]
        getattr(_agent, f"clscope_agent_{function}")(*values)


@contextlib.contextmanager
def range(name: str) -> Iterator[None]:
    """Time a block, or each call of a function, as a range of the calling thread. Ranges nest."""
    _call("range_begin", str(name))
    try:
        yield
    finally:
        _call("range_end")


def mark(name: str) -> None:
    """Mark this moment on the timeline."""
    _call("mark", str(name))


def pause() -> None:
    """Stop recording for now."""
    _call("set_paused", 1)


def resume() -> None:
    """Go on recording, after `pause()` or `clscope profile --paused`."""
    _call("set_paused", 0)
