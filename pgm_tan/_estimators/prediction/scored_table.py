"""A table with a model's answers added: probabilities, decisions, reasons and ranks."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._data.schema.variables import unused
from pgm_tan._data.tables.columns import is_missing, plain
from pgm_tan._estimators.prediction.sources import Part, Source, positive_class
from pgm_tan._network.inference.posteriors import posteriors
from pgm_tan._network.model.card_blocks import shortfalls
from pgm_tan._network.model.model import Model
from pgm_tan._network.model.reasons import class_number, contrast, require_additive, shapley_terms
from pgm_tan._support.limits import require_number
from pgm_tan._support.messages import warn
from pgm_tan._support.types import Codes, Floats, Ints

MAX_REASONS = 100
_ROUNDING = 1e-9  # a Shapley value below this is no reason


@dataclass(frozen=True)
class Request:
    """What to add to the probabilities; `Classifier.predict_table` documents the fields."""

    top: float | None = None
    top_rows: int | None = None
    positive: Any = None
    costs: Any = None
    reasons: int | None = None

    def __post_init__(self) -> None:
        if self.top is not None and self.top_rows is not None:
            raise ValueError("Give top (--top) or top_rows (--top-rows), not both.")
        if self.top is not None:
            require_number("top, a share of the rows,", self.top, at_least=1e-12, at_most=1)
        if self.top_rows is not None:
            require_number("top_rows (--top-rows)", self.top_rows, whole=True, at_least=1)
        if self.reasons is not None:
            require_number(
                "reasons (--reasons)", self.reasons, whole=True, at_least=1, at_most=MAX_REASONS
            )
        if self.positive is not None and not self.ranks and self.reasons is None:
            raise ValueError(
                "positive (--positive) names the class to rank by, or to give reasons for. Add "
                "--top, as in --top 10%, or --reasons; in Python, top=0.1 or top_rows=500."
            )

    @property
    def ranks(self) -> bool:
        """Whether only the best rows are wanted."""
        return self.top is not None or self.top_rows is not None

    def count(self, n_rows: int) -> int:
        """The number of rows to keep. A share is rounded up to a whole row."""
        return self.top_rows or max(1, math.ceil(round((self.top or 1) * n_rows, 6)))


def scored(source: Source, request: Request) -> Iterable[pd.DataFrame]:
    """Add the model's answers to each part. With a ranking, each part is in order of rank."""
    target = source.model.schema.target
    column = positive_class(target, request.positive) if request.ranks else None
    if column is not None and request.costs is None:
        request = replace(request, positive=target.states[column])
    if request.reasons:
        require_additive(source.model)
    if request.costs is not None:
        _warn_of_counted_tables(source.model)
    if isinstance(request.costs, str | os.PathLike):
        from pgm_tan._estimators.prediction.costs import read_costs

        request = replace(request, costs=read_costs(request.costs, target))
    score = partial(_score, source.model, source.threads, request)
    parts = source.each(score)
    if column is None:
        return (table for table, _ in parts)
    scores = np.concatenate([proba[:, column].copy() for _, proba in parts])
    again = parts if isinstance(parts, list) else source.each(score)  # a folder is not held
    return _ranked((table for table, _ in again), _ranks(scores, request.count(len(scores))))


def _warn_of_counted_tables(model: Model) -> None:
    if model.is_counted and len(model.schema.needed) > 1:
        warn(
            f"{model.learner}'s tables are counted, so it takes related columns for separate "
            "evidence. Its probabilities are then overconfident, and the expected costs promise "
            "too much. For decisions by cost, fit --learner boosted; evaluate --costs shows the "
            "difference."
        )


def whole(source: Source, request: Request) -> pd.DataFrame:
    """Give `scored` as one table. A file's rows are counted from 0."""
    table = pd.concat(scored(source, request))
    table = table.iloc[np.argsort(table.iloc[:, -1].to_numpy())] if request.ranks else table
    return table if source.options is None else table.reset_index(drop=True)


def _score(model: Model, threads: int, request: Request, part: Part) -> tuple[pd.DataFrame, Floats]:
    scores = model.class_scores(part.inputs, threads)
    proba, classes = posteriors(scores, threads), model.classes
    added: dict[str, Any] = {"points": model.card.scale.totals(scores[1])} if model.card else {}
    added |= {f"p_{label}": column for label, column in zip(classes, proba.T, strict=True)}
    labels = pd.Index(classes, tupleize_cols=False)
    added["predicted"] = pd.Categorical.from_codes(proba.argmax(axis=1), labels)
    sides = None
    if (costs := request.costs) is not None:
        from pgm_tan._estimators.prediction.costs import (
            costs_by_row,  # which brings scikit-learn along
        )

        actions, by_row = costs_by_row(costs, model, part, np.ones(len(proba), bool))
        expected = np.einsum("rc,rac->ra", proba, by_row)
        added["decision"] = pd.Index(actions).to_numpy()[expected.argmin(axis=1)]
        added["expected_cost"] = expected.min(axis=1)
        if request.reasons and request.positive is None:
            sides = _sides_of_decision(proba, by_row, expected)
    if request.reasons:
        label, count = request.positive, request.reasons
        added |= _strongest_reasons(model, part.inputs, count, label, sides, threads)
    return beside(part.cells, added), proba


def _sides_of_decision(proba: Floats, costs: Floats, expected: Floats) -> tuple[Ints, Ints]:
    """Give the classes that most favour each row's action, and the next cheapest one.

    An action that is cheaper under no class is no rival. A row whose action has no rival gets one
    class twice, since its values play no part in the decision.
    """
    rows = np.arange(len(proba))
    savings = costs - costs[rows, expected.argmin(axis=1)][:, None]  # (rows, actions, classes)
    is_rival = (savings < 0).any(axis=2)
    saved = savings[rows, np.where(is_rival, expected, np.inf).argmin(axis=1)]
    first = np.where(saved >= 0, proba * saved, -np.inf).argmax(axis=1)
    second = np.where(saved < 0, proba * saved, np.inf).argmin(axis=1)
    likeliest, contested = proba.argmax(axis=1), is_rival.any(axis=1)
    return np.where(contested, first, likeliest), np.where(contested, second, likeliest)


def beside(table: pd.DataFrame, added: pd.DataFrame | dict[str, Any]) -> pd.DataFrame:
    """Add columns, never in place of one that the table has."""
    new = pd.DataFrame(added, table.index).rename(columns=partial(unused, taken=table.columns))
    return pd.concat([table, new], axis=1)


def _strongest_reasons(
    model: Model,
    rows: pd.DataFrame,
    count: int,
    label: Any,
    sides: tuple[Ints, Ints] | None,
    threads: int,
) -> dict[str, Any]:
    """Name the values that most favour a class, or else each row's predicted one.

    A value that counts against it is no reason, so a row may have fewer than ``count``. ``sides``
    has, for each row, a class to explain and one to set it against, in place of ``label``.
    """
    schema, frame = model.schema, model.schema.select(rows, model.learner)
    columns = schema.read(frame, threads)
    if model.card:
        values, in_words = _card_reasons(
            model, frame, schema.encode(columns, threads)[0], label, sides
        )
    else:
        scores = model.score_columns(columns, threads)[0]
        classes = sides or contrast(schema.target, scores, label, None)
        values = shapley_terms(model, columns, scores, *classes, threads)[1:-1]
        values = values[sorted(set(schema.owners))]  # now in the order of the frame's columns
        in_words = partial(_in_words, frame)
    order = np.argsort(-values, axis=0, kind="stable")[:count]
    order[np.take_along_axis(values, order, axis=0) < _ROUNDING] = -1
    order = np.pad(order, [(0, count - len(order)), (0, 0)], constant_values=-1)
    return {f"reason_{n}": in_words(chosen) for n, chosen in enumerate(order, 1)}


def _card_reasons(
    model: Model, frame: pd.DataFrame, codes: Codes, label: Any, sides: tuple[Ints, Ints] | None
) -> tuple[np.ndarray, Callable[[Ints], Any]]:
    """Give each reason's size, shape (reasons, rows), and a function that words the chosen ones.

    A reason for the positive class is a column on which the row is below the best points, and one
    for the other class is a column on which it is above the worst.
    """
    schema, card = model.schema, model.card
    assert card is not None
    is_refusal = class_number(schema.target, label) in (None, card.scale.positive)
    ways = np.full(len(frame), 1 if is_refusal else -1)
    if sides is not None:
        ways = (sides[0] != sides[1]) * np.where(sides[0] == card.scale.positive, 1, -1)
    sizes: dict[str | int, Ints] = {}
    for way in {1, -1} & set(ways):
        for key, own in shortfalls(card, schema, codes, way).items():
            sizes[key] = sizes.get(key, 0) + own * (ways == way)
    values = np.reshape([*sizes.values(), np.zeros(len(frame), int)], (len(sizes) + 1, -1))
    places = [
        -1 if isinstance(k, str) else schema.needed_names.index(schema.names[k]) for k in sizes
    ]
    own_words = pd.array([*(k if isinstance(k, str) else None for k in sizes), None], "string")

    def in_words(chosen: Ints) -> Any:
        points = pd.Series(-ways * values[chosen, np.arange(len(frame))]).map(" ({:+})".format)
        phrases = _in_words(frame, np.array([*places, -1])[chosen]) + points.astype("string").array
        return pd.Series(own_words[chosen]).fillna(pd.Series(phrases)).array

    return values, in_words


def _in_words(frame: pd.DataFrame, chosen: Ints) -> Any:
    """Say each row's value in the column that is chosen for it. A choice of -1 is no column."""
    texts = np.full(len(frame), None, object)
    for column in np.unique(chosen[chosen >= 0]):
        rows = np.flatnonzero(chosen == column)
        codes, values = pd.factorize(frame.iloc[rows, column], use_na_sentinel=False)
        texts[rows] = np.array([phrase(frame.columns[column], v) for v in values], object)[codes]
    return pd.array(texts, "string")


def phrase(name: Any, value: Any) -> str:
    """Say a column's value, or that it is missing."""
    if is_missing(value) or not str(value).strip():
        return f"{name} is missing"
    return f"{name} = {plain(value)}"


def _ranks(scores: Floats, count: int) -> Ints:
    """Rank the top rows from 1, and give the others 0."""
    kept = np.argsort(-scores, kind="stable")[:count]
    ranks = np.zeros(len(scores), np.int64)
    ranks[kept] = np.arange(1, len(kept) + 1)
    if n_tied := np.count_nonzero(scores[ranks == 0] == scores[kept[-1:]]):
        warn(f"The last row kept ties with {n_tied:,} left out. Earlier rows were preferred.")
    return ranks


def _ranked(parts: Iterable[pd.DataFrame], ranks: Ints) -> Iterator[pd.DataFrame]:
    for part in parts:
        own, ranks = ranks[: len(part)], ranks[len(part) :]
        yield beside(part, {"rank": own}).iloc[np.argsort(own)[np.count_nonzero(own == 0) :]]
