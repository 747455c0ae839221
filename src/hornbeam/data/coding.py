"""Makes a variable of a column as people keep it, or says why it is set aside."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints
from hornbeam.data.binning import Spread, count_labels, interval_labels
from hornbeam.data.censoring import Limits, censor, without_signs
from hornbeam.data.columns import GAP, Codes, Column, ColumnBuilder
from hornbeam.data.identifiers import identifies, names_a_numbering
from hornbeam.data.measurements import in_one_unit, says_something, without_flags
from hornbeam.data.spelling import are_codes, numbers_in
from hornbeam.data.texts import Texts
from hornbeam.model.genotypes import are_genotypes, genotype_in, is_no_call
from hornbeam.model.labels import listed
from hornbeam.runtime.settings.learning import ColumnSettings

EMPTY, CONSTANT, IDENTIFIERS = "are empty", "hold one value", "hold identifiers, dates or free text"
PAIRS = "hold two numbers in each cell, such as 120/80 or 3:20, and not one"
_PAIR = re.compile(r"\d{1,3} ?[/:] ?\d{1,3}(?: ?[^\W\d]+)?")
_OTHER = "other"


class Coded(NamedTuple):
    states: list[str]
    codes: Codes
    ordered: bool = False
    steps: tuple[int, ...] = ()  # the states after which the classes change sharply
    pooled: tuple[str, ...] = ()  # the labels that the last state stands for
    unit: str = ""  # that the numbers were written with
    strays: tuple[str, ...] = ()  # placeholders, and the commonest texts among the numbers, in lower case
    words: int = 0  # the last states, which are texts among the numbers and have no place in their order
    flagged: bool = False  # whether some numbers had flags


@dataclass
class Coder:
    settings: ColumnSettings
    bins: int | None = None
    weights: Floats | None = None
    classes: Ints | None = None  # that the intervals should tell apart
    remarks: list[str] = field(default_factory=list)
    _respelt: list[str] = field(default_factory=list)  # columns
    _readings: set[str] = field(default_factory=set)  # of their labels

    def code(self, column: Column) -> Coded | str:
        """Or what such columns do, if it is of no use."""
        if column.kind != "categories" and identifies(column, self.settings):
            return IDENTIFIERS
        column = self._as_called(column)
        if column.kind == "numbers":
            return self._of_numbers(column.name, column.floats())
        codes, labels = column.coded()
        if column.kind == "categories":
            return Coded(labels, codes) if labels else EMPTY
        counts = np.bincount(codes[codes != GAP], minlength=len(labels))
        if (seen := np.count_nonzero(counts)) < 2:
            return CONSTANT if seen else EMPTY
        if seen > self.settings.most_points and (found := self._mostly_numbers(column, labels, counts)):
            return found
        return self._of_text(column.name, codes, labels, counts)

    def code_target(self, column: Column) -> Coded | str:
        """Every class stays, however rare."""
        column = self._as_called(column)
        if column.kind == "numbers" and self._is_measured(column.floats()):
            self.remarks.append(f"the target {column.name!r} is a measurement, so its classes are intervals")
            return self._of_numbers(column.name, column.floats())
        codes, labels = column.coded()
        if column.kind == "categories":
            return Coded(labels, codes) if labels else EMPTY
        counts = np.bincount(codes[codes != GAP], minlength=len(labels))
        if np.count_nonzero(counts) > self.settings.most_points:
            found = self._mostly_numbers(column, labels, counts, as_target=True)
            if found:
                return found
        if not counts.any() or self._seldom_repeats(self._cases(codes, counts)):
            return IDENTIFIERS if counts.any() else EMPTY
        return _keeping(np.flatnonzero(counts), codes, labels)

    def _as_called(self, column: Column) -> Column:
        """With gaps for no-calls, and one label for each genotype, unless all are phased."""
        if column.kind != "text":
            return column
        codes, labels = column.coded()
        if len(labels) > self.settings.most_labels and "." not in labels:
            return column
        called = [label for label in labels if not is_no_call(label, among_genotypes=True)]
        among_genotypes = are_genotypes(called)
        texts = ["" if is_no_call(label, among_genotypes=among_genotypes) else label for label in labels]
        if among_genotypes and not all("|" in label for label in called):
            first = {genotype_in(label): label for label in reversed(called)}
            texts = [text and first[genotype_in(text)] for text in texts]
        if texts == labels:
            return column
        changed = [(label, text) for label, text in zip(labels, texts, strict=True) if label != text]
        self._readings.update(f"{label!r} as {repr(text) if text else 'a gap'}" for label, text in changed)
        self._respelt.append(column.name)
        builder = ColumnBuilder(column.name, [])
        builder.add(Texts([*texts, ""], np.where(codes == GAP, len(texts), codes.astype(np.int64))))
        return builder.finish()

    def closing_remarks(self) -> list[str]:
        """One for all columns, since there may be thousands of markers."""
        readings = ", ".join(sorted(self._readings)[:8]) + ", ..." * (len(self._readings) > 8)
        return [f"the columns {listed(self._respelt)} are read with {readings}"] if self._readings else []

    def _cases(self, codes: Codes, counts: Ints) -> Floats:
        """For each label, its rows, or their weight if that is more."""
        if self.weights is None:
            return counts.astype(np.float64)
        found: Floats = np.maximum(np.bincount(codes + 1, self.weights, len(counts) + 1)[1:], counts)
        return found

    def _seldom_repeats(self, counts: Floats) -> bool:
        seen = np.count_nonzero(counts)
        return bool(2 * seen > counts.sum() and (seen > self.settings.most_points or seen == counts.sum() > 4))

    def _mostly_numbers(
        self, column: Column, labels: list[str], counts: Ints, *, as_target: bool = False
    ) -> Coded | str | None:
        if are_codes(labels):
            return None
        plain = without_flags(labels, counts)
        bare, signs = without_signs(plain)
        numbers, unit = in_one_unit(bare, counts, self.settings.stray_share) or (numbers_in(bare), "")
        if as_target and not self._is_measured(numbers[counts > 0]):
            return None
        limits = censor(numbers, signs, counts)
        strays = np.flatnonzero(np.isnan(numbers) & (counts > 0))
        if not self._are_strays(strays, labels, counts):
            return None
        codes = column.coded()[0]
        found = self._of_numbers(column.name, np.append(numbers, np.nan)[codes], limits)
        if isinstance(found, str):
            return found
        amounts = self._cases(codes, counts)
        least = max(self.settings.least_rows, self.settings.rare_share * amounts.sum())
        common = strays[amounts[strays] >= least].tolist()
        words = [text for text in common if says_something(labels[text], amounts[text] / amounts.sum())]
        for word in words:
            found.codes[codes == word] = len(found.states)
            found.states.append(labels[word])
        strays = np.setdiff1d(strays, words)
        read = "fractions (50% is 0.5)" if unit == "%" else f"numbers in {unit!r}" if unit else "numbers"
        if bounds := [labels[place][:40] for place in signs if np.isinf(numbers[place])]:
            read += f", with the outer intervals for {listed(bounds)}"
        if flagged := [label for label, own in zip(labels, plain, strict=True) if label != own]:
            read += f", without flags as in {flagged[0]!r}"
        if words:
            read += f", with a state for each of {listed([labels[word][:40] for word in words])}"
        if len(strays):
            read += f", with gaps for {listed([labels[stray][:40] for stray in strays.tolist()])}"
        self.remarks.append(f"the column {column.name!r} is read as {read}")
        commonest = strays[np.argsort(-counts[strays], kind="stable")[: self.settings.most_labels]].tolist()
        gaps = (*found.strays, *(labels[stray].casefold() for stray in commonest))
        return found._replace(unit=unit, strays=gaps, words=len(words), flagged=bool(flagged))

    def _are_strays(self, texts: Ints, labels: list[str], counts: Ints) -> bool:
        """Whether these labels leave the column one of numbers. Many with digits, such as `V45.1`, suggest codes."""
        settings = self.settings
        cells, seen = counts[texts].sum(), np.count_nonzero(counts)
        if cells <= max(settings.stray_share * counts.sum(), 1):
            return True
        if 4 * len(texts) > seen or (2 * cells > counts.sum() and seen - len(texts) <= settings.most_points):
            return False
        return sum(any(map(str.isdigit, labels[text])) for text in texts.tolist()) <= settings.few_strays

    def _is_measured(self, numbers: Floats) -> bool:
        """Rather than the numbers of classes."""
        values = np.unique(numbers[np.isfinite(numbers)])
        return len(values) > (self.settings.most_points if (values % 1).any() else self.settings.most_classes)

    def _of_text(self, name: str, codes: Codes, labels: list[str], counts: Ints) -> Coded | str:
        settings = self.settings
        if self._seldom_repeats(amounts := self._cases(codes, counts)):
            return _instead_of_labels(labels, counts)
        common = amounts >= min(settings.least_rows, settings.rare_share * amounts.sum())
        common[np.argsort(-amounts, kind="stable")[settings.most_labels :]] = False
        rare = np.flatnonzero(~common & (counts > 0))
        if len(rare) < 2:
            return _keeping(np.flatnonzero(counts), codes, labels)
        if 2 * amounts[rare].sum() > amounts.sum():
            return _instead_of_labels(labels, counts)
        kept = _keeping(np.flatnonzero(common), codes, labels, rest=int(common.sum()))
        other = _OTHER
        while other in map(str.casefold, labels):
            other += "_rare"
        pooled = tuple(labels[label] for label in rare.tolist())
        self.remarks.append(f"in the column {name!r}, the state {other!r} stands for the rare labels {listed(pooled)}")
        return Coded([*kept.states, other], kept.codes, pooled=pooled)

    def _of_numbers(self, name: str, numbers: Floats, limits: Limits | None = None) -> Coded | str:
        settings = self.settings
        spread = Spread(numbers, self.weights, settings)
        values = spread.values
        if len(values) < 2:
            return CONSTANT if len(values) else EMPTY
        whole = not (values % 1).any()
        if whole and len(values) == spread.rows.sum() > settings.most_points:
            in_a_run = values[-1] - values[0] < 2 * len(values) and len(values) >= 2 * settings.most_points
            if in_a_run or names_a_numbering(name):
                return IDENTIFIERS
        bins = self.bins or self._usual_bins(float(spread.amounts.sum()))
        repeated = spread.amounts.min() >= settings.least_rows and len(values) <= (self.bins or settings.most_points)
        if not limits and (repeated or (whole and len(values) <= min(bins, self.bins or settings.few_points))):
            codes = np.where(np.isfinite(numbers), values.searchsorted(numbers), GAP).astype(np.int16)
            return Coded([repr(value + 0.0).removesuffix(".0") for value in values.tolist()], codes, ordered=True)
        placeholders = spread.placeholders()
        if sure := tuple(filter(placeholders.get, placeholders)):
            self.remarks.append(
                f"in the column {name!r}, what lies far from the rest is read as a gap: {', '.join(sure)}"
            )
            found = self._of_numbers(name, np.where(np.isin(numbers, list(map(float, sure))), np.nan, numbers), limits)
            return found if isinstance(found, str) else found._replace(strays=sure + found.strays)
        for placeholder in placeholders:
            self.remarks.append(
                f"in the column {name!r}, {placeholder} is read as a number; if it stands for a gap, empty those cells"
            )
        if limits:
            spread = Spread(numbers.clip(*limits), self.weights, settings)
        telling = [] if self.classes is None else spread.telling_edges(bins, self.classes)
        edges = spread.filled_in(telling, bins)
        codes = np.zeros(len(numbers), np.int16)
        for edge in edges:
            codes += numbers > edge
        codes[np.isnan(numbers)] = GAP
        labels = count_labels(edges) if spread.are_counts() else interval_labels(edges)
        return Coded(labels, codes, ordered=True, steps=tuple(map(edges.index, telling)))

    def _usual_bins(self, rows: float) -> int:
        rate = self.settings.bins_per_digit if self.classes is None else self.settings.supervised_bins_per_digit
        return max(round(rate * math.log10(max(rows, 1))), 2)


def _instead_of_labels(labels: list[str], counts: Ints) -> str:
    """What a column holds whose labels are too many to learn from."""
    seen = np.flatnonzero(counts)
    some = [labels[label] for label in seen[:: len(seen) // 64 + 1].tolist()]
    return PAIRS if 2 * sum(map(bool, map(_PAIR.fullmatch, some))) > len(some) else IDENTIFIERS


def _keeping(kept: Ints, codes: Codes, labels: list[str], rest: int = GAP) -> Coded:
    if len(kept) == len(labels):
        return Coded(labels, codes)
    places = np.append(np.full(len(labels), rest), GAP).astype(codes.dtype)
    places[kept] = np.arange(len(kept))
    return Coded([labels[label] for label in kept.tolist()], places[codes])
