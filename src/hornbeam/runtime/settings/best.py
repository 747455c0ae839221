"""The tuning of the reductions, and of what surrounds the engines in a search for the best explanations."""

from typing import NamedTuple


class ReductionSettings(NamedTuple):
    one_call: bool = True  # whether a small model is first given to the kernel that eliminates all of it
    slice_work: int = 2_000_000  # between two pauses
    row_limit: int = 512  # the largest table that collapsing may leave
    two_stages_from: int = 3000  # variables: a long model may prove narrow after a first stage with small tables
    first_row_limit: int = 32  # while pruning still pays, since that is faster on small tables
    cells_before_pruning: int = 150  # for each place in a scope: elimination that beats any other preparation
    pruned_from: int = 3000  # items; a smaller graph is eliminated before it is pruned: 1.1x to 1.5x
    visits_per_slot: int = 12  # limited, because a hub could be queued once for each of its neighbours
    paying_entries: float = 0.7  # the share of the entries that a round of pruning may leave, for another to follow
    paying_variables: float = 0.87  # the same for the variables, in a round of pruning and collapsing
    much_growth: int = 2**24  # entries: a collapse that adds as many must remove most variables to be worth it
    barren_slack: float = (
        0.0  # in ln P: what may be lost by dropping tables whose rows were rounded; for estimates only
    )
    narrowing: int = 8  # the factor by which a collapse that does not fit lowers its limit


class FirstAnswerSettings(NamedTuple):
    from_slots: int = 100_000  # places in scopes
    # A smaller model with many loops gets one too if its reductions are slow, but only for a share of their work.
    reducing_slot_work: int = 600
    reducing_entry_work: int = 20
    slow_reducing: float = 2e7
    reducing_share: float = 0.5
    least_allowed: float = 0.75  # of the states: with more findings, applying them first saves more
    first_passes: int = 2
    later_passes: tuple[int, ...] = (16, 64, 256)
    work_per_loop: int = 2500  # what a run may take: with few loops, reducing soon gives the exact answer
    longest_priced: int = 64  # passes; a longer run needs only that this one gained
    worthwhile: float = 0.02  # of the gap that is left: the gain after which a longer run follows
    noise: float = 1e-3  # in penalties
    closing_time: float = 1.4  # in times of the set-up, which reads the graph as scoring does and so gauges the machine
    closing_slot_work: int = 40  # the rest of one pass over the model, and then carrying the solution back
    greedy_entry_work: int = 2  # kept back for a greedy answer, should the reductions meet the deadline


class RankingSettings(NamedTuple):
    long_list: int = 500  # explanations
    long_list_share: float = 0.6  # naming and rescoring a long list takes a good part of the time that finding it does
    leader_share: float = 0.85  # for the first explanation, where the list is not exact
    idle_rounds: int = 40  # of looking around without a gain
    centre_bias: float = 3  # the power that draws the centres of those rounds towards the best
    gate_lists: tuple[int, ...] = (2, 64, 1024, 16_384)  # lengths, tried in turn on relaxed noisy gates
    gate_list_share: float = 0.2
    most_listed_states: int = 2**24
    conflict_trial_share: float = 0.25  # for each test of whether some findings are impossible


class WorkerSettings(NamedTuple):
    first_work: float = 2e7  # of a round
    most_work: float = 4e8  # bounds how long a worker runs on after the answer
    growth: float = 1.5  # from one round of every worker to the next
    least_passes: int = 20  # over the graph, so that a round outweighs the merging of its solution
    lend_after: float = 1e8  # the work of the search so far: shorter rounds are over before a worker could reply
    annealing_share: float = 0.4  # of the workers, beside the search's own share
    patience_seconds: float = 1.0  # a branch that is not back by then is searched here
    patience: float = 4  # and so many times what its work should take
    idle_seconds: float = 0.005  # between looks for a branch to lend
    empty_seconds: float = 30.0  # that a cluster may have no workers, since it may be starting or replacing them
    task_seconds: float = 0.3  # of a sheet's cases: long beside the cost of a task, and short enough to share evenly
    first_task_cases: int = 1  # since a case may take microseconds or minutes
    task_growth: float = 8  # of a task's cases, at most, over those of the last
    parting_seconds: float = 0.1
