"""Genotypes such as `A/G`, `AG` and `0|1`, whose two alleles come in no order."""

import re
from collections.abc import Sequence

_NO_CALLS = (".", "./.", ".|.")
_NO_CALLS_OF_ARRAYS = ("--", "00", "nn")
_GENOTYPE = re.compile(r"([ACGT])[/|]?([ACGT])|([01])[/|]([01])")


def genotype_in(text: str) -> tuple[str, ...] | None:
    """The alleles, sorted."""
    return tuple(sorted(filter(None, found.groups()))) if (found := _GENOTYPE.fullmatch(text.strip())) else None


def is_no_call(text: str, *, among_genotypes: bool) -> bool:
    """A lone point is a gap in any column, as SAS and Stata write one too."""
    return text in _NO_CALLS or (among_genotypes and text.lower() in _NO_CALLS_OF_ARRAYS)


def are_genotypes(labels: Sequence[str]) -> bool:
    """Of two alleles, and with a homozygote; unlike substitutions or pairs of bases, whose order matters."""
    if not all(map(genotype_in, labels)):
        return False
    pairs = [set(genotype_in(label) or ()) for label in labels]
    return len(set().union(*pairs)) <= 2 and 1 in map(len, pairs)
