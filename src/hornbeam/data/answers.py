"""Lays answers out as columns beside the user's own."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.arrays import Flags, Floats, Ints, ranges
from hornbeam.data.sheet import Filled, Page, Sheet
from hornbeam.data.spelling import numbers_in
from hornbeam.data.texts import Cells, Numbers, OwnCells, Texts
from hornbeam.model.quantities import quantity_in, unflagged
from hornbeam.model.variables import Variables
from hornbeam.results.cases import INVALID, Answers, Derived

PREFIX = "hornbeam_"
_SAMPLED_CELLS = 256


class Layout:
    """Explanations fill in the columns of the variables `shown`; beliefs add one for each of their states.

    With `errors`, the beliefs' values go on with each variable's error, and then the two bounds on ln P.
    """

    def __init__(
        self,
        sheet: Sheet,
        shown: list[int],
        given: list[int],
        *,
        beliefs: bool,
        ranked: bool,
        errors: bool = False,
        derived: Derived | None = None,
    ) -> None:
        variables = sheet.variables
        self._sheet = sheet
        self._shown = shown
        self._beliefs = beliefs
        self._given = given
        self._taken = set(sheet.headings)
        self._labels: dict[int, OwnCells] = {}
        self._own: dict[int, str] = {}  # the user's columns that are filled in
        self._places = {variable: place for place, variable in enumerate(sheet.columns)}
        self._derived = derived
        self._repeated = lru_cache(4)(_repeated)  # so that pages share one column
        if derived:
            self._names = list(map(self._claim, derived.names))
        elif beliefs:
            names = [f"{variables.names[v]}={label}" for v in shown for label in variables.states(v)]
            if errors:
                names += [
                    *(f"{variables.names[v]} error" for v in shown),
                    "log_probability_low",
                    "log_probability_high",
                ]
            self._names = list(map(self._claim, names))
        else:
            self._names = list(map(self._column_for, shown))
        notes = ["rank"] * ranked + ["log_probability", "status", "message", "observed"]
        self._notes = {note: self._claim(note) for note in notes}

    def _column_for(self, variable: int) -> str:
        """The user's own, with its type if that can hold the states. Measured numbers are never turned into text."""
        variables = self._sheet.variables
        heading = self._sheet.columns.get(variable)
        own = None if heading is None else self._sheet.first_page.columns[heading]
        labels = None if own is None else own.labels(variables, variable)
        self._labels[variable] = labels or Texts(list(variables.states(variable)))
        if heading is None or own is None or _is_measured(own, variables, variable):
            return self._claim(variables.names[variable])
        self._own[variable] = heading
        return heading

    def _claim(self, name: str) -> str:
        while name in self._taken:
            name = PREFIX + name
        self._taken.add(name)
        return name

    def fill(self, page: Page, seen: Flags, which: Ints, answers: Answers, faults: Mapping[int, str]) -> Filled:
        """`which` is each row's case among the answers, and `seen` flags each case's cells that hold a state."""
        if not len(seen):  # every row is invalid, but each still points at a case
            answers = Answers._make(np.zeros((1, *part.shape[1:]), part.dtype) for part in answers)
            seen = np.zeros((1, seen.shape[1]), np.bool_)
        valid = np.ones(len(which), np.bool_)
        valid[list(faults)] = False
        counts = np.where(valid, np.isfinite(answers.logs).sum(axis=1)[which], 0)
        written = np.maximum(counts, 1)
        rows = np.arange(len(which)).repeat(written)
        ranks = ranges(np.zeros_like(written), written)
        cases = which[rows]
        answered = counts[rows] > 0
        reports = which.copy()  # an invalid row has one of its own, after those of the cases
        reports[list(faults)] = len(answers.statuses) + np.arange(len(faults))
        reports = reports[rows]
        notes: dict[str, Cells] = {
            "rank": _unless_unanswered(Numbers(ranks + 1), answered),
            "log_probability": _unless_unanswered(Numbers(answers.logs[cases, ranks]), answered),
            "status": Texts.of(answers.statuses.tolist() + [INVALID] * len(faults))[reports],
            "message": Texts.of([*answers.messages.tolist(), *faults.values()])[reports],
            "observed": _unless_unanswered(self._observed(seen)[cases], valid[rows]),
        }
        values = np.ascontiguousarray(answers.values[cases, ranks].T)
        filled = self._columns(page, rows, values, answered, lambda place: seen[cases, place])
        columns = dict(zip(self._names, filled, strict=True))
        return Filled(page, rows, columns | {name: notes[note] for note, name in self._notes.items()})

    def fill_steps(self, page: Page, seen: Flags, values: NDArray[Any], logs: Floats, status: str) -> Filled:
        """For rows that all have an answer. `seen` is by row and variable, and `values` by new column and row."""
        rows = np.arange(len(logs))
        seen = seen[:, list(self._sheet.columns)]
        alike = len(seen) > 1 and seen.all()
        observed = self._observed(seen[:1] if alike else seen)
        notes: dict[str, Cells] = {
            "log_probability": Numbers(logs),
            "status": self._repeated(status, len(rows)),
            "observed": self._repeated(observed.spellings[0], len(rows)) if alike else observed,
        }
        filled = self._columns(page, rows, values, np.ones(len(rows), np.bool_), lambda place: seen[:, place])
        columns = dict(zip(self._names, filled, strict=True))
        return Filled(page, rows, columns | {self._notes[note]: notes[note] for note in notes})

    def _columns(
        self, page: Page, rows: Ints, values: NDArray[Any], answered: Flags, seen_at: Callable[[int], Flags]
    ) -> Iterator[Cells]:
        if self._derived:
            for made in self._derived.fill(values):
                gaps = None if isinstance(made, list) or not np.isnan(made).any() else np.isnan(made)
                yield _unless_unanswered(Texts.of(made) if isinstance(made, list) else Numbers(made, gaps), answered)
            return
        everywhere = answered.all()
        if self._beliefs:
            gaps = None if everywhere else ~answered
            yield from (Numbers(column, gaps) for column in values)
            return
        for variable, states in zip(self._shown, values, strict=True):
            labels = self._labels[variable][states if everywhere else np.where(answered, states, 0)]
            if variable not in self._own:
                yield _unless_unanswered(labels, answered)
                continue
            # A row without an answer keeps what was typed, and so does any cell that says more than its label.
            own = page.columns[self._own[variable]]
            replaced = answered
            if labels.kind != "text" or self._sheet.variables.matcher(variable).intervals:
                replaced = answered & ~seen_at(self._places[variable])
            if not replaced.all():
                labels = (own if len(own) == len(rows) else own[rows]).replaced(replaced, labels)
            yield labels

    def _observed(self, seen: Flags) -> Texts:
        variables = sorted({*self._sheet.columns, *self._given})
        flags = np.ones((len(seen), len(variables)), np.bool_)
        flags[:, np.searchsorted(variables, list(self._sheet.columns))] = seen
        flags[:, np.searchsorted(variables, self._given)] = True
        names = np.array([self._sheet.variables.names[variable] for variable in variables], object)
        every = names[flags.nonzero()[1]].tolist()
        ends = flags.sum(axis=1).cumsum().tolist()
        return Texts([";".join(every[first:end]) for first, end in zip([0, *ends], ends, strict=False)])


def _is_measured(cells: OwnCells, variables: Variables, variable: int) -> bool:
    """Whether it holds numbers, and none of the intervals' labels."""
    if cells.kind not in ("text", "numbers") or not (intervals := variables.matcher(variable).intervals):
        return False
    if cells.kind == "numbers":
        return True
    texts = cells.first_texts(_SAMPLED_CELLS)
    words = [text for text, number in zip(texts, numbers_in(texts), strict=True) if np.isnan(number)]
    states = (variables.exact_state(variable, word) for word in words)
    if any(state is not None and intervals[state] for state in states):
        return False
    return len(words) < len(texts) or any(quantity_in(unflagged(word)) for word in words)


def _repeated(text: str, count: int) -> Texts:
    return Texts([text], np.zeros(count, np.uint8))


def _unless_unanswered(column: Cells, answered: Flags) -> Cells:
    return column if answered.all() else column.emptied(~answered)
