"""Lists of labels: in messages, and searched by glob."""

import fnmatch
import re
from collections.abc import Sequence

from hornbeam.errors import InputError

_MOST_LISTED = 12
_MOST_COMPARED = 20_000  # finding near misses costs about 10 microseconds a name


def listed(labels: Sequence[str]) -> str:
    """Labels for a message: quoted, and cut short if there are many."""
    shown = ", ".join(map(repr, labels[:_MOST_LISTED]))
    return shown if len(labels) <= _MOST_LISTED else f"{shown}, ... ({len(labels):,} in all)"


def nearest(typed: str, labels: Sequence[str], kind: str) -> str:
    """A hint that names the labels most like `typed`, or else lists them."""
    import difflib

    by_folded = {label.casefold(): label for label in labels[:_MOST_COMPARED]}
    if close := difflib.get_close_matches(typed.strip().casefold()[:200], by_folded, n=3):
        return f"did you mean {' or '.join(repr(by_folded[label]) for label in close)}?"
    return f"the {kind} are {listed(labels)}"


def is_glob(name: str) -> bool:
    return any(wildcard in name for wildcard in "*?[")


def matching(glob: str, names: Sequence[str], kind: str) -> list[int]:
    """Brackets are read as themselves first, since plates put them in names. Letter case counts if it can."""
    for flags in (re.NOFLAG, re.IGNORECASE):
        for reading in (glob.replace("[", "[[]"), glob):
            pattern = re.compile(fnmatch.translate(reading), flags)
            if found := [place for place, name in enumerate(names) if pattern.match(name)]:
                return found
    raise InputError(f"no {kind} matches {glob!r}; {nearest(glob, names, kind + 's')}")
