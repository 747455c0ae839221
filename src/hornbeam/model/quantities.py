"""Numbers that are written with a unit, such as `70.5 kg`, `$1,200` and `23%`, or with a flag, as in `7.2 H`."""

import re
from typing import NamedTuple

_QUANTITY = re.compile(
    r"(?P<sign>[-+]?)(?P<currency>[$€£¥₹]?)\s?(?P<number>[-+]?[\d.,]{0,40}\d(?:[eE][-+]?\d+)?)\s?"
    r"(?P<unit>[%$€£¥₹]|(?:°|[^\W\d_])(?:[^\W\d_]|[°/ .]){0,11}[23]?)?"
)
_OWED = re.compile(r"^\(([^()]+)\)$|^([\d.,]+)-$")  # how accounts write a negative number
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_EITHER_COMMA = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUPING_CURRENCIES = ("$", "£", "¥", "₹")  # before a number, whose comma then marks no decimals
_FLAG = r"HH?|LL?|(?i:high|low)|[*!↑↓]{1,3}"
_FLAGGED = re.compile(
    rf"(?:[~≈] ?)?([-+<>≤≥= ]*[.,]?\d.{{0,40}}?)(?:(?:(?<=[\d%])| )(?:{_FLAG})| ?[(\[](?:{_FLAG})[)\]])?"
)


class Quantity(NamedTuple):
    number: float  # a percentage is its fraction, as in a spreadsheet program
    unit: str  # empty for a bare number


def unflagged(text: str) -> str:
    """Without a laboratory's mark for high or low, or a sign for roughly. An `L` may instead be litres."""
    if text[-1:].isdigit() and text[:1].isdigit():  # which spares a column of dates the pattern
        return text
    return found[1].rstrip() if (found := _FLAGGED.fullmatch(text.strip())) else text


def singular(unit: str) -> str:
    """`days` and `day` are one unit, but not `ms` and `m`."""
    return unit.removesuffix("s") if len(unit) > 2 and unit.isalpha() else unit


def quantity_in(text: str) -> Quantity | None:
    """None for other text, and where a comma may mark decimals or thousands."""
    found = _QUANTITY.fullmatch(_OWED.sub(r"-\1\2", text.strip().replace("\u2212", "-")))
    if not found or (found["currency"] and found["unit"]):
        return None
    digits = found["sign"] + found["number"]
    if _EITHER_COMMA.fullmatch(digits) and found["currency"] not in _GROUPING_CURRENCIES:
        return None
    unit = found["currency"] or found["unit"] or ""
    try:
        number = float(digits.replace(",", "" if _GROUPED.fullmatch(digits) else "."))
    except ValueError:
        return None
    return Quantity(float(f"{number / 100:.15g}") if unit == "%" else number, unit)
