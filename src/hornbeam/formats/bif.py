"""The Bayesian Interchange Format, as bnlearn, JavaBayes, aGrUM and pgmpy write it."""

import re
from typing import NamedTuple

import numpy as np

from hornbeam._kernels import bif
from hornbeam._kernels.arrays import Floats, starts
from hornbeam._kernels.jit import plan, sized
from hornbeam.errors import InputError, ModelError
from hornbeam.formats.source import Source
from hornbeam.model.network import Network
from hornbeam.model.tables import Family, describe_row, factor_graph, find_parents, table_shape
from hornbeam.model.variables import Variables, listed, nearest

_COMMENT = rb"//[^\r\n]*+|/\*.*?(?:\*/|\Z)"
_STRING = rb'"[^"\r\n]*+"'
_BLANK = rb"(?:[\s;]++|" + _COMMENT + rb")*+"


def _pattern(body: bytes) -> re.Pattern[bytes]:
    return re.compile(_BLANK + body, re.DOTALL | re.IGNORECASE)


def _up_to(closing: bytes) -> bytes:
    """Everything before a closing mark that is outside strings and comments."""
    return rb'((?:[^"/' + closing + rb"]++|" + _STRING + rb"|" + _COMMENT + rb'|["/])*+)'


_WORD = _pattern(rb"([a-z]+\b|[{}(]|\Z)?")
_NAME = _pattern(_up_to(rb"{};") + rb"\{")
_TYPE = _pattern(rb"discrete" + _BLANK + rb"(?:\[\s*(\d{1,18})\s*\])?" + _BLANK + rb"\{" + _up_to(rb"{}") + rb"\}")
_SCOPE = _pattern(rb"\(" + _up_to(rb"{};") + rb"\{")
_PROPERTY = re.compile(rb'(?:[^";]++|' + _STRING + rb'|")*+;')
_STRING_OR_COMMENT = re.compile(rb"(" + _STRING + rb")|" + _COMMENT, re.DOTALL)
_BETWEEN_COMMAS = re.compile(r'\s*(?:"([^"]*)"|([^,"]*[^,\s"]))')
_BETWEEN_BLANKS = re.compile(r'"([^"]*)"|([^,\s"]+)')
_CHILD_AND_PARENTS = re.compile(r'\s*("[^"]*"|[^|"]*)\s*\|(.*)', re.DOTALL)


def _uncommented(text: bytes) -> str:
    return (_STRING_OR_COMMENT.sub(rb"\1 ", text) if b"/" in text else text).decode().strip()


def _labels(text: str, pattern: re.Pattern[str]) -> list[str]:
    return [quoted or bare for quoted, bare in pattern.findall(text)]


class _Block(NamedTuple):
    """A probability block whose rows are still to be read."""

    at: int
    scope: str
    body: int


class _Reader:
    """Variables may be declared after the tables that name them, so a first pass only notes where each table is."""

    def __init__(self, source: Source) -> None:
        self.source, self.text, self.at = source, source.array, 0
        self.name = source.name
        self.names: list[str] = []
        self.states: list[list[str]] = []
        self.blocks: list[_Block] = []
        self.place_of: dict[str | None, int] = {}  # for messages: a variable's table, or else its declaration

    def read(self) -> Network:
        while keyword := self._word("network", "variable", "probability", ""):
            {"network": self._network, "variable": self._variable, "probability": self._note_block}[keyword]()
        if not self.names:
            raise self.source.error(0, "the file declares no variables")
        try:
            variables = Variables(self.names, self.states)
            graph = factor_graph(variables, self._families(variables))
        except ModelError as error:
            raise ModelError(
                str(self.source.error(self.place_of[error.variable], str(error))), error.variable
            ) from None
        return Network.from_graph(self.name, variables, graph, directed=True)

    def _unexpected(self, wanted: str) -> InputError:
        found = _WORD.match(self.source.text, self.at)
        assert found
        at = found.end() if found[1] is None else found.start(1)
        return self.source.error(at, f"expected {wanted}, found {self.source.token(at)}")

    def _take(self, pattern: re.Pattern[bytes], wanted: str) -> re.Match[bytes]:
        found = pattern.match(self.source.text, self.at)
        if not found:
            raise self._unexpected(wanted)
        self.at = found.end()
        return found

    def _word(self, *choices: str) -> str:
        """The next of these keywords or marks, where "" is the end of the file. Properties are passed over."""
        while True:
            found = _WORD.match(self.source.text, self.at)
            assert found
            word = None if found[1] is None else found[1].decode().lower()
            if word != "property" and word not in choices:
                raise self._unexpected(" or ".join(repr(choice) for choice in choices if choice))
            self.at = found.end()
            if word != "property":
                return word
            self._take(_PROPERTY, "a property that ends in ';'")

    def _name(self) -> str:
        return _uncommented(self._take(_NAME, "a name and then '{'")[1]).strip('"')

    def _network(self) -> None:
        if (name := self._name()) not in ("", "unknown"):
            self.name = name
        self._word("}")

    def _variable(self) -> None:
        at, name = self.at, self._name()
        if not name:
            raise self.source.error(at, "a variable has no name")
        self._word("type")
        found = self._take(_TYPE, f"'discrete [ n ] {{ states }}' for {name!r}")
        text = _uncommented(found[2])
        labels = _labels(text, _BETWEEN_COMMAS if "," in text else _BETWEEN_BLANKS)
        if found[1] and int(found[1]) != len(labels):
            readings = (_labels(text, pattern) for pattern in (_BETWEEN_BLANKS, _BETWEEN_COMMAS))
            labels = next((reading for reading in readings if len(reading) == int(found[1])), labels)
            if int(found[1]) != len(labels):
                cause = f"variable {name!r} declares {int(found[1])} states, but lists {len(labels)}"
                raise self.source.error(found.start(2), cause)
        self._word("}")
        self.names.append(name)
        self.states.append(labels)
        self.place_of[name] = at

    def _note_block(self) -> None:
        at, scope = self.at, _uncommented(self._take(_SCOPE, "'( variable | parents ) {'")[1])
        if not scope.endswith(")"):
            raise self.source.error(at, "expected '( variable | parents ) {'")
        self.blocks.append(_Block(at, scope[:-1], self.at))
        self.at = sized(bif.skip_block)(self.text, self.at)

    def _scope(self, block: _Block, variables: Variables) -> tuple[int, list[int]]:
        def names_in(text: str) -> list[str]:
            spaced = _labels(text, _BETWEEN_COMMAS)
            known = all(variables.exact_variable(name) is not None for name in spaced)
            return spaced if known else _labels(text, _BETWEEN_BLANKS)

        barred = _CHILD_AND_PARENTS.fullmatch(block.scope)
        names = [barred[1].strip().strip('"'), *names_in(barred[2])] if barred else names_in(block.scope) or [""]
        child = variables.exact_variable(names[0])
        if child is None:
            hint = nearest(names[0], variables.names, "variables")
            raise self.source.error(block.at, f"there is a table for {names[0]!r}, which is not declared; {hint}")
        self.place_of[names[0]] = block.at
        return child, find_parents(variables, child, names[1:])

    def _families(self, variables: Variables) -> list[Family]:
        spelled = [label.encode() for labels in self.states for label in labels]
        letters = np.frombuffer(b"".join(spelled), np.uint8)
        labels = bif.Labels(variables.state_start, starts(np.fromiter(map(len, spelled), np.int64)), letters)
        families: dict[int, Family] = {}
        entries = 0
        for block in self.blocks:
            child, parents = self._scope(block, variables)
            if child in families:
                raise self.source.error(block.at, f"variable {self.names[child]!r} has two tables")
            table = np.empty(table_shape(variables, child, parents, entries))
            self.at = block.body
            self._fill(table, variables, labels, child, parents)
            families[child] = Family(parents, table.ravel())
            entries += table.size
        for child, name in enumerate(self.names):
            if child not in families:
                raise ModelError(f"variable {name!r} has no table", name)
        return [families[child] for child in range(len(self.names))]

    def _fill(self, table: Floats, variables: Variables, labels: bif.Labels, child: int, parents: list[int]) -> None:
        name, given, default = self.names[child], np.zeros(len(table), np.bool_), None
        while (word := self._word("(", "table", "default", "}")) != "}":
            parent, count = 0, table.shape[1]
            if word == "(":
                status, self.at, parent = sized(bif.read_rows)(
                    self.text, self.at - 1, labels, np.array(parents, np.int64), table.ravel(), given
                )
            elif given.any() if word == "table" else default is not None:
                status = bif.REPEATED_ROW
            elif word == "default":
                default = np.empty(count)
                status, self.at = sized(bif.read_entries)(self.text, self.at, default)
            else:
                child_slowest, count = np.empty(table.shape[::-1]), table.size
                status, self.at = sized(bif.read_entries)(self.text, self.at, child_slowest.ravel())
                table[:], given[:] = child_slowest.T, True
            if status != bif.FINE:
                raise self.source.error(self.at, f"in the table of {name!r}: {self._fault(status, parent, count)}")
        if default is not None:
            table[~given] = default
        elif not given.all():
            raise ModelError(f"{describe_row(variables, child, parents, int(given.argmin()))} is missing", name)

    def _fault(self, status: int, parent: int, count: int) -> str:
        token, states = self.source.token(self.at), listed(self.states[parent])
        return {
            bif.UNKNOWN_LABEL: f"expected a state of {self.names[parent]!r} ({states}), found {token}",
            bif.TOO_MANY_LABELS: f"expected ')' after one state for each parent, found {token}",
            bif.REPEATED_ROW: "this row is given twice",
            bif.TOO_FEW_NUMBERS: f"expected {count} numbers, found fewer",
            bif.TOO_MANY_NUMBERS: f"expected {count} numbers and then ';', found more (the decimal mark is a point)",
            bif.NOT_A_NUMBER: f"expected a number or ';', found {token}",
        }[status]


def read_model(source: Source) -> Network:
    plan(2 * len(source.text))
    return _Reader(source).read()
