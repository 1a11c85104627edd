"""Comparing learners on the same cross-validation folds."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numba.core.event import install_recorder
from sklearn.utils import check_random_state

from pgm_tan._data.schema.variables import as_classes
from pgm_tan._data.tables.frames import as_pandas
from pgm_tan._estimators.base import Classifier
from pgm_tan._estimators.registry import make_learner
from pgm_tan._evaluation.folds import CrossValidation, Fold, FoldFit, LabelledTable, fit_fold
from pgm_tan._evaluation.results import METRICS, Comparison, describe_failure
from pgm_tan._support.messages import listing, progress, unknown, warn
from pgm_tan.metrics._inputs import read_classes

_COLUMNS = ["table", "learner", "repeat", "fold", "n_train", "n_test", *METRICS]
_MOST_SECONDS_REDONE = 20  # beyond this, a learner's imports hardly count
_tried: set[type] = set()  # the learners that this process has run, and so has imported for


@dataclass(frozen=True)
class _Trial:
    """One learner's figures on one fold, or the cause of its failure."""

    key: tuple[Hashable, Hashable]  # the names of the table and the learner
    figures: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    cause: str | None = None


def compare(
    data: pd.DataFrame | Mapping[Any, pd.DataFrame],
    target: Hashable | Mapping[Any, Hashable],
    *,
    learners: Iterable[Any] | Mapping[Any, Any] = ("nb", "ci-tan", "sp", "auc-sp"),
    n_folds: int = 5,
    n_repeats: int = 20,
    random_state: int | np.random.RandomState | None = 0,
    n_jobs: int | None = None,
    verbose: int = 0,
    time: Hashable = None,
    in_order: bool = False,
    group: Hashable = None,
    cv: Any = None,
) -> Comparison:
    """Cross-validate several learners on the same folds of one table or many.

    The defaults are the learners and the stratified folds of Ling and Zhang (2002). Everything,
    cut points too, is learned inside each training fold.

    Parameters
    ----------
    data : DataFrame or {name: DataFrame}
        The raw tables, each with its target column. A lone table is named ``"data"``.
    target : column name or {table name: column name}
        The column of classes.
    learners : list or {name: learner}
        Short names, such as ``"auc-sp"``, or any scikit-learn classifiers.
    n_folds, n_repeats : int, default=5 and 20
        The folds of one cross-validation, and how often to reshuffle and repeat it.
    random_state : int, RandomState or None, default=0
        The seed of the folds, and of any learner whose own ``random_state`` is None.
    n_jobs : int, optional
        How many folds to run at once; -1 is one a core. ``joblib.parallel_config`` is obeyed,
        with its Dask backend too.
    verbose : int, default=0
        Whether to show a progress bar.
    time : column name, optional
        Train on the past: cut these dates or numbers into ``n_folds + 1`` periods, and score each
        but the first by all those before it. There are no repeats. The column is not learned from.
    in_order : bool, default=False
        The same for rows that are in time order already, the oldest first.
    group : column name or False, optional
        Keep the rows of each value, such as a customer, in one fold, also within the searches.
        It is not learned from. By default such units are sought in the table; False declares the
        rows independent.
    cv : scikit-learn splitter or list of (train, test) positions, optional
        Make the folds with this, in place of ``n_folds`` and ``n_repeats``. It is given the rows
        in the order of ``time``, and ``group`` as their groups.

    Returns
    -------
    Comparison
        It prints as a table, and has ``folds``, ``failures``, ``means()``, ``summary()``,
        ``win_loss_tie()`` and ``significance()``. A learner that fails is named in a warning and
        in ``failures``; only if nothing else is left is that an error.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> iris = load_iris(as_frame=True).frame
    >>> result = compare(iris, "target", learners=["nb", "auc-sp"], n_repeats=2)
    >>> len(result.folds)
    20
    >>> result.means("auc").round(1)
    learner   nb  auc-sp
    table
    data     1.0     1.0
    """
    seed = _read_seed(random_state)
    cv = cv if cv is None or hasattr(cv, "split") or not isinstance(cv, Iterable) else list(cv)
    split = CrossValidation(n_folds, n_repeats, seed, time, in_order, group, cv)
    return compare_on(data, target, learners, split, n_jobs, verbose)


def compare_on(
    data: object,
    target: Any,
    learners: Any,
    split: CrossValidation,
    n_jobs: int | None,
    verbose: int,
) -> Comparison:
    """Do the work of `compare`."""
    tables, seed = _read_tables(data, target, split), split.seed
    parallel = joblib.effective_n_jobs(n_jobs) > 1
    named = {name: _prepare(each, seed, parallel) for name, each in _name(learners).items()}
    jobs = (
        joblib.delayed(_run_fold)(name, table, named, fold)
        for name, (table, folds) in tables.items()
        for fold in folds
    )
    done = joblib.Parallel(n_jobs, return_as="generator")(jobs)
    count = None if split.cv is not None else len(tables) * split.n_folds * split.n_passes
    done = progress(done, "Comparing", "fold", verbose, count)
    return _gather([trial for trials in done for trial in trials])


def _read_tables(
    data: object, target: Any, split: CrossValidation
) -> dict[Hashable, tuple[LabelledTable, Iterator[Fold]]]:
    frames = data if isinstance(data, Mapping) else {"data": data}
    frames = {name: as_pandas(frame) for name, frame in frames.items()}
    if not frames or not all(isinstance(frame, pd.DataFrame) for frame in frames.values()):
        raise TypeError("data must be a DataFrame with its target column, or {name: DataFrame}.")
    targets = target if isinstance(target, Mapping) else dict.fromkeys(frames, target)
    if unnamed := [name for name in frames if name not in targets]:
        raise ValueError(f"target names no column for the tables {listing(unnamed)}.")
    return {name: _read_table(name, frame, targets[name], split) for name, frame in frames.items()}


def _read_table(
    name: Hashable, frame: pd.DataFrame, target: object, split: CrossValidation
) -> tuple[LabelledTable, Iterator[Fold]]:
    if not isinstance(target, Hashable):
        raise TypeError("target must be the name of a column of data, not its values.")
    if target not in frame.columns:
        raise unknown(f"target column of {name!r}:", target, frame.columns)
    subject = f"The target {target!r} of {name!r}"
    codes, classes = read_classes(frame[target], subject)
    if len(classes) < 2:
        raise ValueError(f"{subject} has only the class {classes[0]!r}; it needs at least two.")
    folds = split.folds(frame, codes, target)
    X = frame.drop(columns=[target, *split.columns])
    return LabelledTable(X, as_classes(frame[target], classes), codes, classes), folds


def _read_seed(random_state: Any) -> int:
    random = check_random_state(random_state)
    return int(random_state if isinstance(random_state, Integral) else random.randint(2**31 - 1))


def _name(learners: Any) -> dict[Hashable, Any]:
    """Name each learner by its short name or its repr, numbering any that share a name."""
    if isinstance(learners, str) or hasattr(learners, "fit"):
        learners = [learners]
    if isinstance(learners, Mapping):
        named = dict(learners)
    else:
        named, seen = {}, Counter[str]()
        for learner in learners:
            name = learner if isinstance(learner, str) else _title(learner)
            seen[name] += 1
            named[name if seen[name] == 1 else f"{name} ({seen[name]})"] = learner
    if not named:
        raise ValueError('learners is empty. Give at least one, such as ["auc-sp"].')
    return named


def _title(learner: Any) -> str:
    """Show the options that differ from the defaults, if they fit."""
    text = repr(learner).removesuffix("()")
    return text if len(text) <= 48 and "\n" not in text else type(learner).__name__


def _prepare(learner: Any, seed: int, parallel: bool) -> Any:
    """Copy a learner and seed its parts. Ours get one thread where the folds share the cores."""
    model = make_learner(learner)
    for part in [model, *model.get_params().values()]:
        if hasattr(part, "get_params") and not isinstance(part, type):
            options = part.get_params(deep=False)
            if options.get("random_state", seed) is None:
                part.set_params(random_state=seed)
            if parallel and "n_jobs" in options and isinstance(part, Classifier):
                part.set_params(n_jobs=1)
    return model


def _run_fold(
    name: Hashable, table: LabelledTable, learners: dict[Hashable, Any], fold: Fold
) -> list[_Trial]:
    """Try every learner on a fold, and send back its figures but not its model."""
    trials = []
    for title, learner in learners.items():
        try:
            fit = _warm_fit(learner, table, fold)
        except Exception as error:
            trials.append(_Trial((name, title), cause=f"{type(error).__name__}: {error}"))
        else:
            figures = {"repeat": fold.repeat, "fold": fold.number, "seconds": fit.seconds}
            trials.append(_Trial((name, title), figures | fit.figures, fit.warnings))
    return trials


def _warm_fit(learner: Any, table: LabelledTable, fold: Fold) -> FoldFit:
    """Fit a fold, and again if its time includes importing or compiling code."""
    first_of_its_kind = type(learner) not in _tried
    _tried.add(type(learner))
    with install_recorder("numba:compiler_lock") as compilations:
        fit = fit_fold(learner, table, fold)
    if compilations.buffer or (first_of_its_kind and fit.seconds < _MOST_SECONDS_REDONE):
        return fit_fold(learner, table, fold)
    return fit


def _gather(trials: list[_Trial]) -> Comparison:
    """Tabulate the folds, and report each failure and each learner's first warnings once."""
    causes: dict[tuple[Hashable, Hashable], str] = {}
    warned: dict[tuple[Hashable, Hashable], list[str]] = {}
    for trial in trials:
        if trial.cause is not None:
            causes.setdefault(trial.key, trial.cause)
        if trial.warnings:
            warned.setdefault(trial.key, trial.warnings)
    failures = [(*key, cause) for key, cause in causes.items()]
    reports = [describe_failure(*failure) for failure in failures]
    rows = [
        {"table": trial.key[0], "learner": trial.key[1], **trial.figures}
        for trial in trials
        if trial.key not in causes
    ]
    if not rows:
        raise ValueError("\n".join(["Every learner failed.", *reports]))
    reports += [f"On {table!r}: {text}" for (table, _), texts in warned.items() for text in texts]
    for report in dict.fromkeys(reports):
        warn(report)
    return Comparison(
        pd.DataFrame(rows, columns=_COLUMNS),
        pd.DataFrame(failures, columns=["table", "learner", "cause"]),
    )
