"""Finds the table in rows of cells as people lay them out: under a title, off the corner, with blank rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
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
    return not (cells and cells[0].strip()) and not "".join(cells).strip()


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
    some = list(islice(rows, most_rows))
    names = {
        at: name
        for at, name in enumerate(unique_names(headings))
        if headings[at].strip() or any(at < len(cells) and cells[at].strip() for _, cells, _ in some)
    }
    while True:
        yield _page(some, names, len(headings), share(some[-1][0] if some else line), remarks)
        some.clear()
        some.extend(islice(rows, most_rows))
        if not some:
            return


def _page(rows: list[Row], names: dict[int, str], width: int, share: float | None, remarks: list[str]) -> Page:
    unnamed = [at for at in range(width) if at not in names]
    faults = {row: extra for row, (_, _, extra) in enumerate(rows) if isinstance(extra, str)}
    flat: list[str] = []
    for row, (_, cells, _) in enumerate(rows):
        if len(cells) != width or unnamed:
            cells = cells + [""] * (width - len(cells))
            if stray := [cell for cell in (*(cells[at] for at in unnamed), *cells[width:]) if cell.strip()]:
                faults.setdefault(row, f"there are cells under no heading: {listed(stray)}")
            del cells[width:]
        flat += cells
    texts = pl.Series(flat, dtype=pl.String)
    frame = pl.select(texts.alias("cell")).select(pl.when(pl.col("cell") != "").then("cell"))
    columns = pl.DataFrame({name: frame.to_series().gather_every(width, at) for at, name in names.items()})
    typed = {}
    if rows and isinstance(rows[0][2], tuple):
        typed = {name: [own[at] if at < len(own) else None for _, _, own in rows] for at, name in names.items()}
    return Page(columns, [line for line, _, _ in rows], share, faults, typed, remarks)
