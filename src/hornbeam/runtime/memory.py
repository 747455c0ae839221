"""How much memory a query may use, and how much of that is spoken for."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from hornbeam.errors import InputError, NoAnswerError
from hornbeam.runtime.machine import available_bytes

_ALWAYS_AVAILABLE = 32 << 20  # asking the system makes a tiny query 1.6x as slow
_SIZE = re.compile(r"\s*(\d{1,20}\.?\d*|\.\d+)\s*(?:([kmgt])i?)?b?\s*", re.IGNORECASE)


def parse_size(size: str) -> int:
    """Bytes in a size such as "500M", "1.5 GB" or "2GiB". Every prefix is a power of 1024."""
    found = _SIZE.fullmatch(size)
    if not found:
        raise InputError(f"a memory size is written like 500M or 2G, not {size!r}")
    return int(float(found[1]) * 1024 ** " kmgt".index((found[2] or " ").lower()))


def format_size(size: float) -> str:
    power = sum(size >= 1024**power for power in range(1, 5))
    return f"{size / 1024**power:,.{1 if power else 0}f} {['bytes', 'KiB', 'MiB', 'GiB', 'TiB'][power]}"


class Memory:
    """A cap on a query's own arrays: the one given, or else half of what is available."""

    def __init__(self, cap: int | str | None = None) -> None:
        self._given = parse_size(cap) if isinstance(cap, str) else cap and int(cap)
        self._reserved = 0
        self._lock = threading.Lock()

    @cached_property
    def cap(self) -> int:
        return available_bytes() // 2 if self._given is None else self._given

    @property
    def left(self) -> int:
        return max(self.cap - self._reserved, 0)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Free all that is reserved inside. Not for engines, which would free each other's."""
        before = self._reserved
        try:
            yield
        finally:
            self._reserved = before

    @contextmanager
    def lending(self, share: float) -> Iterator["Memory"]:
        """A ledger of its own for one engine's passing task, out of what is left."""
        lent = Memory(int(share * self.left))
        taken = self.reserve(lent.cap)
        try:
            yield lent if taken else Memory(0)
        finally:
            self.release(lent.cap * taken)

    def reserve(self, size: int, leaving: int = 0) -> bool:
        """Take `size` bytes, if that leaves so many for others."""
        with self._lock:
            if fits := self.holds(size + leaving):
                self._reserved += size
            return fits

    def holds(self, size: int) -> bool:
        """Whether so much could be reserved now."""
        total = self._reserved + size
        return (self._given is None and total <= _ALWAYS_AVAILABLE) or total <= self.cap

    def threads_within(self, share: float, each: int, wanted: int) -> int:
        """How many threads, and at least one, may each use so many passing bytes within this share of what is left."""
        if wanted == 1 or self.holds(int(wanted * each / share)):
            return wanted
        return max(int(share * self.left / max(each, 1)), 1)

    def require(self, size: int) -> None:
        """Take what the query cannot do without."""
        if not self.reserve(size):
            needed = format_size(self._reserved + size)
            raise NoAnswerError(f"this query needs {needed} to work in, past the cap of {format_size(self.cap)}")

    def too_wide(self) -> NoAnswerError:
        return NoAnswerError(f"this model is too wide for that method within {format_size(self.cap)} of memory")

    def release(self, size: int) -> None:
        with self._lock:
            self._reserved -= size
