"""When boosting stops. Both rules read the held-out loss at the start and after each round.

The model that is kept is that of the least loss, whenever the rule stops. `Settings.rounds` limits
the number of rounds.
"""

from collections.abc import Sequence

_LEAST_GAIN = 2e-4  # the share by which a round must lower the loss to count as progress
_PATIENCE = 3  # rounds without progress
_PATIENCE_GROWTH = 1.15  # a longer run gets 15% more rounds on top
# A pass over a partitioned table has far more held-out rows, which show a smaller gain.
_LEAST_REFINING_GAIN = _LEAST_GAIN / 4
_REFINING_PATIENCE = 4


def should_stop(losses: Sequence[float]) -> bool:
    """Tell whether the rounds since the last progress have used up the patience."""
    last_progress = 0
    for round_, loss in enumerate(losses):
        if loss < losses[last_progress] * (1 - _LEAST_GAIN * (round_ - last_progress)):
            last_progress = round_
    return len(losses) - 1 >= _PATIENCE_GROWTH * last_progress + _PATIENCE


def should_stop_refining(losses: Sequence[float]) -> bool:
    """Tell the same for the passes over a partitioned table, each against the best before it."""
    last_progress = 0
    for number in range(1, len(losses)):
        if losses[number] < min(losses[:number]) * (1 - _LEAST_REFINING_GAIN):
            last_progress = number
    return len(losses) - 1 >= last_progress + _REFINING_PATIENCE
