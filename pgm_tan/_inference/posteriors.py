"""Exact class posteriors of rows with or without gaps."""

from functools import reduce

import numpy as np

from pgm_tan._inference import sweep
from pgm_tan._inference.chordal import ChordalNetwork
from pgm_tan._support.arrays import Codes, Floats
from pgm_tan._support.kernels import spans, thread_map, worthwhile

_ready_for_missing: set[np.dtype] = set()  # the types of codes whose kernel is compiled


def log_joint(network: ChordalNetwork, codes: Codes, threads: int = 1) -> Floats:
    """Compute log P(class, observed attributes), shape (classes, rows), from (attributes, rows).

    The kernel that sums gaps out is compiled only once a table has gaps. But the first single row
    compiles it anyway, so that a service which scores row by row does not stall on a later one.
    """
    flat, n_rows = network.flat, codes.shape[1]
    result = np.empty((len(network.prior), n_rows))
    warm_up = n_rows == 1 and codes.dtype not in _ready_for_missing

    def fill(start: int, stop: int) -> None:
        if sweep.look_up_whole_families(result, codes, start, stop, flat) or warm_up:
            sweep.add_missing(result, codes, start, stop, flat, sweep.SAFE_PRODUCT)
            _ready_for_missing.add(codes.dtype)

    if threads == 1:
        fill(0, n_rows)
    else:
        threads = worthwhile(threads, codes.size)
        shares = spans(n_rows, max(1, -(-n_rows // threads)))
        thread_map(lambda rows: fill(rows.start, rows.stop), shares, threads)
    return result


def posteriors(joint: Floats, threads: int = 1) -> Floats:
    """Normalise log joints, shape (classes, rows), to probabilities, shape (rows, classes)."""
    result = np.empty(joint.shape[::-1])

    def fill(rows: slice) -> None:
        odds = np.exp(joint[:, rows] - joint[:, rows].max(axis=0))
        np.divide(odds, reduce(np.add, odds), out=result[rows].T)

    def fill_two(rows: slice) -> None:  # with half as many exponentials
        with np.errstate(over="ignore", divide="ignore"):
            odds = np.exp(joint[1, rows] - joint[0, rows])
            np.reciprocal(1 + odds, out=result[rows, 0])
            np.reciprocal(1 + 1 / odds, out=result[rows, 1])

    shares, threads = spans(len(result), 32_768), worthwhile(threads, joint.size)
    thread_map(fill_two if len(joint) == 2 else fill, shares, threads)
    return result


def log_posteriors(joint: Floats) -> Floats:
    """Give the logarithm of `posteriors`, without underflow."""
    shifted = joint - joint.max(axis=0)
    return (shifted - np.log(np.exp(shifted).sum(axis=0))).T
