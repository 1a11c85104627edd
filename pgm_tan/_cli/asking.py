"""The work of the commands that put questions to a saved model."""

from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from pgm_tan._cli import console
from pgm_tan._cli.flags import Known
from pgm_tan._cli.inspecting import variable_names
from pgm_tan._cli.tables import read_assignment
from pgm_tan._formats.model_file import write_model
from pgm_tan._model import prior, queries, questions, reasons
from pgm_tan._model.model import Model
from pgm_tan._prediction.sources import Part, Source
from pgm_tan._schema.variables import unused
from pgm_tan._spelling.names import find_name, require_name
from pgm_tan._spelling.text import tidy
from pgm_tan._tables.columns import as_number


def query(model: Model, variables: Sequence[str], known: Known, as_json: bool) -> None:
    """Print the posterior of some variables."""
    names, evidence = variable_names(model), _read_known(known, model)
    if stray := [text for text in variables if "=" in text and find_name(text, names) is None]:
        raise ValueError(f"To give a value, write --given {stray[0]}.")
    asked = [require_name(name, names, "variable") for name in variables]
    posterior = queries.query(model.network, asked, evidence)
    console.say_table(posterior.reset_index(name=unused("probability", asked)), as_json)


def next_questions(model: Model, known: Known, costs: Path | None, as_json: bool) -> None:
    """Print the unknown columns, the one most worth asking about first."""
    matrix = None
    if costs is not None:
        from pgm_tan._prediction.cost_matrix import cost_matrix  # which brings scikit-learn along

        matrix = cost_matrix(costs, model)
    ranking = questions.next_questions(model, _read_known(known, model), matrix)
    if ranking.empty and not as_json:
        console.note("Every column is known, so nothing is left to ask.")
    else:
        console.say_table(ranking.reset_index(), as_json)


def with_prior(model: Model, shares: Sequence[str], output: Path) -> None:
    """Save a copy of a model with another prior."""
    given = _read_weights(shares, "=", "A prior is CLASS=SHARE, as in bad=0.02")
    write_model(prior.with_prior(model, given), output)
    console.note(f"Saved {output}")


def explain(
    source: Source, label: str | None, against: str | None, method: str
) -> Iterable[pd.DataFrame]:
    """Replace each column that the model reads by its term, and keep the others to join by."""
    return source.each(partial(_explain, source.model, label, against, method, source.threads))


def beside(cells: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Add columns, never in place of one that the table has."""
    return pd.concat([cells, added.rename(columns=partial(unused, taken=cells.columns))], axis=1)


def _explain(
    model: Model, label: Any, against: Any, method: str, threads: int, part: Part
) -> pd.DataFrame:
    schema, terms = (
        model.schema,
        reasons.explain(model, part.known, label, against, method, threads),
    )
    pair = reasons.contrast(schema.target, model.class_scores(part.known, threads), label, against)
    labels = pd.Index(model.classes, tupleize_cols=False)
    for name, codes in reversed(list(zip(("label", "against"), pair, strict=True))):
        terms.insert(0, unused(name, terms.columns), pd.Categorical.from_codes(codes, labels))
    terms = terms.drop(columns=[name for name in schema.names if name not in schema.needed_names])
    read = [find_name(name, part.cells.columns) for name in schema.needed_names]
    return beside(part.cells.drop(columns=read, errors="ignore"), terms)


def _read_known(known: Known, model: Model) -> dict[Hashable, Any]:
    """Turn the flags into the evidence that Python takes."""

    def grouped(texts: list[str] | None, flag: str) -> Iterable[tuple[Hashable, list[str]]]:
        groups: dict[Hashable, list[str]] = {}
        for name, value in (read_assignment(t, variable_names(model), flag) for t in texts or ()):
            groups.setdefault(name, []).append(value)
        return groups.items()

    found: list[tuple[Hashable, Any]] = []
    for name, texts in grouped(known.given, "--given"):
        found += [(name, text) for text in texts]
    for name, texts in grouped(known.one_of, "--one-of"):
        found.append((name, texts))
    for name, texts in grouped(known.between, "--between"):
        found += [(name, _read_range(text)) for text in texts]
    for name, texts in grouped(known.likelihood, "--likelihood"):
        form = "--likelihood takes NAME=VALUE:NUMBER, as in test=positive:0.9"
        found.append((name, _read_weights(texts, ":", form)))
    if len(evidence := dict(found)) < len(found):
        raise ValueError(
            "A variable is given twice. Give each one value, or name several with --one-of."
        )
    return evidence


def _read_range(text: str) -> slice:
    if text.count("..") != 1 or "..." in text:
        raise ValueError(
            f"--between takes NAME=LOW..HIGH, as in age=30..50 or age=65.., not {text!r}."
        )
    return slice(*(tidy(end) or None for end in text.split("..")))


def _read_weights(texts: Sequence[str], mark: str, form: str) -> pd.Series:
    """Read values with a number each. Unlike a dict, a Series keeps a value that comes twice."""
    values, numbers = [], []
    for text in texts:
        value, marked, weight = text.rpartition(mark)
        number = as_number(weight.removesuffix("%")) / (100 if weight.endswith("%") else 1)
        if not marked or number != number:
            raise ValueError(f"{form}, not {text!r}.")
        values.append(tidy(value))
        numbers.append(number)
    return pd.Series(numbers, values)
