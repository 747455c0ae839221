"""One model of a pendulum, run forwards, with uncertainty, and backwards from a timing."""

import numpy as np
from scipy import stats

import hornbeam as hb
from hornbeam.functions import Function, FunctionNetwork, Input, Reading

pendulum = FunctionNetwork(
    [
        Input("length", stats.norm(1.0, 0.002)),
        Input("gravity", stats.uniform(9.7, 0.2)),
        Input("swing", stats.triang(0.5, 0.1, 0.2)),
        Function("small_period", lambda length, g: 2 * np.pi * np.sqrt(length / g), ["length", "gravity"]),
        Function("period", lambda period, swing: period * (1 + swing**2 / 16), ["small_period", "swing"]),
    ]
)
timing = {"period": Reading(2.010, 0.001)}

print(pendulum.run({"length": [0.5, 1.0, 2.0], "gravity": 9.81, "swing": 0.2})["period"], end="\n\n")
print(hb.propagate(pendulum, of="period"), end="\n\n")
print(hb.propagate(pendulum, timing, of="gravity"), end="\n\n")
print(hb.functions.explain(pendulum, timing))
