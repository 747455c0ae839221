"""Turns the cells of a sheet into states."""

import re
from collections.abc import Container, Sequence
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.arrays import Floats
from hornbeam._kernels.exact.small import UNOBSERVED
from hornbeam.data.sheet import Page, Sheet, find_column
from hornbeam.data.spelling import GAPS, numbers_of
from hornbeam.data.texts import OwnCells, Texts
from hornbeam.errors import InputError
from hornbeam.model.genotypes import is_no_call
from hornbeam.model.learnt import stray_texts
from hornbeam.model.matching import number_in
from hornbeam.model.variables import Variables

_UNSAVED = " (a formula has no value until a spreadsheet program saves it)"
_MARKED = re.compile(r"[-+]?\d{1,3}[.,]\d{3}")
_INVALID = -9
_SAMPLED_CELLS = 8  # which show whether a column holds labels or measurements
MAX_WEIGHT = 1e15


def read_cell(variables: Variables, variable: int, text: str) -> int | str:
    """A state, UNOBSERVED, or what is wrong."""
    if (exact := variables.exact_state(variable, text)) is not None:
        return exact
    if number_in(text.replace(",", ".")) in variables.matcher(variable).placeholders:
        return UNOBSERVED
    label = next(filter(variables.matcher(variable).matches, (text, text.removeprefix("'"))), None)
    folded = text.strip().casefold()
    if label is None and (
        folded in GAPS
        or folded in stray_texts(variables.notes_of(variable))
        or is_no_call(folded, among_genotypes=variables.matcher(variable).holds_genotypes)
    ):
        return UNOBSERVED
    try:
        return variables.find_state(variable, label or text[:200])
    except InputError as error:
        return f"{error}{_UNSAVED if text.startswith('=') else ''}"


def as_text(sheet: Sheet, cells: OwnCells, expected: Sequence[str] = ()) -> Texts:
    try:
        return cells.texts(expected)
    except InputError as error:
        raise InputError(f"{sheet.name}: {error}") from None


class CellReader:
    """Each spelling in a column is matched to a state once."""

    def __init__(self, sheet: Sheet, weight: str | None = None, unread: Container[int] = ()) -> None:
        """The cells of the variables in `unread` count as gaps, whatever they hold."""
        self._sheet = sheet
        self._unread = unread
        self.weight_column = weight or sheet.own_weight_column
        if weight is not None:
            self.weight_column = sheet.headings[find_column(sheet.name, sheet.headings, weight, " of weights")]
        self._read = lru_cache(1 << 16)(partial(read_cell, sheet.variables))

    def states(self, page: Page, gap: int = UNOBSERVED) -> tuple[NDArray[np.int32], dict[int, str]]:
        """A column for each of the sheet's variables, and what is wrong by row. A faulty row observes nothing."""
        sheet = self._sheet
        faults = dict(page.faults)
        states = np.empty((len(sheet.columns), len(page)), np.int32)
        for place, (variable, heading) in enumerate(sheet.columns.items()):
            if variable in self._unread:
                states[place] = gap
                continue
            cells = self._cells(page, variable, heading)
            for row, fault in self._read_column(variable, cells, states[place], gap).items():
                if row not in page.faults:
                    faults[row] = f"{faults[row]}; {fault}" if row in faults else fault
        if faults:
            states[:, list(faults)] = gap
        return states.T, self._placed(page, faults)

    def _cells(self, page: Page, variable: int, heading: str) -> OwnCells:
        """A label such as `1.100` is no number to be spelt again."""
        has_marks = any(map(_MARKED.match, self._sheet.variables.states(variable)))
        return page.columns[heading] if has_marks else page.to_read(heading)

    def _read_column(self, variable: int, cells: OwnCells, states: NDArray[np.int32], gap: int) -> dict[int, str]:
        """Fills in the states, and gives what is wrong by row. Measured numbers seldom repeat, so they go in bulk."""
        if not self._holds_measurements(variable, cells):
            return self._read_spellings(variable, cells, states, gap)
        numbers = numbers_of(cells)
        states[:] = self._sheet.variables.matcher(variable).find_numbers(numbers)
        for placeholder in self._sheet.variables.matcher(variable).placeholders:
            states[numbers == placeholder] = _INVALID
        rows = np.flatnonzero((states < 0) | np.isnan(numbers))
        rest = states[rows]
        wrong = self._read_spellings(variable, cells[rows], rest, gap)
        states[rows] = rest
        return {int(rows[row]): fault for row, fault in wrong.items()}

    def _holds_measurements(self, variable: int, cells: OwnCells) -> bool:
        variables = self._sheet.variables
        if cells.kind not in ("text", "numbers") or not variables.matcher(variable).intervals:
            return False
        return any(variables.exact_state(variable, text) is None for text in cells.first_texts(_SAMPLED_CELLS))

    def _read_spellings(self, variable: int, cells: OwnCells, states: NDArray[np.int32], gap: int) -> dict[int, str]:
        texts = as_text(self._sheet, cells, self._sheet.variables.states(variable))
        meanings = [self._read(variable, text) if text else UNOBSERVED for text in texts.spellings]
        found = [_INVALID if isinstance(meant, str) else meant if meant >= 0 else gap for meant in meanings]
        np.array(found, np.int32).take(texts.places, out=states, mode="clip")
        wrong = np.flatnonzero(states == _INVALID).tolist() if _INVALID in found else []
        return {row: str(meanings[texts.places[row]]) for row in wrong}

    def weights(self, page: Page) -> tuple[Floats, dict[int, str]]:
        """How many cases each row stands for, and what is wrong by row."""
        if self.weight_column is None:
            return np.ones(len(page)), {}
        cells = page.to_read(self.weight_column)
        weights = numbers_of(cells if cells.kind == "numbers" else as_text(self._sheet, cells))
        wrong = np.flatnonzero(~((weights >= 0) & (weights <= MAX_WEIGHT)))
        rule = f"a weight is a number from 0 to {MAX_WEIGHT:g}"
        texts = zip(wrong.tolist(), cells[wrong].texts().values(), strict=True) if len(wrong) else ()
        return weights, self._placed(page, {row: f"{rule}, not {(text or '').strip()[:40]!r}" for row, text in texts})

    def _placed(self, page: Page, faults: dict[int, str]) -> dict[int, str]:
        return {row: f"{self._sheet.unit} {page.lines[row]}: {faults[row]}" for row in sorted(faults)}
