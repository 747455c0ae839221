"""A sheet's pages, and which of its columns hold which variables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from hornbeam._kernels.arrays import Ints
from hornbeam.data import netica
from hornbeam.data.marks import SAMPLED_CELLS, in_plain_numbers
from hornbeam.data.texts import Cells, OwnCells
from hornbeam.errors import InputError
from hornbeam.formats.source import format_suffix
from hornbeam.model.variables import Variables, listed, loose_matches, nearest

FRAME = "the data frame"
_MOST_HINTED = 1000  # variables


@dataclass(frozen=True)
class Page:
    """Consecutive cases. A reader gives at least one page, which may be empty."""

    columns: Mapping[str, OwnCells]
    lines: Sequence[int]  # where each row starts in its file or frame, from 1
    share: float | None = None  # of the sheet that has been read, if that is known
    faults: Mapping[int, str] = field(default_factory=dict)  # by row
    typed: Mapping[str, Sequence[object]] = field(default_factory=dict)  # cells' values, before they became text
    remarks: Sequence[str] = ()
    blank_rows: int = 0  # that a file's reader kept
    headings: Mapping[str, str] = field(default_factory=dict)  # as a file has them, on its first page
    decimal_mark: str = ""  # of the whole sheet, if its first page shows one

    def __len__(self) -> int:
        return len(self.lines)

    def samples(self) -> Iterator[list[str]]:
        """The first texts of each column that is held as text."""
        return (cells.first_texts(SAMPLED_CELLS) for name, cells in self.columns.items() if self._is_text(name))

    def to_read(self, name: str) -> OwnCells:
        """A column as it is meant. It is written back as it was typed."""
        cells = self.columns[name]
        return in_plain_numbers(name, cells, self.decimal_mark) if self._is_text(name) else cells

    def _is_text(self, name: str) -> bool:
        """A workbook's own numbers are spelt with a point, whatever its language."""
        return float not in map(type, self.typed.get(name, ()))

    def cut(self, rows: int) -> Iterator["Page"]:
        for first in range(0, max(len(self), 1), rows):
            some = slice(first, first + rows)
            faults = {row - first: fault for row, fault in self.faults.items() if first <= row < first + rows}
            typed = {name: values[some] for name, values in self.typed.items()}
            columns = {name: cells[some] for name, cells in self.columns.items()}
            yield Page(
                columns,
                self.lines[some],
                self.share,
                faults,
                typed,
                headings=self.headings,
                decimal_mark=self.decimal_mark,
            )


@dataclass(frozen=True)
class Filled:
    """A page with answers: for each row written, the page's row that it answers, and the new columns."""

    page: Page
    rows: Ints
    columns: Mapping[str, Cells]

    def all_columns(self) -> dict[str, Cells]:
        """The user's own first, or the answers that take their place."""
        repeats = len(self.rows) != len(self.page)
        own = self.page.columns.items()
        return {**{name: cells[self.rows] if repeats else cells for name, cells in own}, **self.columns}

    def header(self) -> list[str]:
        """For a file whose headings may be empty or repeated."""
        return [self.page.headings.get(name, name) for name in {**self.page.columns, **self.columns}]


def unique_names(headings: Iterable[str]) -> list[str]:
    """An empty heading is named by its place, and a repeated one is numbered as pandas does it."""
    names: dict[str, None] = {}
    copies = Counter[str]()
    for place, heading in enumerate(headings):
        name = stem = heading or f"column {place + 1}"
        while name in names:
            copies[stem] += 1
            name = f"{stem}.{copies[stem]}"
        names[name] = None
    return list(names)


def find_column(where: str, headings: Sequence[str], name: str, purpose: str = "") -> int:
    matches = [headings.index(name)] if name in headings else loose_matches(str(name), headings)
    if len(matches) != 1:
        raise InputError(f"{where}: there is no column {name!r}{purpose}; {nearest(str(name), headings, 'columns')}")
    return matches[0]


def variables_meant(variables: Variables, heading: str) -> list[int]:
    """An apostrophe may have been put before a name, so that no spreadsheet program runs it."""
    return variables.meant(heading) or (variables.meant(heading[1:]) if heading.startswith("'") else [])


def variable_columns(variables: Variables, headings: Iterable[str], where: str) -> dict[int, str]:
    """For each variable that has a column, its heading."""
    columns: dict[int, str] = {}
    for heading in headings:
        meant = variables_meant(variables, heading)
        if len(meant) > 1:
            names = listed([variables.names[variable] for variable in meant])
            raise InputError(f"{where}: the column {heading!r} could mean any of the variables {names}")
        if meant and meant[0] in columns:
            name = variables.names[meant[0]]
            both = listed([columns[meant[0]], heading])
            raise InputError(f"{where}: the variable {name!r} has two columns: {both}")
        columns.update(dict.fromkeys(meant, heading))
    return columns


def no_variable(variables: Variables, where: str, headings: Sequence[str]) -> InputError:
    found = f"the columns are {listed([heading[:60] for heading in headings])}" if headings else "the sheet is empty"
    hint = nearest("", variables.names, "variables")
    return InputError(f"{where}: no column names a variable of the model; {found}, and {hint}")


class Sheet:
    def __init__(self, name: str, pages: Iterator[Page], variables: Variables, unit: str) -> None:
        first = next(pages)
        self.name = name
        self.unit = unit
        self.variables = variables
        self.headings = list(first.columns)
        self.first_page = first
        self.remarks = list(first.remarks)
        self.pages: Iterator[Page] = chain(iter([first]), map(self._noted, pages))
        self.columns = variable_columns(variables, self.headings, name)
        if not self.columns:
            raise no_variable(variables, name, self.headings)

    def _noted(self, page: Page) -> Page:
        self.remarks += page.remarks
        return page

    @property
    def own_weight_column(self) -> str | None:
        """The one that the file's format defines."""
        if format_suffix(Path(self.name)) == netica.SUFFIX and netica.WEIGHT_COLUMN not in self.columns.values():
            return netica.WEIGHT_COLUMN if netica.WEIGHT_COLUMN in self.headings else None
        return None

    def other_columns(self, used: Iterable[str] = ()) -> str:
        """The columns that name no variable, for a message, with a hint where one nearly does."""
        taken = {*self.columns.values(), *used}
        if not (others := [heading for heading in self.headings if heading not in taken]):
            return ""
        import difflib

        names = self.variables.names[:_MOST_HINTED]
        absent = {name.casefold(): name for variable, name in enumerate(names) if variable not in self.columns}
        hints = [
            f"; did you mean {absent[close]!r} for {heading!r}?"
            for heading in others[:50]
            for close in difflib.get_close_matches(heading.casefold()[:200], absent, n=1, cutoff=0.8)
        ]
        return listed(others) + "".join(hints[:5])
