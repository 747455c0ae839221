"""What the planner charges for each route, and how hard it looks for an order."""

from typing import NamedTuple


class Prices(NamedTuple):
    """In units of counted work, so that any two routes can be compared."""

    work_per_second: float = 5e8  # what even a slow machine manages
    minimised_cell: float = 3
    summed_cell: float = 10  # in logarithms
    propagated_cell: float = 5  # both passes of a junction tree
    propagated_step: float = 300
    contraction_start: float = 1e6  # planning one,
    contraction_factor: float = 4000  # with this for each factor
    contracted_cell: float = 0.2  # of the first order, which annealing then improves on
    unordered_cells: float = 1e7  # added if it left variables too wide to order,
    unordered_bits: float = 0.5  # and each of those doubles the whole this many times
    left_over_entry: float = 30  # of a table that a sum leaves for the next solver
    engines_start: float = 3e6  # the least that annealing and search take to a proof,
    engines_slot: float = 3000  # with this for each place in a scope
    engines_entry: float = 250  # and this for each entry of a table
    largest_message_share: float = 0.02  # of that: elimination with more rows in one message is not priced
    exact_share: float = 0.5  # of the work that is left: the most to stake on an answer that comes only at the end


class TreeSettings(NamedTuple):
    """The search for a contraction tree."""

    entry_price: float = 16  # of writing an entry and reading it again, in products
    product_work: float = 0.05
    backwards_factor: float = 3.5  # what the gradient multiplies the price by
    price_doubt: float = 2  # how far a tree's reckoned price may be above that of its steps
    settled_rows: int = 4  # eliminations that leave no more than this are as good as any
    most_core: int = 3000  # variables that annealing may move
    first_sweeps: int = 25
    growth: float = 2.2  # of the sweeps, from each cycle to the next
    heats: tuple[float, ...] = (0.25, 0.35, 0.5, 0.6, 0.2, 0.45, 0.3, 0.55)  # at the start of each cycle, in turn
    stalling: float = 0.95  # of the best cost: after a cycle that ends above this, the next starts from a fresh tree
    fresh_share: float = 0.8  # of that cycle's work goes to greedy orders,
    fresh_jitter: float = 0.3  # with this spread of ln of the random factors on their scores
    fresh_trials: int = 2  # orders, of which one must come
    fresh_excess: float = 6  # within this many times the best cost, or none is tried again
    fresh_overrun: float = 2  # of the cycle's work, past which no further order is made
    fresh_below: float = 1e15  # products: a tree past this is out of reach, and its greedy orders take long
    planning_share: float = 0.4  # of the best tree's price: the most that the next cycle may take
    polishing_share: float = 0.05  # of each later run of a kept plan
    worth_laying_out: float = 0.9  # of the cost of its tree
    polished_growth: float = 1.5  # of its bytes, for a cheaper plan to replace it
    fresh_byte_work: float = 0.3
    thrifty_from: int = 16 << 20  # bytes, past which slices are tried even where there is memory enough,
    uncached_excess: float = 0.25  # since each doubling adds about this share to the time of the work
    unpaid_share: float = 0.05  # and the most that all may take, once they save less than they take
    hope_share: float = 0.02  # and of the work allowed, while no tree is within that
    hope: float = 8  # the gain that is hoped for from longer cycles, beyond what the last two suggest
    most_cycle_work: float = 2e9
    shared_cycles_from: float = 2e5  # the work of a cycle from which every thread makes one of its own
    most_planners: int = 4
    planners_memory_share: float = 0.25  # of what is left, for their copies of the tree
    shared_from: float = 1e7  # the price from which threads may take whole slices or branches of the tree,
    idling: float = 1.02  # if waiting for each other at every step would multiply it by more than this
    forked_from: float = 4e6  # the least price of a slice whose branches they take
    slicing_patience: float = 1.15  # times the best plan's price: what one with more slices may cost on the way,
    patient_from: int = 48 << 20  # while its tables take more bytes than this
    futile_slicing: float = 0.8  # of a tree's cost: if one slice keeps more, a plan that fits is not sliced again
    least_slice_work: float = 5e7  # of a batch for a worker
    worker_slices: int = 4  # for each worker, so that all end at about the same time


class OrderingSettings(NamedTuple):
    starting_rows: int = 2**20  # past this, a greedy order takes long and annealing does better
    annealed_from: float = 3e5  # cells
    annealed_cell_work: float = 3
    most_annealed_work: float = 3e10  # of an elimination that is worth looking for
    most_attempts: int = 16
    jitter: float = 0.3  # the spread of ln of the random factors on the scores, in attempts after the first
    attempts_share: float = 0.5  # of the cells of the best order so far
    hopeless_rest: int = 40  # variables that a first attempt leaves unordered, past which no other is made
    any_order_states: int = 512  # joint states, within which choosing an order takes longer than any order does
    long_from: int = 3000  # variables, from which the order of their numbers is tried
    long_slot_cells: int = 1000  # what that order may cost, for each place in a scope
    long_most_cells: int = 2**28
    numbered_from: int = 10_000  # variables, from which that order saves looking for a greedy one,
    numbered_slot_cells: int = 300  # if it costs no more than this for each place in a scope,
    numbered_excess: float = 2  # nor this many times what a greedy order does
    sampled_variables: int = 1000  # in a stretch of this many
