"""Finds the table in rows of cells as people lay them out: under a title, off the corner, with blank rows."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from hornbeam.data.headers import HeaderRule, Row, Table, is_blank
from hornbeam.data.marks import decimal_mark
from hornbeam.data.sheet import Page, unique_names
from hornbeam.data.texts import OwnCells, Texts
from hornbeam.data.totals import Totals
from hornbeam.model.variables import listed

_PAGE_CELLS = 600_000  # as Python objects
_BLOCK_CELLS = 2_000_000
_MOST_SAMPLED = 200  # columns


class Block(NamedTuple):
    """Rows that have no fault and are not blank."""

    columns: list[Texts]
    lines: Sequence[int]


def pages_of(
    where: str,
    table: Table,
    rows: Iterator[Row],
    rule: HeaderRule,
    most_rows: int,
    share: Callable[[int], float | None],
    keep_blank: bool,
    block: Callable[[int, int], Block | None] = lambda *_: None,
    marks: str = ".,",
) -> Iterator[Page]:
    """`share` tells how much of the sheet has been read by some line. `block` may give the next rows at once.

    `marks` are the decimal marks that such a file is likely to have.
    """
    next((row for row in rows if row[0] >= table.last_line), None)
    waiting = deque[Row]()
    rows = _before_filled(rows, waiting) if keep_blank else (row for row in rows if not is_blank(row[1]))
    names = unique_names(table.headings)

    def next_page() -> Page:
        if not waiting and (found := block(min(most_rows, _BLOCK_CELLS // len(names) + 1), len(names))):
            return Page(dict(zip(names, found.columns, strict=True)), found.lines, share(found.lines[-1]))
        return _page(islice(rows, min(most_rows, _PAGE_CELLS // len(names) + 1)), names, share)

    page = replace(next_page(), remarks=table.remarks, headings=dict(zip(names, table.headings, strict=True)))
    unused = [name for name, heading in zip(names, table.headings, strict=True) if not heading.strip()]
    unused = [name for name in unused if not _filled_rows(page.columns[name])]
    totals = Totals(rule)
    mark = decimal_mark(islice(page.samples(), _MOST_SAMPLED), marks)
    while True:
        page = replace(_without(page, unused), decimal_mark=mark)
        total = totals.ending(page)
        following = next_page() if total else None
        yield _without_last(page, f"{where}: the last row, {total!r}, is left out") if total and not following else page
        if not (page := following or next_page()):
            return


def _before_filled(rows: Iterable[Row], waiting: deque[Row]) -> Iterator[Row]:
    """Blank rows are left with no cells. At the end they count only if a text file spells out their empty cells."""
    for row in rows:
        line, cells, values = row
        blank = is_blank(cells)
        waiting.append((line, [], None if values is None else ()) if blank else row)
        while waiting and (not blank or (cells and values is None)):
            yield waiting.popleft()


def _without_last(page: Page, remark: str) -> Page:
    columns = {name: cells[:-1].texts().without_unused() for name, cells in page.columns.items()}
    faults = {row: fault for row, fault in page.faults.items() if row < len(page) - 1}
    typed = {name: values[:-1] for name, values in page.typed.items()}
    return replace(
        page, columns=columns, lines=page.lines[:-1], faults=faults, typed=typed, remarks=[*page.remarks, remark]
    )


def _filled_rows(cells: OwnCells) -> list[int]:
    texts = cells.texts()
    filled = np.array([bool(text.strip()) for text in texts.spellings], np.bool_)
    rows: list[int] = np.flatnonzero(filled[texts.places]).tolist()
    return rows


def _stray(cells: Iterable[str]) -> str:
    return f"there are cells under no heading: {listed([cell for cell in cells if cell.strip()])}"


def _without(page: Page, unused: list[str]) -> Page:
    """Without the columns that have no heading and began empty. A row that has text there says so."""
    if not unused:
        return page
    stray: dict[int, list[str]] = {}
    for name in unused:
        rows = _filled_rows(page.columns[name])
        for row, text in zip(rows, page.columns[name][np.array(rows, np.int64)].values(), strict=True):
            stray.setdefault(row, []).append(text)
    dropped = set(unused)
    columns = {name: cells for name, cells in page.columns.items() if name not in dropped}
    return replace(page, columns=columns, faults={row: _stray(stray[row]) for row in stray} | dict(page.faults))


def _page(rows: Iterable[Row], names: list[str], share: Callable[[int], float | None]) -> Page:
    """Rows go into one list as they come: keeping a list for each would set the garbage collector working."""
    width = len(names)
    flat: list[str] = []
    lines: list[int] = []
    faults: dict[int, str] = {}
    own: list[Any] = []
    blank = 0
    for line, cells, extra in rows:
        if len(cells) != width:
            blank += not cells
            if not is_blank(cells[width:]):
                faults[len(lines)] = _stray(cells[width:])
            cells = cells[:width] + [""] * (width - len(cells))
        if isinstance(extra, str):
            faults[len(lines)] = extra
        elif extra is not None:
            own.append(extra)
        flat += cells
        lines.append(line)
    if not lines:
        return Page(dict.fromkeys(names, Texts([])), lines, share(0))
    columns = {name: Texts.of(flat[at::width]) for at, name in enumerate(names)}
    typed = {name: [values[at] if at < len(values) else None for values in own] for at, name in enumerate(names) if own}
    return Page(columns, lines, share(lines[-1]), faults, typed, blank_rows=blank)
