"""How people spell gaps and numbers in cells."""

import datetime
import math
import re
import unicodedata
from itertools import compress

import numpy as np

from hornbeam._kernels.arrays import Flags, Floats
from hornbeam._kernels.formats.sheets import read_numbers
from hornbeam._kernels.jit import compiled, runs_compiled
from hornbeam.data.texts import END_MARK, OwnCells, Texts

_USUAL_GAPS = ("", "na", "?", "*", "n/a", "#n/a", "nan", "null")
_FAILED_FORMULAS = ("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!", "#error!")
GAPS = frozenset([*_USUAL_GAPS, *_FAILED_FORMULAS])
EITHER_COMMA = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # a decimal mark, or one that groups thousands
LIKE_A_NUMBER = re.compile(r"\s*+[-+\u2212]?[\d.,\s]*\d([eE][-+]?\d+)?\s*")  # with any marks between its digits
_CODE = re.compile(r"0\d{3,}")
_PLAIN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_DECIMAL_COMMA = re.compile(rb"[-+]?(\d*|[1-9]\d{0,2}([. ]\d{3})+),\d+([eE][-+]?\d+)?")
_GROUPING_COMMA = re.compile(rb"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_GROUPING_SPACE = re.compile(rb"[-+]?[1-9]\d{0,2}( \d{3})+(\.\d*)?")
_ENDLESS = re.compile(rb"[-+]?inf(inity)?", re.IGNORECASE)
_IN_GAPS = "".join(_USUAL_GAPS).encode()
_BESIDE_DECIMAL_COMMAS = b"0123456789,+-eE" + END_MARK + _IN_GAPS + _IN_GAPS.upper()
_SURE_DECIMAL = re.compile(rb"\xff[-+]?(\d*,(\d\d?|\d{4,})|0,\d+)\xff")
_OTHER_COMMA = re.compile(rb",(?:\D|\d{3},)")
_SHAPE = bytes.maketrans(b"23456789", b"11111111")  # a column has few shapes of number, and each is judged once


def cell_text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return "" if value is None else str(value)


def are_gaps(texts: list[str]) -> Flags:
    return np.fromiter(map(GAPS.__contains__, map(str.lower, map(str.strip, texts))), np.bool_, len(texts))


def are_codes(texts: list[str]) -> bool:
    """Such as postcodes: digits of one length, four or more, where a first 0 shows that they measure nothing."""
    if not any(map(_CODE.fullmatch, texts)):
        return False
    codes = list(compress(texts, ~are_gaps(texts)))
    return len(set(map(len, codes))) == 1 and all(map(str.isdigit, codes))


def numbers_of(cells: OwnCells) -> Floats:
    """NaN where a cell holds no number."""
    if (numbers := cells.floats()) is not None:
        return numbers.copy()  # which a kernel may take
    texts = cells.texts()
    return numbers_in(texts).take(texts.places)


def numbers_in(texts: Texts | list[str]) -> Floats:
    """For each spelling, or NaN. What the comma of `1,234` means is seen from the others, or else it is no number."""
    texts = texts if isinstance(texts, Texts) else Texts(texts)
    if _has_only_decimal_commas(packed := texts.packed):
        return _plain_numbers(Texts(packed.replace(b",", b"."), count=texts.count))
    found = _plain_numbers(texts)
    others = np.flatnonzero(np.isnan(found))
    cells = texts.spellings_at(others) if len(others) else []
    whole = "".join(cells)
    if not whole.isascii():  # for wide digits, spaces that do not break, and a true minus sign
        cells = [unicodedata.normalize("NFKC", cell).replace("\u2212", "-") for cell in cells]
    elif "," not in whole and " " not in whole and whole.isprintable() and "inf" not in whole.lower():
        return found
    found[others] = _plain_numbers(Texts(_respelled(list(map(str.strip, cells)))))
    return found


def _has_only_decimal_commas(packed: bytes) -> bool:
    """A quick look, which spares much of Europe's sheets a look at each cell."""
    if b"," not in packed or packed.translate(None, _BESIDE_DECIMAL_COMMAS):
        return False
    return bool(_SURE_DECIMAL.search(END_MARK + packed)) and not _OTHER_COMMA.search(packed)


def _plain_numbers(texts: Texts) -> Floats:
    """The kernel is worth loading only for many."""
    if not runs_compiled(texts.count):
        return np.array([float(text) if _PLAIN.fullmatch(text) else math.nan for text in texts.spellings])
    numbers = np.empty(texts.count)
    compiled(read_numbers)(np.frombuffer(texts.packed, np.uint8), numbers)
    return numbers


def _respelled(cells: list[str]) -> list[str]:
    """Numbers as plain ones, and other texts as they are."""
    shapes = Texts(cells).packed.translate(_SHAPE).split(END_MARK)
    distinct = set(shapes)
    decimal = set(filter(_DECIMAL_COMMA.fullmatch, distinct))
    grouping = set(filter(_GROUPING_COMMA.fullmatch, distinct))
    either = decimal & grouping
    decimal -= either
    grouping -= either
    if bool(decimal) != bool(grouping):
        (decimal or grouping).update(either)
    grouping.update(filter(_GROUPING_SPACE.fullmatch, distinct))
    endless = set(filter(_ENDLESS.fullmatch, distinct))

    def plain(cell: str, shape: bytes) -> str:
        if shape in decimal:
            return cell.replace(".", "").replace(" ", "").replace(",", ".")
        if shape in grouping:
            return cell.replace(",", "").replace(" ", "")
        return f"{'-' * cell.startswith('-')}1e999" if shape in endless else cell

    return list(map(plain, cells, shapes)) if decimal or grouping or endless else cells
