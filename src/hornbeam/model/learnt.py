"""What a learnt network remembers. Each is JSON in a property, so that it is saved with the model."""

import json
from typing import Any

from hornbeam.model.notes import Notes

RECIPE = "hornbeam_learnt"  # of the network: the options that it was learnt with
UNORIENTED = "hornbeam_unoriented"  # of a variable: the parents whose arcs could as well point the other way
POOLED = "hornbeam_pooled"  # of a variable: the rare labels that its last state stands for
STRAYS = "hornbeam_strays"  # of a variable: the texts among its column's numbers, which were taken as gaps
UNIT = "hornbeam_unit"  # of a variable: what its column's numbers were written with
FLAGGED = "hornbeam_flagged"  # of a variable: whether some of its column's numbers had flags, such as H and L


def _stored(notes: Notes, key: str, kind: type) -> Any:
    try:
        value = json.loads(notes.properties[key]) if key in notes.properties else None
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, kind) else None


def recipe_of(notes: Notes) -> dict[str, Any] | None:
    recipe: dict[str, Any] | None = _stored(notes, RECIPE, dict)
    return recipe


def unoriented_parents(notes: Notes) -> list[str]:
    return list(map(str, _stored(notes, UNORIENTED, list) or ()))


def stray_texts(notes: Notes) -> list[str]:
    return list(map(str, _stored(notes, STRAYS, list) or ()))


def unit_of(notes: Notes) -> str:
    return str(_stored(notes, UNIT, str) or "")


def is_flagged(notes: Notes) -> bool:
    return bool(_stored(notes, FLAGGED, bool))


def pooled_labels(notes: Notes) -> list[str]:
    return list(map(str, _stored(notes, POOLED, list) or ()))
