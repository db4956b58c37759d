"""CRFsuite's training parameters, and the crfc settings that mean the same."""

import math
from typing import Any

from crfc.errors import Error
from crfc.training.options import parse_options
from crfc.training.settings import Settings
from crfc.training.trainers.base import Trainer

# A parameter has the type of its default.
Parameters = dict[str, Any]

FEATURES: Parameters = {
    "feature.minfreq": 0.0,
    "feature.possible_states": False,
    "feature.possible_transitions": False,
}
DEFAULTS: dict[str, Parameters] = {
    "lbfgs": {
        "c1": 0.0,
        "c2": 1.0,
        "max_iterations": 2**31 - 1,
        "num_memories": 6,
        "epsilon": 1e-5,
        "period": 10,
        "delta": 1e-5,
        "linesearch": "MoreThuente",
        "max_linesearch": 20,
    },
    "l2sgd": {
        "c2": 1.0,
        "max_iterations": 1000,
        "period": 10,
        "delta": 1e-6,
        "calibration.eta": 0.1,
        "calibration.rate": 2.0,
        "calibration.samples": 1000.0,
        "calibration.candidates": 10,
        "calibration.max_trials": 20,
    },
    "ap": {"max_iterations": 100, "epsilon": 0.0},
    "pa": {
        "type": 1,
        "c": 1.0,
        "error_sensitive": True,
        "averaging": True,
        "max_iterations": 100,
        "epsilon": 0.0,
    },
    "arow": {"variance": 1.0, "gamma": 1.0, "max_iterations": 100, "epsilon": 0.0},
}
LONG_NAMES = {"averaged-perceptron": "ap", "passive-aggressive": "pa"}
HELP = {
    "feature.minfreq": "Drop the pairs and transitions whose absolute values add up to less.",
    "feature.possible_states": "Also give weights to (attribute, label) pairs that never occur.",
    "feature.possible_transitions": "Also give weights to transitions that never occur.",
    "c1": "The penalty c1 * sum|w|.",
    "c2": "The penalty c2 * sum(w^2).",
    "max_iterations": "The most passes over the data.",
    "epsilon": "ap, pa and arow stop below this loss per sequence. It has no effect on lbfgs.",
    "delta": "Stop about 100 * delta / period from the optimum; with c1, 10 times that. "
    "l2sgd stops within about 0.5%, or never if delta is 0.",
    "period": "See delta.",
    "type": "0 for no slack, 1 for PA-I and 2 for PA-II.",
    "c": "The price of slack.",
    "error_sensitive": "Ask for a margin of the square root of the number of wrong labels, not 1.",
    "averaging": "Return the mean of the weights over all steps.",
    "variance": "Of each weight at the start.",
    "gamma": "Larger values make smaller steps.",
}
NO_EFFECT = "It has no effect: crfc's optimiser makes this choice itself."
# Where CRFsuite's test stops it, the optimum is very roughly this many of its passes ahead, at
# their last rate of progress. With c1, and in SGD, progress dies away more slowly.
PASSES_AHEAD, SLOW_PASSES_AHEAD = 100, 1000
# Noise stops its SGD nearly 1% from the optimum. At this tolerance, our average is nearer.
LEAST_SGD_TOLERANCE = 0.005
# It aims at the objective, which more and longer steps than our usual ones reach sooner.
SGD_STEPS = {"batch_size": 4, "learning_rate": 0.5}


class BadParameter(Error, ValueError):
    """Also a ValueError, which is what python-crfsuite's callers catch."""


def converted(name: str, value: Any, default: Any) -> Any:
    """CRFsuite takes numbers as text too, and rounds towards zero where it wants a whole one."""
    if value is None or isinstance(default, str):
        return default if value is None else str(value)
    try:
        number = float(value)
    except TypeError, ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise BadParameter(f"{name} must be a number, not {value!r:.40}")
    return number if isinstance(default, float) else type(default)(int(number))


def settings_for(algorithm: str, given: Parameters, **more: Any) -> tuple[Settings, Trainer]:
    options = {
        "algorithm": {"l2sgd": "sgd", "ap": "perceptron"}.get(algorithm, algorithm),
        "min_total": max(given["feature.minfreq"], 0),
        "pairs": "all" if given["feature.possible_states"] else "seen",
        "transitions": "all" if given["feature.possible_transitions"] else "seen",
        "max_passes": given["max_iterations"],
    }
    if algorithm == "lbfgs":
        options["max_passes"] = options["max_passes"] or DEFAULTS["lbfgs"]["max_iterations"]
    if "c2" in given:
        ahead = SLOW_PASSES_AHEAD if given.get("c1") or algorithm == "l2sgd" else PASSES_AHEAD
        tolerance = given["delta"] * ahead / given["period"] if given["period"] else 0
        if tolerance and algorithm == "l2sgd":
            tolerance = max(tolerance, LEAST_SGD_TOLERANCE)
        options |= {"l1": given.get("c1", 0), "l2": 2 * given["c2"], "tolerance": min(tolerance, 1)}
    else:
        options["tolerance"] = min(given["epsilon"], 1)
    if algorithm == "l2sgd":
        options |= SGD_STEPS
    elif algorithm == "pa":
        options |= {
            "slack": {1: "linear", 2: "squared"}.get(given["type"], "none"),
            "aggressiveness": given["c"],
            "margin": "root" if given["error_sensitive"] else "one",
            "average": given["averaging"],
        }
    elif algorithm == "arow":
        options |= {"variance": given["variance"], "gamma": given["gamma"]}
    try:
        return parse_options(options | more)
    except Error as error:
        raise BadParameter(f"the parameters cannot be used: {error}") from None
