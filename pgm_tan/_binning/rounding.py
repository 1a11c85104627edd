"""Moving cuts to numbers and dates that people can remember."""

import math
from collections.abc import Iterator

import numpy as np

from pgm_tan._binning.cuts import SortedColumn
from pgm_tan._support.arrays import Floats

_MOVABLE = 0.4  # of the rows in a bin, which a cut at its edge may pass over
_DAY = np.timedelta64(1, "D")


def round_cuts(cuts: Floats, column: SortedColumn, dated: bool) -> Floats:
    """Move each cut to the roundest number nearby. A date's is just before a round moment."""
    if not len(cuts):
        return cuts
    below = column.weights.cumsum()
    edges = np.r_[0, np.r_[0, below][column.values.searchsorted(cuts, "right")], below[-1]]
    room = _MOVABLE * np.diff(edges)
    lows = column.values[below.searchsorted(edges[1:-1] - room[:-1])]
    highs = column.values[below.searchsorted(edges[1:-1] + room[1:]).clip(0, len(below) - 1)]
    near = _moments_near if dated else _numbers_near
    windows = zip(cuts.tolist(), lows.tolist(), highs.tolist(), strict=True)
    return np.unique(
        [
            next((x for x in near(cut, low, high) if low <= x < high), cut)
            for cut, low, high in windows
        ]
    )


def _numbers_near(cut: float, low: float, high: float) -> Iterator[float]:
    """Offer the two multiples around a cut, of ever finer steps."""
    top = min(math.ceil(math.log10(max(abs(low), abs(high), 1e-280))), 307)
    for power in range(top, top - 14, -1):
        for digit in (5, 1):
            steps = cut / (digit * 10.0**power)
            for count in sorted(
                {math.floor(steps), math.ceil(steps)}, key=lambda n: abs(n - steps)
            ):
                yield float(f"{count * digit}e{power}")


def _moments_near(cut: float, *_: float) -> Iterator[float]:
    moment = np.datetime64(round(cut * 86_400), "s")
    for unit in ("Y", "M", "D", "h", "m", "s"):
        starts = (moment.astype(f"M8[{unit}]") + np.arange(2)).astype("M8[us]")
        days = (starts - np.datetime64(0, "us")) / _DAY
        yield from np.nextafter(days[np.argsort(abs(days - cut))], -np.inf).tolist()
