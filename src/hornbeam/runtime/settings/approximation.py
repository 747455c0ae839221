"""The tuning of sums that cannot be exact."""

from typing import NamedTuple


class BoundSettings(NamedTuple):
    """Weighted mini-buckets."""

    first_rows: int = 2**6  # the largest message of the first plan
    growth: int = 16  # of that, from one plan to the next
    most_rows: int = 2**26
    order_rows: int = 2**40  # the order is chosen as if for exact elimination, up to this size
    orders: int = 4  # tried for each plan after the first
    passes: int = 8
    cell_work: float = 18  # of one pass, both ways
    stake: float = 0.45  # of the work that is left: the most for one plan
    overdraft: float = 0.0  # and this share of all the work, where a plan is of use before its last pass
    first_rate: float = 1.0  # of matching beliefs
    rate: float = 0.7
    slowing: float = 0.6  # of both rates, after a pass that loosened the bound
    weight_rate: float = 1.6
    least_weight: float = 0.02
    first_temperature: float = 0.3  # the weight of a maximised variable
    last_temperature: float = 0.03


class ApproximationSettings(NamedTuple):
    bounding_share: float = 0.6  # of the work, beside an exact engine's 1 or more
    drawing_share: float = 0.2  # for each thread
    head_start: float = 2e8  # work, for each thread, that the exact engines have to themselves,
    head_start_item: float = 200  # with this for each item of the graph, since the others' start takes as long,
    head_start_share: float = 0.1  # or this share of the run's, if that is less;
    head_start_seconds_share: float = 0.25  # on a slow machine it ends after this share of the time
    slack: float = 0.01  # in ln P: the most that is given up to treat rounded rows as summing to 1
    enough_error: float = 1e-3  # sampling stops when no belief's error is larger,
    enough_width: float = 0.01  # and the bounds on ln P are this close
    useful_error: float = 0.5  # weighted draws that leave a larger one need the chains to stand in
    refresh_share: float = 0.05  # the estimate is made again when the draws have grown by this share,
    refresh_every: int = 50  # or by this many

    # Populations of particles.
    least_particles: int = 32
    drawn_particles: int = 32  # of each population, for the beliefs
    drawn_memory_share: float = 0.1  # of what is left, for those that all threads are tallying
    judged_after: int = 12  # populations of one size, before it may be doubled
    even_share: float = 0.45  # populations double while their effective number is below this share of their number
    very_uneven_share: float = 0.2  # and double twice below this one
    least_populations: int = 150  # that must fit in the run's work at a doubled size
    better_plan_weight: float = 4  # of work done with a larger plan, beside the same with the one before
    trusted_populations: float = 25  # the effective number from which their spread is believed
    standard_errors: float = 2.4  # above the normal 1.96, as weights are skewed and a variable has several states
    unseen: float = 2  # what was not met in n draws is allowed a chance of this over n
    most_missed_share: float = 0.5  # of the weight; where more may have been missed, the weights are not used

    # Forward draws.
    forward_batch: int = 64
    forward_trial: float = 0.02  # of the run's work, after which they end unless they give the best estimate
    forward_weight: float = 30  # in ceilings: the least that the whole run must promise, for them to go on
    leading_share: float = 3

    # Markov chains, from the modes and from particles.
    most_chains: int = 12
    trusted_chains: int = 6
    mode_share: float = 0.03  # of the run's work, for the best explanation
    other_mode_share: float = 0.004  # and for each one under noise
    mode_memory_share: float = 0.4
    mode_noise: float = 0.6  # the scale of that Gumbel noise
    slice_rows: int = 2**10  # the largest message of the exact sum around a mode
    block: int = 300
    block_rows: int = 128
    passes: int = 6  # over the variables, at each visit to a chain,
    visit_share: float = 0.004  # or fewer once they have taken this share of the run's work
    chain_memory_share: float = 0.3  # of what is left; blocks are made smaller to fit it
    moves_per_probe: float = 2  # a chain's work, for each unit that its probes take
    least_spread: float = 0.02  # p(1 - p) of a state that can show how well the chains mix
    burn_in: int = 2  # visits
    checking_share: float = 0.04  # of the work, while the chains only check the populations
    standing_in_share: float = 0.4
    chain_errors: float = 3.0  # standard errors of the chains' mean, of which there are few
    sampled_error: float = 0.02  # for samples, in place of `enough_error`, or their own noise if that is less
    most_sample_error: float = 0.25  # the largest error of a belief at which samples are still given
