"""``evaluate``: its options, and the choice between new rows and folds."""

import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from sklearn.base import clone

from pgm_tan._data.files.read import existing, read_table
from pgm_tan._data.tables.frames import Table, as_frame, split_target
from pgm_tan._estimators.base import Classifier, fit_in_groups, model_of
from pgm_tan._estimators.prediction.sources import open_source, with_target
from pgm_tan._evaluation.assessment import Asked, evaluate_out_of_fold, evaluate_source
from pgm_tan._evaluation.folds import CrossValidation
from pgm_tan._evaluation.record import Evaluation
from pgm_tan._formats.model_file import read_model
from pgm_tan._network.model.model import Model
from pgm_tan._support.kernels import count_threads


def evaluate(
    model: Any,
    data: Table | str | os.PathLike[str],
    *,
    target: Hashable = None,
    positive: Any = None,
    by: Hashable | list[Hashable] = None,
    costs: Any = None,
    cutoff: float | None = None,
    against: Any = None,
    n_folds: int | None = None,
    time: Hashable = None,
    in_order: bool = False,
    group: Hashable = None,
) -> Evaluation:
    """Measure how well a fitted model does on some rows, and how far they have drifted.

    The figures are honest only for rows that the model was not fitted on.

    Parameters
    ----------
    model : classifier
        One that is not fitted yet is cross-validated, and needs ``target``.
    data : DataFrame or Dask DataFrame of shape (rows, columns), or a path
        A table, a file or a folder of Parquet files. Without the class column there is only
        drift. Rows whose label is missing count for drift alone.
    target : column name, optional
        The class column, if it has another name than in training.
    positive : class, optional
        The class that gains, calibration and average precision are about. By default it is 1 of
        the classes 0 and 1, and otherwise the class that the model holds to be rarest.
    by : column name or list of them, optional
        Any columns of the rows, by whose groups to give the figures too. Dates go by month,
        quarter or year. Numbers go by fifths, unless they are categorical here or in the model.
    costs : dict, DataFrame, array or path, optional
        As for `pgm_tan.decisions.decide`. A cost may also name a column, as "amount" and
        "-0.1 * amount" do.
    cutoff : float, optional
        A row is accepted under this probability of ``positive``, or by a scorecard from this total
        on. Groups, earnings and ``against`` all use that decision. By default the costs decide, or
        else the most probable class.
    against : fitted classifier or path, optional
        Another model, or its file, to compare on the same rows.
    n_folds, time, in_order, group : optional
        As for `compare`. With any of them, the rows are the training rows, and each is scored by
        a model that was fitted without it, as ``pgm-tan fit --evaluate`` does.

    Returns
    -------
    Evaluation
        It prints as a short account, and has ``metrics``, ``gains``, ``calibration``, ``drift``,
        ``score_psi``, ``checks``, ``cutoffs``, ``groups`` and ``challenge``.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from pgm_tan import NaiveBayes
    >>> rows = load_breast_cancer(as_frame=True).frame
    >>> model = NaiveBayes().fit(rows[::2].drop(columns="target"), rows[::2]["target"])
    >>> result = evaluate(model, rows[1::2])
    >>> round(result.metrics["auc"], 2), bool(result.drift["psi"].max() < 0.25)
    (0.98, True)
    """
    split = split_of(n_folds, time, in_order, group)
    asked = Asked(positive, by, costs, cutoff)
    return evaluate_either_way(model, data, target, asked, against, split)[1]


def split_of(
    n_folds: int | None, time: Hashable, in_order: bool, group: Hashable
) -> CrossValidation | None:
    """Make the folds that some options ask for, if any does."""
    if (n_folds, time, in_order) == (None, None, False) and group is None:
        return None
    return CrossValidation(
        CrossValidation.n_folds if n_folds is None else n_folds,
        time=time,
        in_order=in_order,
        group=group,
    )


def evaluate_either_way(
    model: Any,
    data: Any,
    target: Hashable,
    asked: Asked,
    against: Any,
    split: CrossValidation | None,
) -> tuple[Model, Evaluation]:
    """Evaluate on new rows or out of fold, and give the model too."""
    is_new = isinstance(model, Classifier) and not model.__sklearn_is_fitted__()
    if split is None and not (is_new and target is not None):
        fitted = model_of(model)
        threads = count_threads(fitted.options.get("n_jobs", -1))
        source, rival = open_source(with_target(fitted, target), data, threads=threads), None
        if against is not None:
            other = read_model(existing(against)) if _is_path(against) else model_of(against)
            rival = open_source(
                with_target(other, source.model.schema.target.name), data, threads=threads
            )
        asked = asked._replace(rival_name=Path(against).name if _is_path(against) else None)
        return fitted, evaluate_source(source, asked, target is not None, rival)
    if against is not None:
        raise ValueError(
            "against needs rows that neither model learned from. For folds, use compare."
        )
    split = split or CrossValidation()
    target = model_of(model).schema.target.name if target is None else target
    rows = read_table(data) if _is_path(data) else as_frame(data)[0]
    rows = rows[split_target(rows, target)[1].notna().to_numpy()]
    if is_new:
        split.require_columns(rows)
        X = rows.drop(columns=[target, *split.columns], errors="ignore")
        model = fit_in_groups(clone(model), X, rows[target], split.groups_in(rows))
    rows = rows.rename(columns={target: model_of(model).schema.target.name})
    return model_of(model), evaluate_out_of_fold(model, rows, split, asked, model.verbose)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)
