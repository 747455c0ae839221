"""A whole sheet or frame in memory, read without a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.columns import Column, ColumnBuilder
from hornbeam.data.headers import ByLayout
from hornbeam.data.marks import in_plain_numbers
from hornbeam.data.sheet import FRAME, find_column, unique_names
from hornbeam.data.sources import open_pages
from hornbeam.data.texts import OwnCells
from hornbeam.runtime.settings import DEFAULTS


@dataclass(frozen=True)
class Dataset:
    name: str
    columns: tuple[Column, ...]
    faults: tuple[str, ...] = ()  # of the broken rows, which are left out
    remarks: tuple[str, ...] = ()

    @classmethod
    def read(
        cls,
        cases: Any,
        worksheet: str | None = None,
        page_rows: int = DEFAULTS.sheets.page_rows,
        *,
        states: Callable[[str], Sequence[str]] = lambda _: (),
    ) -> "Dataset":
        """From a file, a data frame, a mapping of columns or a list of mappings.

        `states` gives a model's labels for a heading, since one such as `NA` is then no gap.
        """
        if isinstance(cases, Dataset):
            return cases
        remarks: list[str] = []
        if worksheet is None and not isinstance(cases, str | PathLike):
            from hornbeam.data import frames

            if coded := frames.categories_of(cases):
                return cls(FRAME, tuple(Column(name, "categories", codes, labels) for name, codes, labels in coded))
            if not frames.is_lazy(cases):
                columns = tuple(_whole(name, cells, remarks, states(name)) for name, cells in frames.columns_of(cases))
                return cls(FRAME, columns, remarks=tuple(remarks))
        faults: list[str] = []
        builders: list[ColumnBuilder] = []
        with open_pages(cases, ByLayout(), page_rows, worksheet) as (name, pages):
            for page in pages:
                builders = builders or [
                    ColumnBuilder(own, remarks, states(own)) for own in unique_names(map(str.strip, page.columns))
                ]
                broken = sorted(page.faults)
                remarks += page.remarks
                faults += [f"{name}, line {page.lines[row]}: {page.faults[row]}" for row in broken]
                whole = np.delete(np.arange(len(page)), broken)
                for builder, cells in zip(builders, map(page.to_read, page.columns), strict=True):
                    builder.add(cells[whole].texts().without_unused() if broken else cells)
        columns = tuple(builder.finish() for builder in builders)
        return cls(name, columns, tuple(faults), tuple(remarks))

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def find(self, name: str) -> int:
        """The place of the column that a user means by `name`."""
        return find_column(self.name, self.names, name)

    def take(self, rows: NDArray[Any]) -> "Dataset":
        """The rows at these places, or where these flags are set."""
        return replace(self, columns=tuple(column.take(rows) for column in self.columns))


def _whole(name: str, cells: OwnCells, remarks: list[str], states: Sequence[str]) -> Column:
    builder = ColumnBuilder(name, remarks, states)
    builder.add(in_plain_numbers(name, cells, ""))
    return builder.finish()
