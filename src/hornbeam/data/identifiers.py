"""Columns that say whose row it is. Learning from one memorises the sheet, and folds that split one leak."""

import re

import numpy as np

from hornbeam.data.columns import GAP, Column
from hornbeam.runtime.settings.learning import ColumnSettings

_NUMBERING = "id|no|nr|num|number|key|code|ref|index|serial"
_NAMES_AN_ID = re.compile(r"(?i:(?:^|[\W_])id\W*$)|[a-z]I[Dd]$")
_NAMES_A_NUMBERING = re.compile(rf"(?i:(?:^|[\W_])(?:{_NUMBERING})\W*$)|{_NAMES_AN_ID.pattern}")
_NAMES_INDIVIDUALS = re.compile(
    rf"(?i)(?:(?:patient|subject|participant|person|individual|animal|customer)[\W_]*(?:{_NUMBERING})?"
    r"|i?id|mrn|u?subjid)\W*"
)


def names_a_numbering(name: str) -> bool:
    """Which a measurement's name may do too, as in `Body mass index`."""
    return bool(_NAMES_A_NUMBERING.search(name))


def identifies(column: Column, settings: ColumnSettings) -> bool:
    """By its name, though its cells may repeat. A `Site ID` with few enough labels is rather a category."""
    if _NAMES_INDIVIDUALS.fullmatch(column.name):
        most = settings.most_points
    elif _NAMES_AN_ID.search(column.name):
        most = settings.most_labels
    else:
        return False
    if column.kind == "numbers" and (np.modf(column.floats())[0] > 0).any():
        return False
    codes, labels = column.coded()
    is_numbered = any(map(re.compile(r"\d").search, labels))
    return is_numbered and bool(np.count_nonzero(np.bincount(codes[codes != GAP])) > most)
