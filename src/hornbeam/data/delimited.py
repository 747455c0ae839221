"""Reads CSV and TSV. The standard library splits the rows, since it can go on after a fault.

In a long file a kernel takes over for as long as the lines are plain, and makes no object for a cell.
"""

import csv
import io
import os
from collections.abc import Generator, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from hornbeam._kernels.arrays import ints
from hornbeam._kernels.formats.sheets import MOST_BYTES, SPELLING_FIELDS, Split, split_lines
from hornbeam._kernels.jit import compiled, runs_compiled
from hornbeam.data import netica
from hornbeam.data.grid import Block, pages_of
from hornbeam.data.headers import HEAD_ROWS, ByVariables, Head, HeaderRule, Row
from hornbeam.data.sheet import Page
from hornbeam.data.text import SEPARATORS, Lines, blocks_of, refuse_endless
from hornbeam.data.texts import Texts
from hornbeam.formats.source import format_suffix, unpacked

_HEAD_LINES = 5000
_HEAD_CHARACTERS = 1 << 22
_SLOT_BITS = 18  # of the kernel's hash table, at most
_SPELLINGS = 8192  # slots in it for each column
_SPARE_ROWS = 16  # so that the columns of a page do not all meet in one line of the processor's cache


class Splitter:
    """Gives the next lines as rows, or as a block if they need no care. The two may take turns."""

    def __init__(self, lines: Lines, separator: str, *, padded: bool = False) -> None:
        """In a `padded` file the spaces before a cell are no part of it."""
        self._lines = lines
        self._separator = separator
        self._padded = padded or separator == " "
        self._line = 1

    def rows(self) -> Iterator[Row]:
        """A stray quote costs its own line: those that it swallowed are read again."""
        held: list[str] = []

        def feed() -> Iterator[str]:
            for text in self._lines:
                held.append(text)
                yield text

        while True:
            try:
                for cells in csv.reader(feed(), delimiter=self._separator, skipinitialspace=True, strict=True):
                    line = self._line
                    self._line += len(held)
                    spaces = cells == [""] and '"' not in held[0]
                    cells = cells if self._padded else self._with_spaces(cells, held)
                    held.clear()
                    yield line, [] if spaces else cells, None
                return
            except csv.Error:
                cells, fault = _split_leniently(held[0].rstrip("\r\n"), self._separator)
                row = self._line, cells if self._padded or fault else self._with_spaces(cells, held[:1]), fault
                self._lines.put_back_lines(held[1:])
                self._line += 1
                held.clear()
                yield row

    def _with_spaces(self, cells: list[str], lines: list[str]) -> list[str]:
        """Those that cells begin with. The reader passes over them, to find a quote that follows one."""
        if not any(line[0] == " " or f"{self._separator} " in line for line in lines):
            return cells
        try:
            typed = next(csv.reader(lines, delimiter=self._separator))
        except csv.Error:
            return cells
        if len(typed) != len(cells):
            return cells
        return [own if own.lstrip(" ") == cell else cell for own, cell in zip(typed, cells, strict=True)]

    def block(self, most: int, width: int) -> Block | None:
        """At most so many rows, if most of them are plain."""
        if self._separator == " ":
            return None
        pieces, count = self._lines.take(most)
        text = b"".join(pieces)
        if text[-1:] not in (b"", b"\n", b"\r") and count < most and self._lines.is_spent():
            text += b"\n"
            count += 1
        found = (
            self._split(text, count, width) if count and len(text) <= MOST_BYTES and runs_compiled(len(text)) else None
        )
        if found is None:
            self._lines.put_back(pieces)
            return None
        columns, end = found
        if end < len(text):
            self._lines.put_back([text[end:]])
        first = self._line
        self._line += len(columns[0])
        return Block(columns, range(first, self._line))

    def _split(self, text: bytes, count: int, width: int) -> tuple[list[Texts], int] | None:
        """The columns of the first lines, and where those end."""
        cells = count * width
        slots = 1 << min((2 * cells).bit_length(), (_SPELLINGS * width).bit_length(), _SLOT_BITS)
        split = Split(
            places=np.empty((width, count + _SPARE_ROWS), np.int32),
            counts=np.zeros(width, np.int64),
            ends=np.zeros(width, np.int64),
            packed=np.empty(len(text), np.uint8),
            spellings=np.empty((cells + 1, SPELLING_FIELDS), np.int32),
            slots=np.zeros(slots, np.int32),
            keys=ints(slots),
        )
        array = np.frombuffer(text, np.uint8)
        rows, end = compiled(split_lines)(
            array, ord(self._separator), self._padded, csv.field_size_limit(), count, split
        )
        if rows < count:
            return self._split(text, rows, width) if 2 * rows >= count else None
        ends = split.ends.tolist()
        packed = split.packed.data
        parts = zip([0, *ends], ends, split.places[:, :count], split.counts.tolist(), strict=False)
        return [Texts(packed[first:last].tobytes(), places, spellings) for first, last, places, spellings in parts], end


def _head(lines: Lines) -> str:
    """The first lines, which are put back."""
    head: list[str] = []
    size = filled = 0
    for line in lines:
        head.append(line)
        size += len(line)
        filled += bool(line.strip().strip(SEPARATORS))
        if len(head) == _HEAD_LINES or size >= _HEAD_CHARACTERS or filled == HEAD_ROWS:
            break
    lines.put_back_lines(head)
    return "".join(head)


def _split_leniently(text: str, separator: str) -> tuple[list[str], str | None]:
    try:
        cells = next(csv.reader([text + "\n"], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return text.split(separator), f"a cell is past the limit of {csv.field_size_limit():,} characters"
    return (text.split(separator), "a quote is not closed") if cells[-1].endswith("\n") else (cells, None)


def _separated(rule: HeaderRule, text: str) -> tuple[str, Head]:
    """The separator under which the header has the most support."""

    @cache
    def head(separator: str) -> Head:
        return Head(rule, Splitter(Lines("", [text]), separator).rows())

    def merit(separator: str) -> tuple[int, int, int]:
        if (header := head(separator).header) is None:
            return 0, len(head(separator).widest()), 0
        return header.support, header.tie_break, -header.place

    best = max((separator for separator in SEPARATORS if separator in text), key=merit, default=",")
    if merit(best)[0] <= 1:
        is_spaced = isinstance(rule, ByVariables) and " " in text and merit(" ")[0] > 1
        best = " " if is_spaced else max(SEPARATORS, key=merit)  # one that is absent leaves a single column
    return best, head(best)


def read(path: Path, rule: HeaderRule, rows: int, keep_blank: bool) -> Generator[Page, None, None]:
    size = path.stat().st_size if path.is_file() else 0
    if size and format_suffix(path) != path.suffix.lower():
        refuse_endless(path)
    with unpacked(path) as raw, io.BufferedReader(raw) as file:

        def share(_: int) -> float | None:
            return None if not size else 1.0 if file.closed else os.lseek(file.fileno(), 0, os.SEEK_CUR) / size

        lines = Lines(path, blocks_of(path, file))
        if format_suffix(path) == netica.SUFFIX:
            lines = Lines(path, netica.tabbed(lines))
            separator = "\t"
            head = Head(rule, Splitter(Lines("", [_head(lines)]), separator).rows())
        else:
            separator, head = _separated(rule, _head(lines))
        table = head.table(str(path))
        indented = [heading.startswith(" ") for heading in table.headings[1:] if heading.strip()]
        splitter = Splitter(lines, separator, padded=any(indented) and all(indented))
        table = table._replace(headings=[heading.lstrip(" ") for heading in table.headings])
        marks = {",": ".", ";": ","}.get(separator, ".,")  # as spreadsheet programs pair them
        yield from pages_of(str(path), table, splitter.rows(), rule, rows, share, keep_blank, splitter.block, marks)
