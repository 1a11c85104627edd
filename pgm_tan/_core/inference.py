"""Exact class posteriors of rows with or without gaps."""

from functools import reduce

import numpy as np

from pgm_tan._core.arrays import Codes, Floats
from pgm_tan._core.network import FlatNetwork, Network
from pgm_tan._core.sweep import add_families_with_gaps
from pgm_tan._support.kernels import kernel, spans, thread_map, worthwhile


def log_joint(network: Network, codes: Codes, threads: int = 1) -> Floats:
    """Compute log P(class, observed attributes), shape (classes, rows), from (attributes, rows)."""
    flat, n_rows = network.flat, codes.shape[1]
    result = np.empty((len(network.prior), n_rows))

    def fill(rows: slice) -> None:
        result[:, rows] = np.log(network.prior)[:, None]
        _add_observed_families(result, codes, rows.start, rows.stop, flat)
        add_families_with_gaps(result, codes, rows, flat)

    threads = worthwhile(threads, codes.size)
    thread_map(fill, spans(n_rows, max(1, -(-n_rows // threads))), threads)
    return result


def posteriors(joint: Floats, threads: int = 1) -> Floats:
    """Normalise log joints, shape (classes, rows), to probabilities, shape (rows, classes)."""
    result = np.empty(joint.shape[::-1])

    def fill(rows: slice) -> None:
        odds = np.exp(joint[:, rows] - joint[:, rows].max(axis=0))
        np.divide(odds, reduce(np.add, odds), out=result[rows].T)

    thread_map(fill, spans(len(result), 32_768), worthwhile(threads, joint.size))
    return result


@kernel
def _add_observed_families(
    result: Floats, codes: Codes, start: int, stop: int, net: FlatNetwork
) -> None:
    """Add the log probability of every attribute that is observed along with its parents."""
    buffer = np.empty(2048, np.uint32)
    for first in range(start, stop, len(buffer)):
        cells = buffer[: stop - first]
        for node in range(len(codes)):
            column = codes[node, first:]
            for row in range(len(cells)):
                cells[row] = column[row]
            for k in range(net.parents.shape[1]):
                column, stride = (
                    codes[net.parents[node, k], first:],
                    np.uint32(net.strides[node, k]),
                )
                for row in range(len(cells)):
                    cells[row] += column[row] * stride
            for c in range(len(result)):
                total, table = result[c, first:], net.logs[c, net.offsets[node] :]
                for row in range(len(cells)):
                    total[row] += table[cells[row]]
