"""XMLBIF 0.3 and its older dialect, as JavaBayes, Weka, AIspace, aGrUM and pgmpy write them."""

import re
from collections.abc import Iterator
from html import escape

from hornbeam._kernels.arrays import Floats
from hornbeam.formats.draft import Draft, Table
from hornbeam.formats.markup import Element, parse
from hornbeam.formats.source import Source
from hornbeam.formats.spelling import RESPELLING, Alphabet, Spelling, written_tables
from hornbeam.model.network import Network

_WEKA_QUOTES = re.compile(r"'\\'(.*)\\''|'(.*)'", re.DOTALL)


def _label(element: Element) -> str:
    quoted = _WEKA_QUOTES.fullmatch(element.text)
    return re.sub(r"\\(['\"%\\])", r"\1", quoted[1] or quoted[2] or "") if quoted else element.text


def read_model(source: Source) -> Network:
    network = parse(source, "BIF", "XMLBIF").one("network", source)
    with Draft(source) as draft:
        for variable in network.all("variable"):
            _declare(draft, variable)
        for definition in network.all("definition", "probability"):
            child, parents = _label(definition.one("for", source)), list(map(_label, definition.all("given")))
            _fill(draft.table(definition.at, child, parents), definition)
        title = network.optional("name", source)
        return draft.network(title.text if title else "")


def _declare(draft: Draft, variable: Element) -> None:
    name = _label(variable.one("name", draft.source))
    for kind in map(str.lower, [variable.attributes.get("type", "nature"), *(e.text for e in variable.all("type"))]):
        if kind in ("decision", "utility"):
            raise draft.refuse_influence_diagram(variable.at, kind, name)
        if kind not in ("nature", "chance", "discrete"):
            raise draft.source.error(variable.at, f"{name!r} is of the type {kind[:40]!r}, which cannot be read")
    properties = (element.text.partition("=") for element in variable.all("property"))
    respelling = next((value for key, _, value in properties if key.strip() == RESPELLING), "")
    draft.declare(variable.at, name, list(map(_label, variable.all("outcome", "value"))), respelling)


def _fill(table: Table, definition: Element) -> None:
    def numbers_in(holder: Element) -> Floats:
        numbers = holder.one("table", table.source)
        return table.numbers(numbers.words(), numbers.at)

    if whole := definition.optional("table", table.source):
        table.fill(numbers_in(definition), whole.at, child_slowest=definition.tag == "probability")
    for entry in definition.all("entry"):
        labels = list(map(_label, entry.all("value")))
        table.check_count(len(labels), len(table.parents), "states of parents", entry.at)
        states = [table.state(parent, label, entry.at) for parent, label in zip(table.parents, labels, strict=True)]
        table.fill_row(states, numbers_in(entry), entry.at)
    default = definition.optional("default", table.source)
    table.fill_rest(numbers_in(default) if default else None)


_TEXT = r"(?!'|.*  ).+"  # readers strip Weka's quotes, and some join spaces
ALPHABET = Alphabet(names=_TEXT, states=_TEXT)


def write_model(network: Network, spelling: Spelling) -> Iterator[str]:
    def line(tag: str, text: str) -> str:
        return f"    <{tag}>{escape(text, quote=False)}</{tag}>\n"

    yield '<?xml version="1.0" encoding="UTF-8"?>\n<BIF VERSION="0.3">\n<NETWORK>\n' + line("NAME", spelling.title)[2:]
    for name, states, respelling in zip(spelling.names, spelling.states, spelling.respellings, strict=True):
        yield '  <VARIABLE TYPE="nature">\n' + line("NAME", name)
        yield from (line("OUTCOME", state) for state in states)
        yield (line("PROPERTY", f"{RESPELLING} = {respelling}") if respelling else "") + "  </VARIABLE>\n"
    for (*parents, child), rows in written_tables(network.graph):
        yield "  <DEFINITION>\n" + line("FOR", spelling.names[child])
        yield from (line("GIVEN", spelling.names[parent]) for parent in parents)
        yield line("TABLE", " ".join(rows)) + "  </DEFINITION>\n"
    yield "</NETWORK>\n</BIF>\n"
