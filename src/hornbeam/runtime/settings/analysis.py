"""The tuning of the analyses."""

from typing import NamedTuple


class AnalysisSettings(NamedTuple):
    usual_share: float = 0.3  # of the limits, for the explanation that a brief one is compared with
    call_work: int = 20_000  # of one propagation or solution, beside its cells
    planning_share: float = 0.125  # of the limits: the least for the first queries of a long series,
    affordable_share: float = 0.25  # and for the later ones, while all are exact and the rest would take at most this
    most_cases: int = 256  # of a sheet, in one pass
    cases_work: float = 2e7  # and what that pass may cost, for more than one
    query_work: int = 1_000_000  # what one more ordinary query costs, beside what it counts
    pruned_from: int = 2000  # entries, from which ruling out states by the zeros pays
    narrowed_from: float = 1e9  # the price from which narrower graphs than the model's own tables are tried,
    narrowed_share: float = 0.05  # or this share of the work that is left
    first_regret: float = 12  # in nats: rivals further behind the best explanation are found only if they could matter
    most_estimated: int = 100  # parameters, where the sums are approximate; 0 refuses those
    late_exact_share: float = 0.25  # of the time: what exact sensitivity that runs late leaves to estimates
    first_look_share: float = 0.1  # of the limits, for a rough posterior of the target,
    sampling_share: float = 0.35  # and of the rest, for the samples that choose the parameters
    samples: int = 20_000  # on each side of the target,
    sampled_states: int = 5_000_000  # or as many as hold this many states,
    sampled_memory_share: float = 0.5  # or take this share of the memory
    any_order_cells: int = 3000  # within which a diagram is solved in any order: 1.6x on ten nodes
    recall_work: int = 1000  # of finding what a decision needs to remember, for each variable
    revealing_delays: tuple[int, ...] = (4, 2, 1, 0)  # in decisions, after which a bound reveals the hidden past
    bound_shares: tuple[float, ...] = (0.002, 0.2)  # of the work that is left, for one bound: the first that gives any
