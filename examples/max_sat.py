"""Weighted MAX-SAT as a high-order network: its energy is the weight of the clauses that are broken."""

import random
from collections.abc import Iterator
from itertools import combinations

from hornbeam.recurrent import HighOrderNetwork, k_out_of_n

Clause = tuple[list[int], float]  # literals as in DIMACS, where -3 is "not x3", and a weight


def connections(literals: list[int], weight: float) -> Iterator[tuple[tuple[int, ...], float]]:
    """A clause is broken when the product of x for each negated literal and (1 - x) for each plain one is 1."""
    plain, negated = [x for x in literals if x > 0], [-x for x in literals if x < 0]
    for count in range(len(plain) + 1):
        for chosen in combinations(plain, count):
            yield (*negated, *chosen), -weight * (-1) ** count


def random_clauses(variables: int, count: int, seed: int) -> list[Clause]:
    draw = random.Random(seed)
    return [
        ([draw.choice([x, -x]) for x in draw.sample(range(1, variables + 1), 3)], draw.randint(1, 9))
        for _ in range(count)
    ]


def main() -> None:
    terms = [term for clause in random_clauses(100, 600, seed=0) for term in connections(*clause)]
    network = HighOrderNetwork(terms)
    print(network)
    for dynamics in ("hopfield", "boltzmann", "mean-field"):
        print(f"{dynamics}: the broken clauses weigh {network.run(dynamics).energy:g}")

    # A side condition: x1 is true, and so are exactly three of x1 to x10.
    constrained = HighOrderNetwork([*terms, *k_out_of_n(range(1, 11), 3, penalty=30)]).clamp({1: 1})
    run = constrained.run("boltzmann", sweeps=1000)
    print(f"with the side condition: {run.energy:g}, and x1 is joined by", [x for x in range(2, 11) if run.state[x]])


if __name__ == "__main__":
    main()
