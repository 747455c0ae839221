"""Runs each kernel from one source: interpreted while a process's jobs are small, compiled after that.

`@kernel` only marks a function, so importing a kernel does not import Numba. Python code gets something to call
from `sized(kernel, steps)` or `compiled(kernel)`; kernels call each other directly.

A kernel that Python calls takes numbers, arrays and tuples of these, and returns numbers or nothing. Its first call
fixes its types. It reads a named tuple's fields by name, or unpacks them all.
"""

import gc
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# A step is about a microsecond of interpreted work. Loading compiled code takes as long as 40,000 of them, but the
# first use of a kernel that the package does not bring takes seconds, so small jobs get some more.
INTERPRETED_STEPS = 100_000

LOOK_AHEAD = 24  # how many items early a loop should `prefetch`


@dataclass
class _Process:
    """What this process has planned, loaded and compiled."""

    planned_steps: float = 0
    unregistered: list[Callable[..., Any]] = field(default_factory=list)
    twins: dict[Callable[..., Any], Callable[..., Any]] = field(default_factory=dict)
    signatures: dict[Callable[..., Any], Any] = field(default_factory=dict)
    lock: threading.RLock = field(default_factory=threading.RLock)
    seconds_loading: float = 0.0
    loading_since: float | None = None
    on_compile: Callable[[], None] | None = None


process = _Process()


def kernel(function: Kernel) -> Kernel:
    """Mark a function as one that Numba may compile."""
    process.unregistered.append(function)
    return function


def inlined(function: Kernel) -> Kernel:
    """Mark a small kernel that is compiled into each of its callers."""
    vars(function)["is_inlined"] = True
    return kernel(function)


def prefetch(array: NDArray[Any], index: Any) -> None:
    """Tell the processor that a kernel will soon change this item. Interpreted, it does nothing."""


def clock() -> float:
    """Seconds on a clock that stands still while kernels are compiled or loaded."""
    return (process.loading_since or time.perf_counter()) - process.seconds_loading


def plan(steps: float) -> None:
    """Count work that is about to be done in many calls, so that all of them take the same way."""
    process.planned_steps += steps


def runs_compiled(steps: float) -> bool:
    """Count these steps, and tell whether kernels are now worth loading. For work that Python has a quick way to do."""
    process.planned_steps += steps
    return process.planned_steps > INTERPRETED_STEPS


def sized(function: Kernel, steps: float = 0) -> Kernel:
    """`function`, interpreted if the steps planned by this process so far are few, and otherwise compiled."""
    process.planned_steps += steps
    if process.planned_steps > INTERPRETED_STEPS:
        return compiled(function)
    return np.errstate(all="ignore")(function)


def compiled(function: Kernel) -> Kernel:
    """`function` as machine code, which is loaded or compiled on its first call."""
    twin = process.twins.get(function)
    if twin is not None:
        return cast(Kernel, twin)

    def first_call(*arguments: Any) -> Any:
        with process.lock:
            if function not in process.twins:
                process.loading_since = started = time.perf_counter()
                try:
                    process.twins[function] = _build_twin(function, arguments)
                finally:
                    process.seconds_loading += time.perf_counter() - started
                    process.loading_since = None
        return process.twins[function](*arguments)

    return cast(Kernel, first_call)


def _build_twin(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Callable[..., Any]:
    from hornbeam._kernels.native import cache, loader
    from hornbeam._kernels.native.fingerprint import symbol_of
    from hornbeam._kernels.native.signature import signature_of

    signature = process.signatures[function] = signature_of(function, arguments)
    symbol = symbol_of(function, signature, loader.checks_bounds())
    host = loader.host()
    cached = cache.read(host.file_name(symbol)) or cache.read(loader.PORTABLE.file_name(symbol))
    code = cached or _compile(symbol, function, host)
    return loader.load(symbol, code, function, signature)


def store_called(*, portable: bool) -> dict[str, bytes]:
    """Cache each kernel called so far for this processor, and perhaps in a form for any. Returns the code by name."""
    from hornbeam._kernels.native import cache, loader
    from hornbeam._kernels.native.fingerprint import symbol_of

    stored = {}
    with process.lock:
        for function, signature in process.signatures.items():
            symbol = symbol_of(function, signature, loader.checks_bounds())
            for target in (loader.host(), loader.PORTABLE)[: 1 + portable]:
                name = target.file_name(symbol)
                stored[name] = cache.read(name) or _compile(symbol, function, target)
    return stored


def _compile(symbol: str, function: Callable[..., Any], target: Any) -> bytes:
    announce, process.on_compile = process.on_compile, None
    if announce:
        announce()
    from hornbeam._kernels.native import cache, compiler, intrinsics

    intrinsics.register(prefetch)
    while process.unregistered:
        compiler.register(process.unregistered.pop())
    code = compiler.compile_object(symbol, function, process.signatures[function], target)
    cache.write(target.file_name(symbol), code)
    gc.collect(1)  # or the compiler's garbage is swept on some later query's time
    return code
