"""A column of a dataset, and how its kind is told from its cells."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.arrays import Flags, Floats
from hornbeam.data.spelling import EITHER_COMMA, are_codes, are_gaps, numbers_in
from hornbeam.data.texts import OwnCells, Texts
from hornbeam.model.matching import as_yes_or_no, loosely
from hornbeam.model.variables import listed

Kind = Literal["numbers", "text", "booleans", "categories"]
Codes = NDArray[np.signedinteger[Any]]

GAP = -1
_SAMPLED_CELLS = 256  # which show whether a column's cells repeat
_MOST_FOLDED = 10_000  # labels. More are identifiers, in which case may matter
_INITIALS = re.compile(r"(?!TRUE|FALSE|YES)[A-Z]{2,5}")  # among which NA may be North America, or Namibia
_GENOTYPE = re.compile(r"(?:([a-z])/?\1 ?)+")


@dataclass(frozen=True)
class Column:
    """Either a number for each row, or a code for each row and a label for each code."""

    name: str
    kind: Kind
    _cells: NDArray[Any]
    _labels: list[str] | None = None

    def __len__(self) -> int:
        return len(self._cells)

    def gaps(self) -> Flags:
        found: Flags = np.isnan(self._cells) if self._labels is None else self._cells == GAP
        return found

    def floats(self) -> Floats:
        """NaN for a gap, and for a label that is no number. Booleans are 0 and 1. Do not write to it."""
        if self._labels is None:
            return self._cells
        numbers = np.arange(2.0) if self.kind == "booleans" else numbers_in(self._labels)
        found: Floats = np.append(numbers, np.nan)[self._cells]
        return found

    def coded(self) -> tuple[Codes, list[str]]:
        """Each row's place among the labels, or GAP, in the smallest type that holds it. Do not write to it.

        Numbers and text are in rising order, and categories in their own, with those that no row has.
        """
        if self._labels is not None:
            return self._cells, list(self._labels)
        numbers, codes = _ranked(self._cells)
        return codes, _spell(numbers)

    def take(self, rows: NDArray[Any]) -> "Column":
        """The labels stay, also those that none of these rows has."""
        return Column(self.name, self.kind, self._cells[rows], self._labels)


def _narrow(codes: NDArray[Any], count: int) -> Codes:
    return codes.astype(np.min_scalar_type(-count - 1), copy=False)


def _ranked(values: Floats) -> tuple[Floats, Codes]:
    gaps = np.isnan(values)
    numbers = np.unique(values[~gaps])
    return numbers, _narrow(np.where(gaps, GAP, numbers.searchsorted(values)), len(numbers))


def _spell(numbers: Floats) -> list[str]:
    return [repr(number).removesuffix(".0") for number in (numbers + 0.0).tolist()]


class ColumnBuilder:
    """Takes a column a piece at a time, and holds each piece as codes or as numbers, never as a text for each cell."""

    def __init__(self, name: str, remarks: list[str], states: Sequence[str] = ()) -> None:
        """A label in `states` is no gap, though it be `NA`."""
        self._name = name
        self._states = {state.casefold() for state in compress(states, are_gaps(list(states)))}
        self._remarks = remarks
        self._pieces: list[Texts | Floats] = []
        self._is_categorical = False
        self._categories: list[str] | None = None
        self._expected: list[str] = []

    def add(self, cells: OwnCells) -> None:
        self._is_categorical = cells.kind == "categories"
        self._categories = cells.categories()
        piece = cells.for_dataset(self._expected)
        if isinstance(piece, Texts):
            if cells.kind == "text" and (numbers := _varied_numbers(piece)) is not None:
                piece = numbers
            else:
                self._expected = list(filter(None, piece.spellings)) if piece.count <= _SAMPLED_CELLS else []
                piece = Texts(piece.spellings, _narrow(piece.places, piece.count))
        self._pieces.append(piece)

    def finish(self) -> Column:
        pieces, self._pieces = self._pieces, []
        coded = [piece for piece in pieces if isinstance(piece, Texts)]
        if not coded:
            return Column(self._name, "numbers", _joined(pieces, np.zeros(0)))
        if (labels := self._categories) is not None:
            codes = np.tile(np.append(np.arange(len(labels)), GAP), len(pieces))
            return Column(self._name, "categories", _joined(pieces, _narrow(codes, len(labels))), labels)
        texts = [text for piece in coded for text in piece.spellings]
        if self._is_categorical:
            return self._labelled("categories", pieces, texts)
        texts = list(map(str.strip, texts))
        if not all(map(str.isascii, texts)):
            texts = [unicodedata.normalize("NFC", text) for text in texts]
        gaps = are_gaps(texts)
        if self._states:
            gaps &= [text.casefold() not in self._states for text in texts]
        numbers = numbers_in(texts)
        are_strays = ~gaps & (np.isnan(numbers) | (len(coded) == len(pieces) and are_codes(texts)))
        if not are_strays.any():
            if len(coded) < len(pieces):
                return Column(self._name, "numbers", _joined(pieces, numbers))
            distinct, codes = _ranked(numbers)
            return Column(self._name, "numbers", _joined(pieces, codes), _spell(distinct))
        if len(coded) < len(pieces):
            self._pieces = [piece if isinstance(piece, Texts) else _as_texts(piece) for piece in pieces]
            return self.finish()
        if all(EITHER_COMMA.fullmatch(text.lstrip("<>≤≥= ")) for text in compress(texts, are_strays)):
            unclear = texts[are_strays.argmax()]
            self._remarks.append(
                f"the column {self._name!r} is read as text: the comma in {unclear!r} may mark decimals or thousands"
            )
        if "NA" in texts and not self._states and all(map(_INITIALS.fullmatch, compress(texts, ~gaps))):
            self._remarks.append(f"in the column {self._name!r}, 'NA' is read as a gap; if it is a label, spell it out")
        for place in np.flatnonzero(gaps).tolist():
            texts[place] = ""
        return self._of_text(pieces, texts)

    def _of_text(self, pieces: list[Any], texts: list[str]) -> Column:
        if all(text.lower() in ("", "false", "true") for text in texts):
            return self._labelled("booleans", pieces, list(map(str.title, texts)), ["False", "True"])
        column = self._labelled("text", pieces, texts)
        return column if len(texts) > _MOST_FOLDED else self._in_two_words(self._in_one_case(column))

    def _labelled(self, kind: Kind, pieces: list[Any], texts: list[str], labels: list[str] | None = None) -> Column:
        labels = labels or sorted(filter(None, dict.fromkeys(texts)))
        places = dict(zip(["", *labels], range(GAP, len(labels)), strict=True))
        codes = np.fromiter(map(places.__getitem__, texts), np.int64, len(texts))
        return Column(self._name, kind, _joined(pieces, _narrow(codes, len(labels))), labels)

    def _in_one_case(self, column: Column) -> Column:
        """`yes` and `Yes` become the commoner of them. Alleles and genotypes, such as `Aa` and `AA`, stay apart."""
        codes, labels = column.coded()
        folded = list(map(loosely, labels))
        may_be_alleles = len(set(folded)) == 1 and folded[0] not in ("yes", "no")
        if may_be_alleles or len(set(folded)) == len(labels) or all(map(_GENOTYPE.fullmatch, folded)):
            return column
        counts = np.bincount(codes[codes != GAP], minlength=len(labels))
        commonest = {folded[code]: labels[code] for code in np.argsort(counts, kind="stable").tolist()}
        rarer = [label for label, key in zip(labels, folded, strict=True) if commonest[key] != label]
        self._remarks.append(
            f"in the column {self._name!r}, letter case, width, spaces and a last point are ignored in {listed(rarer)}"
        )
        texts = [*(commonest[key] for key in folded), ""]
        return self._labelled("text", [Texts(texts, codes)], texts)

    def _in_two_words(self, column: Column) -> Column:
        """`Y`, `yes` and `true` become the commonest of them."""
        codes, labels = column.coded()
        if len(labels) <= 2 or not as_yes_or_no(labels):
            return column
        rising = [
            labels[code]
            for code in np.argsort(np.bincount(codes[codes != GAP], minlength=len(labels)), kind="stable").tolist()
        ]
        words = dict(zip(rising, as_yes_or_no(rising) or rising, strict=True))
        if readings := [f"{label!r} is read as {word!r}" for label, word in words.items() if label != word]:
            self._remarks.append(f"in the column {self._name!r}, {', '.join(readings)}")
        texts = [*map(words.__getitem__, labels), ""]
        return self._labelled("text", [Texts(texts, codes)], texts)


def _as_texts(numbers: Floats) -> Texts:
    distinct, codes = _ranked(numbers)
    return Texts([*_spell(distinct), ""], codes)


def _varied_numbers(cells: Texts) -> Floats | None:
    """If the cells are numbers and gaps that seldom repeat, for which codes would be slow and large."""
    if len(cells) < _SAMPLED_CELLS or 4 * cells.count <= _SAMPLED_CELLS:
        return None
    if np.isnan(numbers_in(cells.first_texts(_SAMPLED_CELLS // 16))).all() or are_codes(
        cells.first_texts(_SAMPLED_CELLS)
    ):
        return None
    numbers = numbers_in(cells)
    others = np.flatnonzero(np.isnan(numbers))
    return numbers.take(cells.places) if not len(others) or are_gaps(cells.spellings_at(others)).all() else None


def _joined(pieces: list[Texts | Floats], meanings: NDArray[Any]) -> NDArray[Any]:
    """`meanings` has an item for each spelling of each coded piece."""
    parts = [meanings[:0]]
    first = 0
    for piece in pieces:
        if isinstance(piece, Texts):
            parts.append(meanings[first : first + piece.count].take(piece.places))
            first += piece.count
        else:
            parts.append(piece)
    return parts[1] if len(parts) == 2 else np.concatenate(parts)
