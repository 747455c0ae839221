"""The steps of a reduction, each of which carries solutions between the graphs before and after it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hornbeam._kernels.arrays import Floats, Ints, filled, ints, ranges, starts
from hornbeam._kernels.jit import sized
from hornbeam._kernels.reduce import substitute
from hornbeam._kernels.reduce.substitute import Substitution
from hornbeam.inference.exact.elimination import Elimination
from hornbeam.inference.reduce.lookups import Lookup, best_states, copied


@dataclass(frozen=True)
class Renaming:
    substitution: Substitution
    new_sizes: Ints
    stand_in: Ints | None = None  # as pruning left it

    def lower(self, states: Ints) -> Ints:
        if self.stand_in is not None:
            first = self.substitution.state_start[:-1]
            places = first + states
            while (self.stand_in[places] != places).any():
                places = self.stand_in[places]
            states = places - first
        new_states = filled(len(self.new_sizes), 0)
        sized(substitute.lower, 2 * len(states))(self.substitution, self.new_sizes, states, new_states)
        return new_states

    def lift(self, new_states: Ints) -> Ints:
        states = ints(len(self.substitution.owner))
        sized(substitute.lift, len(states))(self.substitution, new_states, states)
        return states

    def lookups(self) -> Iterator[Lookup]:
        owners, state_start, old_state = self.substitution
        for variable, owner in enumerate(owners.tolist()):
            states = old_state[state_start[variable] :][: self.new_sizes[owner] if owner >= 0 else 1].tolist()
            yield copied(variable, owner, states) if owner >= 0 else Lookup(variable, [], states[0])

    def lift_rows(self, new_states: Ints) -> Ints:
        owner, state_start, old_state = self.substitution
        places = np.tile(state_start[:-1], (len(new_states), 1))
        places[:, owner >= 0] += new_states[:, owner[owner >= 0]]
        return old_state[places]

    def lift_marginals(self, new_marginals: Floats) -> Floats:
        owner, state_start, old_state = self.substitution
        first, owners = state_start[:-1][owner >= 0], owner[owner >= 0]
        marginals, counts, fixed = np.zeros(state_start[-1]), self.new_sizes[owners], state_start[:-1][owner < 0]
        places = first.repeat(counts) + old_state[ranges(first, counts)]
        marginals[places] = new_marginals[ranges(starts(self.new_sizes)[owners], counts)]
        marginals[fixed + old_state[fixed]] = 1
        return marginals


@dataclass(frozen=True)
class Collapse:
    elimination: Elimination
    kept: Ints

    def lower(self, states: Ints) -> Ints:
        return states[self.kept]

    def lift(self, kept_states: Ints) -> Ints:
        states = ints(self.elimination.graph.variable_count)
        states[self.kept] = kept_states
        return self.elimination.complete(states)

    def lookups(self) -> Iterator[Lookup]:
        for new, old in enumerate(self.kept.tolist()):
            yield copied(old, new, range(self.elimination.graph.sizes[old]))
        yield from best_states(self.elimination)
