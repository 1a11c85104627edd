"""Learners' cross-validated figures, side by side."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pgm_tan.plots._style import axes, finish, label_rows, legend, metric_name, series_style


def comparison(result: Any, *, metric: str = "auc", ax: Axes | None = None) -> Axes:
    """Draw each learner's mean and standard error, table by table.

    Parameters
    ----------
    result : Comparison
        What `pgm_tan.compare` returned.
    metric : {"auc", "accuracy", "log_loss", "brier", "seconds"}
    ax : Axes, optional

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import compare
    >>> ax = comparison(compare(load_iris(as_frame=True).frame, "target", n_repeats=1))
    """
    if not hasattr(result, "means"):
        raise TypeError(f"Give the result of compare(), not a {type(result).__name__}.")
    means = result.means(metric)
    errors = result.summary()[f"{metric}_se"].unstack().reindex_like(means)
    n_tables, n_learners = means.shape
    ax = axes(ax, 6.4, 1 + (0.35 * n_learners if n_tables == 1 else 0.1 * means.size + 0.6))
    marks = []
    for number, learner in enumerate(means):
        offset = 0.7 * ((number + 0.5) / n_learners - 0.5)
        rows = [number] if n_tables == 1 else np.arange(n_tables) + offset
        style = series_style(number)
        ax.errorbar(means[learner], rows, xerr=errors[learner], fmt="none", c=style["color"], lw=1)
        marks += ax.plot(means[learner], rows, linestyle="none", markersize=4, **style)
    label_rows(ax, list(means.columns if n_tables == 1 else means.index))
    if n_tables > 1:
        for row in range(0, n_tables, 2):
            ax.axhspan(row - 0.5, row + 0.5, color="#f5f6f8", zorder=0)
        legend(ax, marks, means, loc="lower left", bbox_to_anchor=(0, 1), ncols=min(n_learners, 4))
    return finish(ax, f"{metric_name(metric)}, mean ± standard error", grid="x")
