"""How far a descending objective still has to go."""

import math


def remaining_decrease(objectives: list[float]) -> float:
    """Estimate the distance to the optimum from the progress of the last two stretches."""
    window = max(5, len(objectives) // 4)
    if len(objectives) <= 2 * window:
        return math.inf
    earlier = objectives[-2 * window - 1] - objectives[-window - 1]
    later = objectives[-window - 1] - objectives[-1]
    # A geometric series, with room for the slowing down that is usual.
    ratio = min(later / earlier, 0.9) if earlier > 0 else 0.9
    return later * max(2 * ratio / (1 - ratio), 4)
