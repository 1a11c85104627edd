"""One form for all samples that hold the same rows, whatever their order and their weighting."""

from dataclasses import replace

import numpy as np

from pgm_tan._counting.sample import Sample


def distinct_rows(sample: Sample) -> Sample:
    """Sort the rows, by class first, and merge equal ones by adding up their weights.

    An optimiser magnifies differences in rounding. Working on these rows, it sees the very same
    numbers whether a row came twice or with a weight of 2.
    """
    ordered = sample.take(np.lexsort((*sample.codes[::-1], sample.labels)))
    differs = (ordered.codes[:, 1:] != ordered.codes[:, :-1]).any(axis=0)
    firsts = np.flatnonzero(np.r_[True, differs | (np.diff(ordered.labels) != 0)])
    weights = np.add.reduceat(ordered.row_weights(), firsts)
    return replace(ordered.take(firsts), weights=None if (weights == 1).all() else weights)
