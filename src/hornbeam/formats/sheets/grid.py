"""Finds the table in rows of cells as people lay them out: under a title, off the corner, with blank rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

import polars as pl

from hornbeam.errors import InputError
from hornbeam.formats.sheets.cells import read_cell
from hornbeam.formats.sheets.sheet import Page, no_variable, unique_names, variable_columns, variables_meant
from hornbeam.model.variables import Variables, listed

HEAD_ROWS = 100  # within which the header must be, not counting blank ones
MAX_COLUMNS = 1_000_000
_PAGE_CELLS = 600_000  # as Python objects

Row = tuple[int, list[str], Any]  # its line and its cells; then a fault, a workbook's own values, or None


class Header(NamedTuple):
    named: int
    filled: int
    place: int


def is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def find_header(variables: Variables, head: Sequence[Row]) -> Header | None:
    """The row that names the most variables, of those above the first case. A title may name one too."""
    best, columns = None, dict[int, int]()
    for place, (_, cells, _) in enumerate(head):
        meanings = (read_cell(variables, columns[at], cell) for at, cell in enumerate(cells) if at in columns)
        if any(isinstance(meant, int) and meant >= 0 for meant in meanings):
            break
        filled = [(at, cell) for at, cell in enumerate(cells) if cell.strip()]
        named = {at: variable for at, cell in filled for variable in variables_meant(variables, cell)}
        if named and (best is None or (len(named), len(filled)) > best[:2]):
            best, columns = Header(len(named), len(filled), place), named
    return best


def pages_of(
    where: str, rows: Iterable[Row], variables: Variables, most_rows: int, share: Callable[[int], float | None]
) -> Iterator[Page]:
    """`share` tells how much of the sheet has been read by some line."""
    rows = (row for row in rows if not is_blank(row[1]))
    head = list(islice(rows, HEAD_ROWS))
    header = find_header(variables, head)
    if header is None:
        raise no_variable(variables, where, max((cells for _, cells, _ in head), key=len, default=[]))
    line, headings, _ = head[header.place]
    variable_columns(variables, filter(str.strip, headings), f"{where}, line {line}")
    if len(headings) > MAX_COLUMNS:
        raise InputError(f"{where}, line {line}: the header is past the limit of {MAX_COLUMNS:,} columns")
    remarks = [f"{where}: the header is on line {line}, and what is above it is left out"] * bool(header.place)
    rows, most_rows = chain(head[header.place + 1 :], rows), min(most_rows, _PAGE_CELLS // len(headings) + 1)
    names = unique_names(headings)
    page = _page(islice(rows, most_rows), names, share)
    unused = [name for name, heading in zip(names, headings, strict=True) if not heading.strip()]
    unused = [name for name in unused if not _filled(page.frame[name]).any()]
    yield replace(_without(page, unused), remarks=remarks)
    while (page := _page(islice(rows, most_rows), names, share)).lines:
        yield _without(page, unused)


def _filled(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars() != ""


def _stray(cells: Iterable[str]) -> str:
    return f"there are cells under no heading: {listed([cell for cell in cells if cell.strip()])}"


def _without(page: Page, unused: list[str]) -> Page:
    """Without the columns that have no heading and began empty. A row that has text there says so."""
    stray = {row for name in unused for row in _filled(page.frame[name]).arg_true()}
    faults = {row: _stray(filter(None, page.frame[row, unused].row(0))) for row in stray}
    return replace(page, frame=page.frame.drop(unused), faults=faults | dict(page.faults))


def _page(rows: Iterable[Row], names: list[str], share: Callable[[int], float | None]) -> Page:
    """Rows go into one list as they come: keeping a list for each would set the garbage collector working."""
    width, flat, lines, faults, own = len(names), list[str](), list[int](), dict[int, str](), list[Any]()
    for line, cells, extra in rows:
        if len(cells) != width:
            if not is_blank(cells[width:]):
                faults[len(lines)] = _stray(cells[width:])
            cells = cells[:width] + [""] * (width - len(cells))
        if isinstance(extra, str):
            faults[len(lines)] = extra
        elif extra:
            own.append(extra)
        flat += cells
        lines.append(line)
    texts = pl.Series(flat, dtype=pl.String)
    texts = texts.zip_with(texts != "", texts.clear(1))
    frame = pl.DataFrame({name: texts.gather_every(width, at) for at, name in enumerate(names)})
    typed = {name: [values[at] if at < len(values) else None for values in own] for at, name in enumerate(names) if own}
    return Page(frame, lines, share(lines[-1] if lines else 0), faults, typed)
