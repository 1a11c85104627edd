"""The work of ``predict``."""

import re
import sys
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan import decisions
from pgm_tan._cli import console, folders
from pgm_tan._cli.flags import Reading
from pgm_tan._cli.inspecting import load_model
from pgm_tan._cli.tables import reader_options
from pgm_tan._data.variables import Variable, unused
from pgm_tan._files.columns import typed_table
from pgm_tan._files.folders import open_folder
from pgm_tan._files.known import knowing, known_columns, named_like
from pgm_tan._files.read import read_sheet
from pgm_tan._files.records import Options, Sheet
from pgm_tan._files.stored import stored_sheet
from pgm_tan._files.write import write_csv, write_json_lines, write_table
from pgm_tan._spelling.text import tidy
from pgm_tan._support.messages import listing, unknown, warn
from pgm_tan.decisions._costs import AmbiguousAxes


@dataclass(frozen=True)
class _Scorer:
    """A model with the means to read its input and to decide."""

    model: Any
    options: Options
    costs: pd.DataFrame | None

    def probabilities(self, sheet: Sheet) -> np.ndarray:
        return self.model.predict_proba(known_columns(sheet, self.options, self.model._variables))

    def scored(self, sheet: Sheet) -> pd.DataFrame:
        proba, classes = self.probabilities(sheet), self.model.classes_
        added = {f"p_{label}": column for label, column in zip(classes, proba.T, strict=True)}
        added["predicted"] = pd.Categorical.from_codes(proba.argmax(axis=1), classes)
        if self.costs is not None:
            added["decision"] = decisions.decide(proba, self.costs, labels=classes)
            expected = decisions.expected_costs(proba, self.costs, labels=classes)
            added["expected_cost"] = expected.min(axis=1).to_numpy()
        return _beside(sheet.cells, added)


def scored(
    model_path: Path,
    data: Path,
    reading: Reading,
    costs: Path | None,
    top: str | None,
    positive: str | None,
) -> Iterable[pd.DataFrame]:
    """Score a file as one part, or a folder a partition at a time."""
    if top is None and positive is not None:
        raise ValueError(
            "--positive names the class that --top ranks by. Add --top, as in --top 10%."
        )
    model = load_model(model_path, None)
    ranking = None if top is None else (_share(top), _positive_column(model._target, positive))
    table = None if costs is None else _read_costs(costs, model._target)
    scorer = _Scorer(model, reader_options(reading), table)
    each = _each_sheet(data, scorer)
    if ranking is None:
        return each(scorer.scored)
    share, column = ranking
    scores = np.concatenate([proba[:, column].copy() for proba in each(scorer.probabilities)])
    return _ranked(each(scorer.scored), _ranks(scores, share))


def write(parts: Iterable[pd.DataFrame], output: Path | None, as_json: bool) -> None:
    """Write the scored rows to a file, or else print them."""
    if output is not None:
        write_table(parts, output)
        console.note(f"Saved {output}")
    elif as_json:
        write_json_lines(parts, sys.stdout)
    else:
        write_csv(parts, sys.stdout, terminal=True)


def _each_sheet(data: Path, scorer: _Scorer) -> Callable[[Callable[[Sheet], Any]], Iterable[Any]]:
    """Return a way to apply a function to every part of the input that has rows."""
    if not data.is_dir():
        model = scorer.model
        options = knowing(scorer.options, [*model._variables, model._target])
        sheet = named_like(read_sheet(data, options), model._variables, model._target)
        return lambda function: [function(sheet)]
    frame = open_folder(data)
    if not len(frame):
        raise ValueError("The table has no rows.")
    return lambda function: filter(
        len, folders.each_partition(frame, partial(_on_partition, function, scorer.options))
    )


def _on_partition(function: Callable[[Sheet], Any], options: Options, part: pd.DataFrame) -> Any:
    return function(stored_sheet(part, options)) if len(part) else ()


def _beside(table: pd.DataFrame, added: dict[str, Any]) -> pd.DataFrame:
    """Add columns, never in place of one that the table has."""
    new = {unused(name, table.columns): values for name, values in added.items()}
    return pd.concat([table, pd.DataFrame(new, table.index)], axis=1)


def _share(top: str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(%?)", top.strip())
    if not match or not 0 < float(match[1]) <= 100 or (float(match[1]) < 1 and not match[2]):
        raise ValueError(f"--top takes a percentage up to 100, such as 10% or 0.5%, not {top!r}.")
    return float(match[1]) / 100


def _positive_column(target: Variable, positive: str | None) -> int:
    if positive is None:
        if target.states in ((0, 1), (-1, 1)):
            return 1
        raise ValueError(f"--top needs --positive to name one of {listing(target.states)}.")
    column = target.find(tidy(positive))
    if column is None:
        raise unknown("class", positive, target.states)
    return column


def _ranks(scores: np.ndarray, share: float) -> np.ndarray:
    """Rank the top rows from 1, and give the others 0."""
    kept = decisions.top_rows(scores, share, ties="first")
    ranks = np.zeros(len(scores), int)
    ranks[kept] = np.arange(1, len(kept) + 1)
    if n_tied := np.count_nonzero(scores[ranks == 0] == scores[kept[-1]]):
        warn(f"The last row kept ties with {n_tied:,} left out. Earlier rows were preferred.")
    return ranks


def _ranked(parts: Iterable[pd.DataFrame], ranks: np.ndarray) -> Iterator[pd.DataFrame]:
    for part in parts:
        own, ranks = ranks[: len(part)], ranks[len(part) :]
        yield _beside(part, {"rank": own}).iloc[np.argsort(own)[np.count_nonzero(own == 0) :]]


def _read_costs(path: Path, target: Variable) -> pd.DataFrame:
    def label(text: str) -> Hashable:
        code = target.find(text)
        return text if code is None else target.states[code]

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*no name in the header")
            sheet = read_sheet(path, Options(header=True))
        corner, *headings = sheet.cells
        table = typed_table(
            sheet, Options(), {corner: "text", **dict.fromkeys(headings, "numeric")}
        )
        costs = table.set_index(corner).rename(index=lambda name: label(str(name)), columns=label)
        decisions.expected_costs(np.eye(len(target.states)), costs, labels=target.states)
    except ValueError as error:
        cause = f"{error.cause}." if isinstance(error, AmbiguousAxes) else error
        raise ValueError(
            f"Cannot use the costs in {path}. They need the header "
            f"'action,{','.join(map(str, target.states))}' and a row for each action; or 'true' "
            f"in the first cell, a column for each action and a row for each class. {cause}"
        ) from None
    return costs
