"""Excel workbooks, streamed a row at a time."""

import datetime
import math
import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.writer.excel import ExcelWriter

from hornbeam.errors import InputError
from hornbeam.formats.sheets.delimited import plain
from hornbeam.formats.sheets.grid import HEAD_ROWS, Row, find_header, is_blank, pages_of
from hornbeam.formats.sheets.sheet import Filled, Page
from hornbeam.formats.source import unpacked
from hornbeam.model.variables import Variables, listed, loose_matches, nearest

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767
_ROWS_AT_ONCE = 256


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    """A damaged workbook can raise nearly anything. The warnings are about styles and the like."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        raise InputError(f"{path}: cannot be read as an xlsx workbook: {error}") from None


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return "" if value is None else str(value)


def _rows(path: Path, worksheet: Any) -> Iterator[Row]:
    worksheet.reset_dimensions()  # some programs declare them wrongly
    rows, width = enumerate(worksheet.iter_rows(values_only=True), 1), 0
    while True:
        with _parsing(path):
            some = list(islice(rows, _ROWS_AT_ONCE))
        if not some:
            return
        if some[-1][0] > MAX_ROWS:
            raise InputError(f"{path}: a worksheet is past the limit of {MAX_ROWS:,} rows")
        width = max(width, *(len(values) for _, values in some))  # a column may have cells but no heading
        for line, values in some:
            if values:
                yield line, [*map(_text, values), *[""] * (width - len(values))], tuple(values)


def _choose(path: Path, worksheets: list[Any], variables: Variables, wanted: str | None) -> Any:
    titles = [worksheet.title for worksheet in worksheets]
    if wanted is not None:
        if not (matches := loose_matches(wanted, titles)):
            raise InputError(f"{path}: there is no worksheet {wanted!r}; {nearest(wanted, titles, 'worksheets')}")
        return worksheets[matches[0]]
    if not worksheets:
        raise InputError(f"{path}: the workbook has no worksheet")
    visible = [worksheet for worksheet in worksheets if worksheet.sheet_state == "visible"] or worksheets
    named = []
    for worksheet in visible:
        head = list(islice((row for row in _rows(path, worksheet) if not is_blank(row[1])), HEAD_ROWS))
        header = find_header(variables, head)
        named.append(header.named if header else 0)
    best = [worksheet for worksheet, count in zip(visible, named, strict=True) if count == max(named)]
    # A list of the variables, one to a row, reads as a header that names one. That is no rival to a fuller header.
    rivals = [worksheet.title for worksheet, count in zip(visible, named, strict=True) if count >= min(max(named), 2)]
    if max(named) and len(rivals) > 1:
        raise InputError(f"{path}: the worksheets {listed(rivals)} all hold cases; choose one with --sheet NAME")
    return best[0]


def read(path: Path, variables: Variables, rows: int, wanted: str | None) -> Generator[Page, None, None]:
    with unpacked(path) as file:
        with _parsing(path):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            heights = {worksheet.title: worksheet.max_row for worksheet in book.worksheets}
        with closing(book):
            worksheet = _choose(path, book.worksheets, variables, wanted)
            height = heights[worksheet.title]
            yield from pages_of(
                str(path), _rows(path, worksheet), variables, rows, lambda line: height and min(line / height, 1)
            )


def _cell(worksheet: Any, value: object) -> object:
    if isinstance(value, int) and abs(value) >= 10**15:  # a cell keeps 15 digits
        return str(value)
    if getattr(value, "tzinfo", None) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    if not isinstance(value, str):
        return value
    text = ILLEGAL_CHARACTERS_RE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"an xlsx cell holds at most {MAX_CHARACTERS:,} characters; write .csv or .parquet instead")
    if not text.startswith(("=", "#")):
        return text
    cell = WriteOnlyCell(worksheet, text)
    cell.data_type = "s"  # not a formula or an error
    return cell


def write(pages: Iterable[Filled], stream: BinaryIO) -> None:
    book, height = openpyxl.Workbook(write_only=True), 1
    worksheet = book.create_sheet("answers")
    worksheet.freeze_panes = "A2"
    try:
        for number, filled in enumerate(pages):
            frame, height = plain(filled.frame()), height + len(filled.rows)
            if height > MAX_ROWS or frame.width > MAX_COLUMNS:
                limits = f"{MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns"
                raise InputError(f"an xlsx worksheet holds at most {limits}; write .csv or .parquet instead")
            if not number:
                worksheet.append([_cell(worksheet, heading) for heading in frame.columns])
            typed = {name: cells for name, cells in filled.page.typed.items() if name not in filled.columns}
            columns = (
                map(typed[column.name].__getitem__, filled.rows) if column.name in typed else column for column in frame
            )
            for values in zip(*columns, strict=True):
                worksheet.append([_cell(worksheet, value) for value in values])
    finally:
        worksheet.close()
    with ZipFile(stream, "w", ZIP_DEFLATED) as archive:  # `book.save` would leave it open after a failure
        ExcelWriter(book, archive).write_data()
