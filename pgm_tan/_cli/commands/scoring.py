"""The commands that add to a table, as ``predict`` does, or change its cells, like ``impute``."""

import re
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from pgm_tan._cli import flags
from pgm_tan._cli.console import check_rows_output, write_rows
from pgm_tan._cli.flags import (
    Data,
    JsonLines,
    Member,
    ModelFile,
    Reading,
    RowsFile,
    Scheduler,
    Target,
    flag,
    with_groups,
)

if TYPE_CHECKING:
    import pandas as pd

    from pgm_tan._estimators.prediction.sources import Part
    from pgm_tan._network.model.model import Model


@with_groups
def predict(
    *,
    model: flags.ModelFile,
    data: flags.Data,
    output: flags.RowsFile = None,
    top: Annotated[
        str | None, flag("Keep the rows likeliest to be --positive, such as 10%.", "PERCENT")
    ] = None,
    top_rows: Annotated[int | None, flag("Keep this many of the likeliest rows.", "N")] = None,
    positive: Annotated[
        str | None, flag("The class to rank by and give reasons for.", "CLASS")
    ] = None,
    reasons: Annotated[
        int | None, flag("Add each row's strongest reasons; with --costs, for its decision.", "N")
    ] = None,
    costs: flags.Costs = None,
    reading: flags.Reading,
    scheduler: flags.Scheduler = None,
    as_json: flags.JsonLines = False,
) -> None:
    """Add each class's probability and the predicted class to a table."""
    from pgm_tan._cli.inputs import cluster, open_data
    from pgm_tan._estimators.prediction.scored_table import Request, scored

    check_rows_output(output, model, data, costs, as_json=as_json)
    with cluster(scheduler, data):
        request = Request(_read_share(top), top_rows, positive, costs, reasons)
        parts = scored(open_data(model, data, reading), request)
        write_rows(parts, output, as_json, reading.decimal)


def _read_share(top: str | None) -> float | None:
    """Read ``--top``, which without its sign could be a percentage, a share or a count."""
    if top is None:
        return None
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?%", top.strip())
    if not match or not 0 < float(match[1]) <= 100:
        raise ValueError(
            f"--top takes a percentage up to 100 with its sign, such as 10% or 0.5%, not {top!r}. "
            "For a number of rows, use --top-rows."
        )
    return float(match[1]) / 100


@with_groups
def explain(
    *,
    model: flags.ModelFile,
    data: flags.Data,
    output: flags.RowsFile = None,
    label: Annotated[str | None, flag("Whose odds (default: each row's best).", "CLASS")] = None,
    against: Annotated[str | None, flag("Against whose (default: the next).", "CLASS")] = None,
    method: Annotated[str, flag("shapley (default) or sequential.", "HOW")] = "shapley",
    reading: flags.Reading,
    as_json: flags.JsonLines = False,
) -> None:
    """Split each row's log odds among its columns."""
    from pgm_tan._cli.inputs import open_data

    check_rows_output(output, model, data, as_json=as_json)
    source = open_data(model, data, reading)
    parts = source.each(partial(_explain, source.model, label, against, method, source.threads))
    write_rows(parts, output, as_json, reading.decimal)


def _explain(
    model: "Model", label: Any, against: Any, method: str, threads: int, part: "Part"
) -> "pd.DataFrame":
    """Replace each column that the model reads by its term, and keep the others to join by."""
    import pandas as pd

    from pgm_tan._data.schema.variables import unused
    from pgm_tan._data.spelling.text import find_name
    from pgm_tan._estimators.prediction.scored_table import beside
    from pgm_tan._network.model import reasons

    schema = model.schema
    terms = reasons.explain(model, part.inputs, label, against, method, threads)
    pair = reasons.contrast(schema.target, model.class_scores(part.inputs, threads), label, against)
    labels = pd.Index(model.classes, tupleize_cols=False)
    for name, codes in reversed(list(zip(("label", "against"), pair, strict=True))):
        terms.insert(0, unused(name, terms.columns), pd.Categorical.from_codes(codes, labels))
    terms = terms.drop(columns=[name for name in schema.names if name not in schema.needed_names])
    read = [find_name(name, part.cells.columns) for name in schema.needed_names]
    return beside(part.cells.drop(columns=read, errors="ignore"), terms)


@with_groups
def impute(
    *,
    model: ModelFile,
    data: Data,
    output: RowsFile = None,
    use_class: Annotated[
        bool,
        flag(
            "Use each row's class too, which the filled values then give away.", None, "--use-class"
        ),
    ] = False,
    target: Target = None,
    member: Member = None,
    reading: Reading,
    scheduler: Scheduler = None,
    as_json: JsonLines = False,
) -> None:
    """Fill each missing value in a table, given the rest of its row."""
    from pgm_tan._cli.inputs import cluster, load_network, open_rows
    from pgm_tan._estimators.prediction.rewritten_cells import filled_cells
    from pgm_tan._estimators.prediction.sources import with_target

    check_rows_output(output, model, data, as_json=as_json)
    with cluster(scheduler, data):
        source = open_rows(with_target(load_network(model, member), target), model, data, reading)
        fill = partial(filled_cells, source.model, source.threads, reading.decimal, use_class)
        write_rows(source.each(fill), output, as_json, reading.decimal)


@with_groups
def counterfactuals(
    *,
    model: ModelFile,
    data: Data,
    cutoff: Annotated[float, flag("The total of points to reach.", "POINTS")],
    fixed: Annotated[
        list[str] | None, flag("A column that must stay. Repeatable.", "COLUMN")
    ] = None,
    output: RowsFile = None,
    reading: Reading,
    scheduler: Scheduler = None,
    as_json: JsonLines = False,
) -> None:
    """Change the fewest cells with which each row passes a scorecard's cut-off."""
    from pgm_tan._cli.inputs import cluster, open_data
    from pgm_tan._estimators.prediction.rewritten_cells import counterfactual_cells

    check_rows_output(output, model, data, as_json=as_json)
    with cluster(scheduler, data):
        source = open_data(model, data, reading)
        options = source.model, cutoff, fixed, source.threads, reading.decimal
        parts = source.each(partial(counterfactual_cells, *options))
        write_rows(parts, output, as_json, reading.decimal)


@with_groups
def score_samples(
    *,
    model: ModelFile,
    data: Data,
    output: RowsFile = None,
    member: Member = None,
    reading: Reading,
    scheduler: Scheduler = None,
    as_json: JsonLines = False,
) -> None:
    """Add each row's log probability, which is low for odd rows."""
    from pgm_tan._cli.inputs import cluster, load_network, open_rows
    from pgm_tan._estimators.prediction.scored_table import beside
    from pgm_tan._network.model import queries

    check_rows_output(output, model, data, as_json=as_json)
    with cluster(scheduler, data):
        source = open_rows(load_network(model, member), model, data, reading)
        loaded, threads = source.model, source.threads
        parts = source.each(
            lambda part: beside(
                part.cells, {"log_probability": queries.score_samples(loaded, part.inputs, threads)}
            )
        )
        write_rows(parts, output, as_json, reading.decimal)
