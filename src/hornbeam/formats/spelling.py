"""How labels and numbers are spelled in a written file.

A label that a format cannot hold is written as an identifier, which any program can read. A property of the variable,
its respelling, keeps the original for our readers: `identifier=percent-encoded label`, first for the variable's name
and then for each changed state. It goes by identifier, so it stays right when another program edits the file.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote

from hornbeam._kernels.arrays import Floats
from hornbeam.model.network import Network

RESPELLING = "hornbeam_labels"
IDENTIFIER = r"[A-Za-z][A-Za-z0-9_]*"
_SIGNS = str.maketrans({"<": " lt ", ">": " gt ", "=": " eq ", "+": " plus "})
_ROWS_AT_ONCE = 4096


class Alphabet(NamedTuple):
    """Patterns for the labels that a format holds as they are, if they are printable and have no outer spaces."""

    names: str
    states: str
    keywords: Sequence[str] = ()


def _identifier(label: str) -> str:
    plain = unicodedata.normalize("NFKD", label.translate(_SIGNS)).encode("ascii", "ignore").decode()
    words = "_".join(re.findall(r"[A-Za-z0-9]+", re.sub(r"^-(?=\d)", "minus ", plain)))
    return words if words[:1].isalpha() else f"x{words}"


def _spelled(labels: Sequence[str], pattern: str, keywords: Sequence[str]) -> list[str]:
    fits = re.compile(pattern).fullmatch
    kept = {label for label in labels if label.isprintable() and label == label.strip() and fits(label)} - {*keywords}
    taken, spelled = {*kept, *keywords}, []
    uses: dict[str, int] = {}
    for label in labels:
        written = label
        if label not in kept:
            written = stem = _identifier(label)
            while written in taken:
                uses[stem] = uses.get(stem, 1) + 1
                written = f"{stem}_{uses[stem]}"
            taken.add(written)
        spelled.append(written)
    return spelled


class Spelling:
    """A network's labels in one format's alphabet."""

    def __init__(self, network: Network, alphabet: Alphabet) -> None:
        self.title = _spelled([str(network.name)], alphabet.names, alphabet.keywords)[0]
        self.names = _spelled(network.names, alphabet.names, alphabet.keywords)
        self.states: list[list[str]] = []
        self.respellings: list[str] = []
        self.changed: dict[str, str] = {}
        for variable, name in enumerate(zip(self.names, network.names, strict=True)):
            labels = network.variables.states(variable)
            self.states.append(_spelled(labels, alphabet.states, alphabet.keywords))
            pairs = [name, *(pair for pair in zip(self.states[-1], labels, strict=True) if pair[0] != pair[1])]
            changed = {label: written for written, label in pairs if written != label}
            self.changed.update(changed)
            self.respellings.append(",".join("=".join(map(_encoded, pair)) for pair in pairs) if changed else "")


def _encoded(label: str) -> str:
    return quote(label, safe="", errors="surrogatepass")


def _decoded(text: str) -> str:
    try:
        return unquote(text, errors="surrogatepass")
    except UnicodeDecodeError:
        return text


def original_labels(name: str, states: Sequence[str], respelling: str) -> tuple[str, list[str]]:
    pairs = [(_decoded(a), _decoded(b)) for pair in respelling.strip().split(",") for a, _, b in [pair.partition("=")]]
    by_state = dict(pairs[1:])
    return dict(pairs[:1]).get(name) or name, [by_state.get(state, state) for state in states]


def written_rows(rows: Floats, separator: str = " ") -> Iterator[str]:
    """Fourteen digits hide the rounding that comes of keeping logarithms, so 0.1 is written as 0.1."""
    layout = separator.join(["%.14g"] * rows.shape[1])
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        for row in rows[first : first + _ROWS_AT_ONCE].tolist():
            yield layout % tuple(row)
