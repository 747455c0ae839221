"""A text file's lines, decoded in blocks and handed out one by one or in bulk, within the limits on a sheet."""

import io
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, AnyStr

import numpy as np

from hornbeam.errors import InputError
from hornbeam.formats.source import MOST_EXPANSION, decoded, expansion, marked_encoding, packed_too_well

SEPARATORS = ",;\t|"
MAX_COLUMNS = 200_000
_SPLIT_CHARACTERS = 1 << 12  # of a block at a time, since the lines after the header may be taken in bulk
_BLOCK_BYTES = 1 << 18
_LONGEST_LINE = 1 << 26
_PROBED_BYTES = 1 << 18  # of a packed file, which show how far it expands


def blocks_of(path: Path, file: io.BufferedReader) -> Iterator[str]:
    """Whole lines. Only a byte-order mark says where they end in UTF-16."""
    if encoding := marked_encoding(file.peek(4)[:4]):
        with io.TextIOWrapper(file, encoding, "replace", newline="") as text:
            for number, block in enumerate(_cut(path, text)):
                yield block if number else block.removeprefix("\ufeff")
    elif b"\0" in file.peek().partition(b"\n")[0]:
        raise InputError(f"{path}: this is not text; a workbook's name ends in .xlsx, and Parquet's in .parquet")
    else:
        blocks = (block.replace("\0", "") for block in map(decoded, _cut(path, file)))  # some exports pad cells with it
        yield from filter(None, blocks)


def _cut(path: Path, file: IO[AnyStr]) -> Iterator[AnyStr]:
    while block := file.read(_BLOCK_BYTES) + file.readline(_LONGEST_LINE):
        if len(block) == _BLOCK_BYTES + _LONGEST_LINE:
            raise InputError(f"{path}: a line is past the limit of {_LONGEST_LINE >> 20} MiB")
        yield block


def refuse_endless(path: Path) -> None:
    """A sheet of any length can be streamed, but none that is real packs so well."""
    for expanded, used in expansion(path):
        if used > _PROBED_BYTES or expanded > 2 * MOST_EXPANSION * _PROBED_BYTES:
            if expanded > MOST_EXPANSION * used:
                raise packed_too_well(path, "past the limit for a packed sheet")
            return


class Lines:
    def __init__(self, where: object, blocks: Iterable[str]) -> None:
        self._where = where
        self._blocks = iter(blocks)
        self._whole: deque[str] = deque()  # blocks that were put back
        self._split: deque[str] = deque()  # lines, which come first

    def __iter__(self) -> Iterator[str]:
        while self._split or self._split_next():
            yield self._split.popleft()

    def _next_block(self) -> str:
        return self._whole.popleft() if self._whole else next(self._blocks, "")

    def _split_next(self, least: int = _SPLIT_CHARACTERS) -> bool:
        block = self._next_block()
        end = block.find("\n", least) + 1 or len(block)
        if end < len(block):
            self._whole.appendleft(block[end:])
        lines = io.StringIO(block[:end], newline="").readlines()
        longest = max(lines, key=len, default="")
        if len(longest) >= MAX_COLUMNS and max(map(longest.count, SEPARATORS)) >= MAX_COLUMNS:
            raise InputError(f"{self._where}: a line is past the limit of {MAX_COLUMNS:,} columns")
        self._split.extend(lines)
        return bool(lines)

    def take(self, most: int) -> tuple[list[bytes], int]:
        """Pieces of UTF-8, and how many line feeds they hold: at most so many, and few only at the end."""
        pieces: list[bytes] = []
        count = 0
        while count < most:
            if self._split:
                some = [self._split.popleft() for _ in range(min(most - count, len(self._split)))]
                block = "".join(some)
            elif not (block := self._next_block()):
                break
            feeds = int(np.count_nonzero(np.frombuffer(piece := block.encode(), np.uint8) == ord("\n")))
            if count + feeds <= most:
                pieces.append(piece)
                count += feeds
                if not feeds:
                    break
                continue
            self._whole.appendleft(block)
            if 2 * count >= most:
                break
            self._split_next(len(block))
        return pieces, count

    def is_spent(self) -> bool:
        if not self._split and (block := self._next_block()):
            self._whole.appendleft(block)
        return not self._split and not self._whole

    def put_back(self, pieces: Iterable[bytes]) -> None:
        self._whole.extendleft(reversed([*map(bytes.decode, pieces), *filter(None, ["".join(self._split)])]))
        self._split.clear()

    def put_back_lines(self, lines: list[str]) -> None:
        self._split.extendleft(reversed(lines))
