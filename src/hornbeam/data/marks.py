"""Whether `1.234` and `1,234` hold decimals or thousands, which the rest of a sheet may show."""

import re
from collections.abc import Iterable

from hornbeam.data.spelling import GAPS, LIKE_A_NUMBER
from hornbeam.data.texts import END_MARK, OwnCells, Texts
from hornbeam.errors import InputError

SAMPLED_CELLS = 64  # of a column
_OTHER = {".": ",", ",": "."}
# Each is filled in with a mark, and matches a whole cell of packed texts. A unit may follow the number.
_UNIT = rb"(?=[^\d.,\xff]{0,12}\xff)"
_SURE_DECIMAL = rb"\xff *[-+]?(?:\d*[%b](?:\d\d?|\d{4,})|(?:0|\d{4,})[%b]\d+)" + _UNIT
_BOUND = rb"(?:(?:[<>]=?|\xe2\x89[\xa4\xa5]) *)?"
_GROUPED = rb"\xff *" + _BOUND + rb"[-+]?[1-9]\d{0,2}(?:[%b]\d{3}){1,2}(?:[%b]\d+)?" + _UNIT
_EITHER_POINT = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_SMALL = re.compile(r"\d{1,3}")


def _surely_marks_decimals(mark: str, packed: bytes) -> bool:
    return bool(re.search(_SURE_DECIMAL % (mark.encode(), mark.encode()), END_MARK + packed))


def decimal_mark(columns: Iterable[list[str]], possible: str) -> str:
    """The one that the columns of numbers use, as `70,5` shows; empty if they show neither or both."""
    shown: set[str] = set()
    for cells in columns:
        packed = Texts(cells).packed
        marks = [mark for mark in _OTHER.keys() - shown if _surely_marks_decimals(mark, packed)]
        if marks and all(_is_one_number(cell) or cell.strip().lower() in GAPS for cell in cells):
            shown.update(marks)
    return shown.pop() if len(shown) == 1 and shown <= set(possible) else ""


def _is_one_number(cell: str) -> bool:
    """Unlike a list of answers, such as `1,2,4`."""
    return bool(LIKE_A_NUMBER.fullmatch(cell)) and not re.search(r"([.,])\d\d?\1", cell)


def in_plain_numbers(name: str, cells: OwnCells, decimal: str) -> OwnCells:
    """The column, with those numbers spelt plainly that only the sheet's decimal mark makes clear."""
    if not decimal or not isinstance(cells, Texts):
        _refuse_unclear_points(name, cells.first_texts(SAMPLED_CELLS) if cells.kind == "text" else [])
        return cells
    packed = cells.packed
    grouping = _OTHER[decimal]
    if grouping.encode() in packed:
        if _surely_marks_decimals(grouping, packed):
            return cells
        pattern = _GROUPED % (grouping.encode(), decimal.encode())
    elif decimal == "," and b"," in packed and not _surely_marks_decimals(",", packed):
        pattern = _GROUPED % (b",", b".")
    else:
        return cells

    def plain(found: re.Match[bytes]) -> bytes:
        number = found[0].replace(grouping.encode(), b"")
        return found[0] if number.count(b",") > 1 else number.replace(b",", b".")

    respelt, count = re.subn(pattern, plain, END_MARK + packed)
    return Texts(list(map(bytes.decode, respelt.split(END_MARK)[1:-1])), cells.places) if count else cells


def _refuse_unclear_points(name: str, texts: list[str]) -> None:
    """Where whole hundreds stand beside numbers that all have three digits after a point."""
    pointed = list(filter(_EITHER_POINT.fullmatch, texts))
    others = [text for text in texts if text not in pointed and text.lower() not in GAPS] if pointed else []
    if all(map(_SMALL.fullmatch, others)) and (hundreds := [text for text in others if len(text) == 3]):
        raise InputError(
            f"in the column {name!r}, the point in {pointed[0]!r} may mark decimals or thousands; "
            f"take out such points, or else write {hundreds[0]!r} as '{hundreds[0]}.0'"
        )
