"""Hugin's NET language, as Hugin, SamIam, UnBBayes, bnlearn, aGrUM and pgmpy write it."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from operator import mul

import numpy as np

from hornbeam.formats.draft import Draft, split_numbers
from hornbeam.formats.grammar import Block, parse
from hornbeam.formats.source import Source
from hornbeam.formats.spelling import IDENTIFIER, RESPELLING, Alphabet, Spelling, written_tables
from hornbeam.model.network import Network

_COMMENT = re.compile(r"%[^\r\n]*+")
_COUNTS = ("experience", "fading")
_RULES = rf"""
    _item: field | block | ";"
    arguments: "(" (WORD | BAR | "=" | ";")* ")"
    field: WORD "=" (NUMBERS | _value*) ";"
    _value: STRING | WORD | "(" (_value | "=" | "|")* ")"
    BAR: "|"
    WORD: /[^\x00-\x20"%(){{}};=|]+/
    COMMENT: /{_COMMENT.pattern}/
"""


def read_model(source: Source) -> Network:
    source = source.with_plain_spaces()
    whole, name = parse(source, _RULES), ""
    if classes := [block for block in whole.blocks() if block.kind == "class"]:
        others = [block for block in whole.blocks() if block is not classes[0]]
        if others:
            raise source.error(others[0].at, "a file with a class can hold nothing else, such as a second class")
        whole, name = classes[0], " ".join(classes[0].head[1:])
    with Draft(source) as draft:
        for block in whole.blocks():
            if block.kind == "net":
                name = block.word("name", source)
            elif block.kind != "potential":
                _declare(draft, block)
        for block in whole.blocks():
            if block.kind == "potential":
                _read_potential(draft, block)
        return draft.network(name)


def _declare(draft: Draft, block: Block) -> None:
    source, kinds, name = draft.source, [word.lower() for word in block.head[:-1]], block.head[-1]
    if kinds[-1:] in (["decision"], ["utility"]):
        raise draft.refuse_influence_diagram(block.at, kinds[-1], name)
    if kinds == ["continuous", "node"]:
        raise draft.refuse_continuous(block.at, name)
    if block.kind == "instance":
        raise source.error(block.at, "an instance of another class cannot be read; save the network flattened")
    if kinds not in (["node"], ["discrete", "node"]):
        raise source.error(block.at, f"expected 'node NAME' or 'potential', found {' '.join(block.head)[:80]!r}")
    field = block.field("states", source)
    states = [word for word in field.words(_COMMENT, "(),") if word != ","] if field else []
    if not any(states) and (values := block.field("state_values", source)):
        states = values.words(_COMMENT, "()")
        if block.word("subtype", source) == "interval":
            states = [f"{low} - {high}" for low, high in pairwise(states)]
    elif not any(states) and len(states) > 1:
        states = list(map(str, range(len(states))))
    draft.declare(block.at, name, states, block.word(RESPELLING, source))


def _read_potential(draft: Draft, block: Block) -> None:
    source = draft.source
    table = draft.table(block.at, *block.scope(source))
    if data := block.field("data", source):
        table.fill(table.numbers(split_numbers(" ".join(data.words(_COMMENT, "()"))), data.at), data.at)
    elif formula := block.field("model_data", source):
        raise table.error("there is only a formula (model_data); save the network with its tables", formula.at)
    elif stray := [
        field for field in block.fields() if field.bare_text(_COMMENT).strip("() ") and field.name not in _COUNTS
    ]:
        raise table.error(f"expected 'data', found numbers under {source.token(stray[0].at)}", stray[0].at)
    else:
        table.fill_rest(np.full(table.rows.shape[1], 1 / table.rows.shape[1]))


ALPHABET = Alphabet(
    names=IDENTIFIER,
    states=r"[ !#-\[\]-~]+",  # ASCII without quotes or backslashes, on which readers disagree
    keywords=(
        *("class", "continuous", "data", "decision", "discrete", "function", "instance", "label"),
        *("net", "node", "potential", "states", "temporal", "utility"),
    ),
)


def write_model(network: Network, spelling: Spelling) -> Iterator[str]:
    yield f'net\n{{\n  name = "{spelling.title}";\n}}\n'
    for name, states, respelling in zip(spelling.names, spelling.states, spelling.respellings, strict=True):
        quoted = " ".join(f'"{state}"' for state in states)
        yield f"\nnode {name}\n{{\n  states = ({quoted});\n"
        yield f'  {RESPELLING} = "{respelling}";\n}}\n' if respelling else "}\n"
    for (*parents, child), rows in written_tables(network.graph):
        given = " | " + " ".join(spelling.names[parent] for parent in parents) if parents else ""
        yield f"\npotential ({spelling.names[child]}{given})\n{{\n  data ="
        yield from _bracketed(rows, [len(spelling.states[parent]) for parent in parents])
        yield ";\n}\n"


def _bracketed(rows: Iterator[str], sizes: list[int]) -> Iterator[str]:
    """With one level of brackets for each parent."""
    spans = [1, *accumulate(reversed(sizes), mul)]
    depths = [0] * (spans[-1] + 1)  # how many brackets close, and open again, before each row
    for depth, span in enumerate(spans, 1):
        depths[::span] = [depth] * (spans[-1] // span + 1)
    for row, (opened, closed) in zip(rows, pairwise(depths), strict=True):
        yield f"\n    {' ' * (len(spans) - opened)}{'(' * opened}{row}{')' * closed}"
