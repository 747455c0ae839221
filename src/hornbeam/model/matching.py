"""The one rule by which a value, in a finding, a sheet or a frame, is matched to a state."""

import math
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints
from hornbeam.model.genotypes import are_genotypes, genotype_in
from hornbeam.model.intervals import NO_STATE, SEVERAL_STATES, Interval, Ruler, bound_in, interval_in, intervals_of
from hornbeam.model.learnt import is_flagged, pooled_labels, stray_texts, unit_of
from hornbeam.model.notes import Notes

_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_INITIALS = {"y": True, "n": False}
_DECIMAL_COMMA = re.compile(r"\s*[-+]?(\d+,(\d\d?|\d{4,})|0,\d+)\s*")  # with three digits it may group thousands
_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)[ T]00:00:00(\.0+)?")


def number_in(label: str) -> float:
    try:
        return float(label)
    except ValueError:
        return math.nan


def is_gap(value: object) -> bool:
    """None, NaN, NaT or pandas' NA: a value that was not recorded."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, float | np.floating | np.datetime64 | np.timedelta64) and bool(np.isnan(value))


def _folded(label: str) -> str:
    return label.strip().casefold()


def loosely(label: str) -> str:
    """Without letter case, width, extra spaces or a last point. Labels that agree in this are learnt as one."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def _number(label: str) -> Hashable:
    """Whole numbers keep all their digits, so that long codes stay apart."""
    try:
        return int(label)
    except ValueError:
        return None if math.isnan(number := number_in(label)) else number


def _truth(label: str) -> bool | None:
    return _TRUTHS.get(_folded(label))


def _truth_or_initial(label: str) -> bool | None:
    return _INITIALS.get(_folded(label), _truth(label))


def as_yes_or_no(texts: Sequence[str]) -> list[str] | None:
    """Each text as the last of those that give the same answer, if findings would read them all as these two."""
    words = {truth: text for text in texts if (truth := _truth_or_initial(text)) is not None}
    if len(pair := sorted(words.values())) < 2:
        return None
    meant = list(map(StateMatcher(pair, Notes()).matches, texts))
    return [pair[states[0]] for states in meant] if all(meant) else None


def _spellings(text: str) -> Iterator[str]:
    yield text
    if _DECIMAL_COMMA.fullmatch(text):
        yield text.replace(",", ".")
    elif day := _MIDNIGHT.fullmatch(text):
        yield day[1]
    elif not text.isascii():
        yield from (unicodedata.normalize(form, text) for form in ("NFC", "NFD", "NFKC"))


class _Index:
    """States by some spelling of their labels."""

    def __init__(self, spell: Callable[[str], Hashable], keys: Iterable[Hashable]) -> None:
        self._spell = spell
        self.states: dict[Hashable, list[int]] = {}
        for state, key in enumerate(keys):
            if key is not None and key != "":
                self.states.setdefault(key, []).append(state)

    def __call__(self, text: str) -> list[int]:
        return self.states.get(self._spell(text), []) if self.states else []


class StateMatcher:
    """The first of these that fits wins.

    1. The label, exactly; but for outer spaces; but for letter case; or the same number written another way.
    2. The state's title.
    3. True and false for yes and no. Where there are two states, also Y and N; and 1 and 0, unless yes is first.
    4. The number that a file gives as the state's value.
    5. The same interval written another way, or a number in the state's interval.
    6. The same genotype written another way, or a rare label that a learnt network's last state stands for.
    7. The percentage that a fraction stands for.
    8. A number with its thousands grouped, negative as in accounts, or with its learnt column's unit.
    9. A bound such as `<5`, if all that it allows lies in one state's interval.
    10. Any of these with a flag, as in `7.2 H`, if the learnt column had flags.
    11. The label, or a rare one, but for width, extra spaces or a last point.

    Failing those, a decimal comma is read as a point, midnight as its date, and accents in their other Unicode forms.
    """

    def __init__(self, labels: Sequence[str], notes: Notes) -> None:
        self._labels = labels
        self._notes = notes

    @cached_property
    def intervals(self) -> list[Interval | None] | None:
        """Each state's, or None if the variable has none."""
        return intervals_of(self._labels, self._notes.edges)

    @cached_property
    def placeholders(self) -> list[float]:
        """The numbers, such as -999, that stood for gaps where the variable was learnt. They mean no state."""
        return list(filter(math.isfinite, map(number_in, stray_texts(self._notes))))

    @property
    def is_yes_or_no(self) -> bool:
        return len(self._labels) == 2 and set(map(_truth_or_initial, self._labels)) == {True, False}

    @property
    def holds_genotypes(self) -> bool:
        return are_genotypes(self._labels)

    def sides_of(self, number: float) -> list[set[str]] | None:
        """For each state, which of "<", "=" and ">" its values can be to the number. None unless all are numbers."""
        intervals = [own for own in self.intervals or map(interval_in, self._labels) if own]
        return self._sides(number, intervals) if len(intervals) == len(self._labels) else None

    def _sides(self, number: float, intervals: Sequence[Interval | None]) -> list[set[str]]:
        holders = self._matches(repr(number))
        return [
            {side for side, met in (("<", own.low < number), ("=", state in holders), (">", own.high > number)) if met}
            if own
            else set()
            for state, own in enumerate(intervals)
        ]

    def advice_on(self, text: str) -> str:
        """For a value that only seems to mean a state."""
        if number_in(text) in self.placeholders:
            return "; it stood for a gap in the sheet that the model was learnt from, so leave this finding out"
        if self.is_yes_or_no and _number(text) in (0, 1):
            return "; 0 and 1 might be positions, so write the state, or true or false"
        if self.intervals and bound_in(text):
            return "; a bound must lie within one state"
        if self.intervals and "," in text and self._matches(text.replace(",", "")):
            return "; a comma may mark decimals or thousands, so write the number without one"
        return ""

    @cached_property
    def _ruler(self) -> Ruler | None:
        return Ruler(self.intervals) if self.intervals else None

    @cached_property
    def _indexes(self) -> list[_Index]:
        spellings: list[Callable[[str], Hashable]] = [str, str.strip, _folded, _number]
        indexes = [_Index(spell, map(spell, self._labels)) for spell in spellings]
        indexes.append(_Index(_folded, map(_folded, self._notes.state_titles)))
        indexes.append(_Index(_truth, map(_truth, self._labels)))
        if set(map(_number, self._labels)) == {0, 1}:
            indexes.append(_Index(_truth_or_initial, map(_number, self._labels)))
        elif self.is_yes_or_no:
            truths = list(map(_truth_or_initial, self._labels))
            indexes.append(_Index(_truth_or_initial, truths))
            # Beside "yes" as the first state, 0 might be its position.
            if not self._notes.values and (truths[1] or set(map(_folded, self._labels)) == {"true", "false"}):
                indexes.append(_Index(_number, truths))
        indexes.append(_Index(number_in, self._notes.values))
        indexes.append(_Index(interval_in, self.intervals or ()))
        if self.holds_genotypes:
            indexes.append(_Index(genotype_in, map(genotype_in, self._labels)))
        indexes.append(self._pooled(_folded))
        return [index for index in indexes if index.states]

    def _pooled(self, spell: Callable[[str], Hashable]) -> _Index:
        index = _Index(spell, ())
        index.states = {spell(label): [len(self._labels) - 1] for label in pooled_labels(self._notes) if spell(label)}
        return index

    @cached_property
    def _loose_indexes(self) -> tuple[_Index, _Index]:
        return _Index(loosely, map(loosely, self._labels)), self._pooled(loosely)

    def matches(self, value: object) -> list[int]:
        """The states that the value could mean."""
        text = str(value)
        if self.placeholders and number_in(text.replace(",", ".")) in self.placeholders:
            return []
        found = next(filter(None, map(self._matches, _spellings(text))), None)
        found = found or self._as_percentage(text) or self._as_quantity(text) or self._as_bound(text)
        return found or self._without_flag(text) or self._loose_indexes[0](text) or self._loose_indexes[1](text)

    def _without_flag(self, text: str) -> list[int]:
        from hornbeam.model.quantities import unflagged

        return self.matches(bare) if is_flagged(self._notes) and (bare := unflagged(text)) != text else []

    def _quantity(self, text: str) -> float:
        from hornbeam.model.quantities import quantity_in, singular

        if not (found := quantity_in(text)):
            return math.nan
        if found.unit:
            return found.number if singular(found.unit) == singular(unit_of(self._notes)) else math.nan
        return found.number if "," in text or found.number < 0 else math.nan

    def _as_quantity(self, text: str) -> list[int]:
        return [] if math.isnan(number := self._quantity(text)) else self._matches(repr(number))

    def _as_bound(self, text: str) -> list[int]:
        if not (bound := bound_in(text)) or not self.intervals:
            return []
        sign, rest = bound
        limit = next(filter(math.isfinite, [*map(number_in, _spellings(rest)), self._quantity(rest)]), None)
        sides = [] if limit is None else self._sides(limit, self.intervals)
        states = [state for state, own in enumerate(sides) if not own.isdisjoint(sign)]
        return states if len(states) == 1 else []

    @cached_property
    def _percentages(self) -> dict[Hashable, list[int]]:
        return _Index(number_in, (_number(label[:-1]) if label[-1:] == "%" else None for label in self._labels)).states

    def _as_percentage(self, text: str) -> list[int]:
        """A spreadsheet program stores a typed 10% as 0.1. Beside a label 0.1%, that could mean either."""
        number = number_in(text)
        return [] if number in self._percentages else self._percentages.get(float(f"{100 * number:.12g}"), [])

    def _matches(self, text: str) -> list[int]:
        for index in self._indexes:
            if states := index(text):
                return states
        if not self._ruler or not self.intervals:
            return []
        number = number_in(text)
        state = self._ruler.states(np.array([number])).item()
        if state == SEVERAL_STATES:
            return [state for state, own in enumerate(self.intervals) if own and own.low <= number <= own.high]
        return [] if state == NO_STATE else [state]

    def find_numbers(self, numbers: Floats) -> Ints:
        """The state of each number, or -1 where `matches` would not give just one."""
        states = np.maximum(self._ruler.states(numbers), NO_STATE) if self._ruler else np.full(len(numbers), NO_STATE)
        named, meanings = self._named_numbers
        if len(named):
            places = np.searchsorted(named, numbers).clip(max=len(named) - 1)
            states = np.where(named[places] == numbers, meanings[places], states)
        return states

    @cached_property
    def _named_numbers(self) -> tuple[Floats, Ints]:
        """The numbers that may be matched by something other than an interval, and their states."""
        named = np.unique([0, 1, *map(number_in, [*self._labels, *self._notes.state_titles]), *self._notes.values])
        named = named[~np.isnan(named)].astype(np.float64)
        found = (self.matches(int(number) if number.is_integer() else number) for number in named.tolist())
        return named, np.array([states[0] if len(states) == 1 else NO_STATE for states in found])
