"""Netica's text format, DNET-1."""

import re
from bisect import bisect_right
from itertools import pairwise

import numpy as np

from hornbeam.formats.draft import Draft, Table, is_number
from hornbeam.formats.grammar import C_COMMENT, Block, Field, parse
from hornbeam.formats.source import Source
from hornbeam.model.network import Network

_RULES = rf"""
    _item: field | block | ";"
    arguments: "(" (WORD | ",")* ")"
    field: WORD "=" (NUMBERS | _value*) ";"
    _value: STRING | WORD | "(" (_value | ",")* ")" | "{{" _item* "}}"
    WORD: /[^\x00-\x20"\/(){{}};=,]+/
    COMMENT: /(?:{C_COMMENT.pattern})/
"""
_INNERMOST_GROUP = re.compile(r"\([^()]*+\)")
_ROUNDING = 1e-7  # Netica keeps single precision


def _words(field: Field | None) -> list[str]:
    return field.words(C_COMMENT, "(),") if field else []


def read_model(source: Source) -> Network:
    source = source.with_plain_spaces()
    nets = [block for block in parse(source, _RULES).blocks() if block.kind == "bnet"]
    if len(nets) != 1:
        raise source.error(nets[1].at if nets else 0, f"expected one 'bnet NAME {{ ... }}', found {len(nets)}")
    with Draft(source) as draft:
        nodes = [block for block in nets[0].blocks() if _is_variable(draft, block)]
        for node in nodes:
            draft.declare(node.at, node.head[1], _states(draft, node))
        for node in nodes:
            _fill(draft.table(node.at, node.head[1], _words(node.field("parents", source))), node)
        return draft.network(" ".join(nets[0].head[1:]))


def _is_variable(draft: Draft, node: Block) -> bool:
    source = draft.source
    if node.kind in ("visual", "user", "define", "param", "nodeset"):
        return False
    if node.kind != "node" or len(node.head) != 2:
        raise source.error(node.at, f"expected 'node NAME', found {' '.join(node.head)[:80]!r}")
    name, kind = node.head[1], node.word("kind", source).lower() or "nature"
    if kind in ("decision", "utility"):
        raise draft.refuse_influence_diagram(node.at, kind, name)
    if kind not in ("nature", "constant", "assume"):
        raise source.error(node.at, f"{name!r} is of the kind {kind.upper()}, which cannot be read")
    if node.arguments:
        raise source.error(node.at, f"{name!r} uses inheritance, which cannot be read; save the network from Netica")
    if any(not is_number(delay) or float(delay) for delay in _words(node.field("delays", source))):
        raise source.error(node.at, f"{name!r} has links with time delays; expand the network in Netica first")
    return kind == "nature"


def _is_continuous(node: Block, source: Source) -> bool:
    return node.word("discrete", source).upper() == "FALSE"


def _states(draft: Draft, node: Block) -> list[str]:
    source, name = draft.source, node.head[1]
    states, titles, levels = (_words(node.field(field, source)) for field in ("states", "statetitles", "levels"))
    if _is_continuous(node, source):
        if not levels and not states:
            raise draft.refuse_continuous(node.at, name)
        levels = [f"{low} to {high}" for low, high in pairwise(levels)]
    if labels := states or (titles if all(titles) else []) or levels:
        return labels
    count = node.word("numstates", source) or str(len(titles))
    if not re.fullmatch(r"[0-9]{1,6}", count) or draft.state_count + int(count) > len(source.text):
        raise source.error(node.at, f"{name!r} cannot have {count[:40]} states: the file is too short for its table")
    return list(map(str, range(int(count))))


def _fill(table: Table, node: Block) -> None:
    if probs := node.field("probs", table.source):
        _fill_probabilities(table, probs)
    elif results := node.field("functable", table.source):
        states = {word: _resulting_state(table, node, word) for word in dict.fromkeys(_words(results))}
        table.fill_certain([states[word] for word in _words(results)], results.at)
    elif equation := node.field("equation", table.source):
        raise table.error("there is only an equation; use 'Equation to Table' in Netica", equation.at)
    else:
        raise table.error("there is neither 'probs' nor 'functable'")


def _fill_probabilities(table: Table, probs: Field) -> None:
    entries, (rows, columns) = table.numbers(_words(probs), probs.at), table.rows.shape
    # Old files leave out each row's last entry. Only their brackets tell that from a table that lacks some rows.
    if len(entries) == rows * (columns - 1) and len(_INNERMOST_GROUP.findall(probs.bare_text(C_COMMENT))) == rows:
        entries = entries.reshape(rows, columns - 1)
        with np.errstate(all="ignore"):
            rest = 1 - entries.sum(axis=1)
        entries = np.column_stack([entries, np.where(rest > _ROUNDING, rest, 0)])
    table.fill(entries, probs.at)


def _resulting_state(table: Table, node: Block, word: str) -> str:
    """A function's result is a state's name, its position as in `#0`, or a value to be found among the levels."""
    states, levels = table.variables.states(table.child), _words(node.field("levels", table.source))
    state = len(states)
    if re.fullmatch(r"#[0-9]{1,7}", word):
        state = int(word[1:])
    elif levels and all(map(is_number, [word, *levels])):
        value, edges = float(word), list(map(float, levels))
        if not _is_continuous(node, table.source):
            state = edges.index(value) if value in edges else state
        elif min(edges) <= value <= max(edges):
            state = min(bisect_right(sorted(edges), value), len(edges) - 1) - 1
            state = state if edges[0] <= edges[-1] else len(edges) - 2 - state
    return states[state] if 0 <= state < len(states) else word
