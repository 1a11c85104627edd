"""The commands and their flags. Each imports its work late, so that ``--help`` is quick."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pgm_tan import __version__
from pgm_tan._cli.flags import (
    Columns,
    Known,
    Learning,
    Reading,
    Splitting,
    Subject,
    flag,
    with_groups,
)
from pgm_tan._cli.paths import check_output
from pgm_tan._learners.short_names import LEARNERS

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

_FORMATS = "CSV or other text, ARFF, Parquet, a workbook, Stata, SPSS or SAS"
_LEARNERS = f"One of {', '.join(LEARNERS)}"

Data = Annotated[Path, Argument(help=f"{_FORMATS}; or a folder of Parquet files.")]
Model = Annotated[Path, Argument(help="A model that fit saved.")]
Json = Annotated[bool, flag("Print JSON.", None, "--json")]
Member = Annotated[int | None, flag("The network of an ensemble, counted from 0.", "N")]
Jobs = Annotated[int, flag("The number of cores to use (default: all).", "N")]
Seed = Annotated[int, flag("The seed of folds and of an ensemble (default: 0).", "N")]
Scheduler = Annotated[str | None, flag("For a folder: a Dask cluster's scheduler.", "ADDRESS")]

Target = Annotated[
    str | None, flag("The class column, if it has another name now.", "COLUMN", "--target", "-t")
]
Positive = Annotated[str | None, flag("The class sought (default: 1, or the rarest).", "CLASS")]
Rows = Annotated[
    Path | None,
    flag("Write a .csv, .tsv, .xlsx, .jsonl or .parquet file.", "FILE", "--output", "-o"),
]
JsonLines = Annotated[bool, flag("Print a line of JSON per row, not CSV.", None, "--json")]
Costs = Annotated[
    Path | None, flag("Decide by costs: a row per action, a column per true class.", "FILE")
]

_PAGES = (".html", ".htm")
_THRESHOLD_MISSED = 3


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pgm-tan {__version__}")
        raise typer.Exit


@app.callback()
def pgm_tan(
    version: Annotated[
        bool,
        Option("--version", help="Show the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    """Learn Bayesian network classifiers from tables, and put them to use.

    \b
    pgm-tan fit credit.csv --target class --output model.json
    pgm-tan predict model.json new.csv --output scored.csv
    """  # noqa: D301 (a backspace keeps typer from rewrapping the examples)


@app.command()
@with_groups
def fit(
    *,
    data: Data,
    columns: Columns,
    output: Annotated[Path | None, flag("Save the model here.", "FILE", "--output", "-o")] = None,
    learner: Annotated[str | None, flag(f"{_LEARNERS} (default: auc-sp).", "NAME")] = None,
    evaluate: Annotated[
        bool, flag("Also cross-validate, and run the checks.", None, "--evaluate")
    ] = False,
    report: Annotated[Path | None, flag("The same, and write it as an HTML page.", "FILE")] = None,
    positive: Positive = None,
    splitting: Splitting,
    learning: Learning,
    reading: Reading,
    random_state: Seed = 0,
    n_jobs: Jobs = -1,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Learn a classifier from a table."""
    check_output(output, data)
    check_output(report, data, suffixes=_PAGES)
    judged = evaluate or report is not None
    if not judged and (splitting != Splitting(group=splitting.group) or positive is not None):
        raise ValueError(
            "--time, --in-order, --n-folds and --positive need --evaluate or --report."
        )
    if output and report and output.resolve() == report.resolve():
        raise ValueError(f"--output and --report are both {output}. Give each its own file.")
    from pgm_tan._cli import console, folders, training

    with folders.cluster(scheduler, data):
        table = training.read_training(data, reading, columns, splitting)
        names = ["auc-sp" if learner is None else learner]
        models = training.make_learners(names, learning, table, n_jobs, random_state)
        validation = training.validation(table, random_state, positive, report) if judged else None
        training.fit(models, table, output, validation, as_json)
    if learner is None:
        console.note("For one network about as accurate as boosted trees, pass --learner boosted.")


@app.command()
@with_groups
def predict(
    *,
    model: Model,
    data: Data,
    output: Rows = None,
    top: Annotated[
        str | None, flag("Keep the rows likeliest to be --positive, such as 10%.", "PERCENT")
    ] = None,
    top_rows: Annotated[int | None, flag("Keep this many of the likeliest rows.", "N")] = None,
    positive: Annotated[
        str | None, flag("The class to rank by and give reasons for.", "CLASS")
    ] = None,
    reasons: Annotated[int | None, flag("Add each row's strongest reasons.", "N")] = None,
    costs: Costs = None,
    reading: Reading,
    scheduler: Scheduler = None,
    as_json: JsonLines = False,
) -> None:
    """Add each class's probability and the predicted class to a table."""
    from pgm_tan._cli import folders, scoring
    from pgm_tan._files.write import OUTPUT_SUFFIXES
    from pgm_tan._scoring.table import Request, scored

    check_output(output, model, data, costs, suffixes=[".jsonl"] if as_json else OUTPUT_SUFFIXES)
    with folders.cluster(scheduler, data):
        request = Request(scoring.read_share(top), top_rows, positive, costs, reasons)
        parts = scored(scoring.open_data(model, data, reading), request)
        scoring.write(parts, output, as_json, reading.decimal)


@app.command()
@with_groups
def evaluate(
    *,
    model: Model,
    data: Data,
    target: Target = None,
    positive: Positive = None,
    min_auc: Annotated[float | None, flag("Exit with status 3 if the AUC is lower.", "X")] = None,
    max_psi: Annotated[
        float | None, flag("Exit with status 3 if a column or the score drifts more.", "X")
    ] = None,
    reading: Reading,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Measure a model on new rows, and their drift."""
    from pgm_tan._cli import folders, judging, scoring

    thresholds = judging.Thresholds(min_auc, max_psi)
    with folders.cluster(scheduler, data):
        source = scoring.open_data(model, data, reading, target)
        if not judging.evaluate(source, target, positive, thresholds, as_json):
            raise typer.Exit(_THRESHOLD_MISSED)


@app.command()
@with_groups
def report(
    *,
    model: Model,
    data: Data,
    output: Annotated[
        Path, flag("The page to write (default: report.html).", "FILE", "--output", "-o")
    ] = Path("report.html"),
    target: Target = None,
    positive: Positive = None,
    reading: Reading,
    scheduler: Scheduler = None,
) -> None:
    """Write one HTML page about a model on new rows."""
    check_output(output, model, data, suffixes=_PAGES)
    from pgm_tan._cli import folders, judging, scoring

    with folders.cluster(scheduler, data):
        source = scoring.open_data(model, data, reading, target)
        judging.report(source, target, positive, output, data.name)


@app.command()
@with_groups
def explain(
    *,
    model: Model,
    data: Data,
    output: Rows = None,
    label: Annotated[str | None, flag("Whose odds (default: each row's best).", "CLASS")] = None,
    against: Annotated[str | None, flag("Against whose (default: the next).", "CLASS")] = None,
    method: Annotated[str, flag("shapley (default) or sequential.", "HOW")] = "shapley",
    reading: Reading,
    as_json: JsonLines = False,
) -> None:
    """Split each row's log odds among its columns."""
    from pgm_tan._cli import asking, scoring
    from pgm_tan._files.write import OUTPUT_SUFFIXES

    check_output(output, model, data, suffixes=[".jsonl"] if as_json else OUTPUT_SUFFIXES)
    parts = asking.explain(scoring.open_data(model, data, reading), label, against, method)
    scoring.write(parts, output, as_json, reading.decimal)


@app.command()
@with_groups
def query(
    *,
    model: Model,
    variables: Annotated[list[str], Argument(help="The class, or any other variables.")],
    known: Known,
    member: Member = None,
    as_json: Json = False,
) -> None:
    """Give the probabilities of variables, given the values of others."""
    from pgm_tan._cli import asking, inspecting

    asking.query(inspecting.load_network(model, member), variables, known, as_json)


@app.command()
@with_groups
def next_questions(
    *, model: Model, known: Known, costs: Costs = None, member: Member = None, as_json: Json = False
) -> None:
    """Rank the unknown columns by what finding one out is worth."""
    from pgm_tan._cli import asking, inspecting

    asking.next_questions(inspecting.load_model(model, member), known, costs, as_json)


@app.command()
def with_prior(
    model: Model,
    prior: Annotated[list[str], Argument(help="Each class's share, as in good=0.98 bad=0.02.")],
    output: Annotated[Path, flag("Save the new model here.", "FILE", "--output", "-o")],
) -> None:
    """Adapt a model to other shares of the classes."""
    check_output(output, model)
    from pgm_tan._cli import asking, inspecting

    asking.with_prior(inspecting.load_model(model, None), prior, output)


@app.command()
def show(
    model: Model,
    table: Annotated[str | None, flag("Show this variable's probability table.", "NAME")] = None,
    history: Annotated[bool, flag("Show the search, arc by arc.", None, "--history")] = False,
    member: Member = None,
    as_json: Json = False,
) -> None:
    """Describe a model: its classes, variables and arcs."""
    if history and table is not None:
        raise ValueError("Pass --table or --history, not both.")
    from pgm_tan._cli import inspecting

    if table is not None:
        inspecting.show_table(inspecting.load_network(model, member), table, as_json)
    elif history:
        inspecting.show_history(inspecting.load_model(model, member), as_json)
    else:
        inspecting.show(inspecting.load_model(model, member), as_json)


@app.command()
def export(
    model: Model,
    output: Annotated[Path, Argument(help="A .bif, .xmlbif, .xml, .bifxml, .net or .sql file.")],
    member: Member = None,
    as_json: Json = False,
    table: Annotated[str | None, Option(help="For .sql: the table to score, else data.")] = None,
    dialect: Annotated[str | None, Option(help="For .sql: duckdb (default) or postgres.")] = None,
) -> None:
    """Write the network for other tools or as SQL, and list what was renamed."""
    check_output(output, model)
    from pgm_tan._cli import inspecting, sql

    network = inspecting.load_network(model, member)
    if sql.wants_sql(output, table, dialect):
        sql.export_sql(network, output, table, dialect, as_json)
    else:
        inspecting.export(network, output, as_json)


@app.command()
def load(
    network: Annotated[Path, Argument(help="A .bif, .xmlbif, .xml, .bifxml or .net file.")],
    target: Annotated[str, flag("The variable to predict.", "NAME", "--target", "-t")],
    output: Annotated[Path, flag("Save the model here.", "FILE", "--output", "-o")],
    as_json: Json = False,
) -> None:
    """Make any discrete network a model, with its own tables."""
    check_output(output, network)
    from pgm_tan._cli import telling

    telling.load_network(network, target, output, as_json)


@app.command()
@with_groups
def plot(
    *,
    model: Model,
    output: Annotated[Path, Argument(help="A .png, .svg, .pdf or .jpg file.")],
    member: Member = None,
    subject: Subject,
    reading: Reading,
) -> None:
    """Draw the network, importances, an effect or a row's reasons."""
    check_output(output, model, suffixes=(".png", ".svg", ".pdf", ".jpg", ".jpeg"))
    from pgm_tan._cli import inspecting

    inspecting.plot(model, member, subject, reading, output)


@app.command()
@with_groups
def bootstrap(
    *,
    data: Annotated[Path, Argument(help=f"{_FORMATS}.")],
    columns: Columns,
    learner: Annotated[str, flag(f"{_LEARNERS} (default: auc-sp).", "NAME")] = "auc-sp",
    n_resamples: Annotated[int, flag("The number of refits (default: 100).", "N")] = 100,
    group: Annotated[str | None, flag("Draw each value's rows together.", "COLUMN")] = None,
    intervals: Annotated[Path | None, flag("Add intervals to this file's rows.", "DATA")] = None,
    confidence: Annotated[float, flag("The intervals' level (default: 0.95).", "X")] = 0.95,
    output: Rows = None,
    learning: Learning,
    reading: Reading,
    random_state: Seed = 0,
    n_jobs: Jobs = -1,
    as_json: Json = False,
) -> None:
    """Refit on resampled rows, to see how sure arcs and probabilities are."""
    if data.is_dir():
        raise ValueError(f"{data} is a folder, and bootstrap needs a table that fits in one file.")
    from pgm_tan._cli import resampling, training
    from pgm_tan._files.write import OUTPUT_SUFFIXES

    check_output(output, data, intervals, suffixes=OUTPUT_SUFFIXES)
    resampling.check_intervals(intervals, output, confidence)
    table = training.read_training(data, reading, columns, Splitting(group=group))
    (model,) = training.make_learners([learner], learning, table, n_jobs, random_state).values()
    options = {"n_resamples": n_resamples, "random_state": random_state, "n_jobs": n_jobs}
    result = resampling.refit(model, table, as_json, **options)
    if intervals and output:
        resampling.write_intervals(result, table, intervals, output, confidence)


@app.command()
@with_groups
def compare(
    *,
    data: Annotated[Path, Argument(help=f"{_FORMATS}.")],
    columns: Columns,
    learner: Annotated[
        list[str] | None, flag(f"{_LEARNERS}. Repeatable (default: the first four).", "NAME")
    ] = None,
    splitting: Splitting,
    n_repeats: Annotated[int, flag("How often to reshuffle the folds (default: 20).", "N")] = 20,
    learning: Learning,
    reading: Reading,
    random_state: Seed = 0,
    n_jobs: Annotated[
        int, flag("Folds to run at once, or -1 for all cores (default: 1).", "N")
    ] = 1,
    as_json: Json = False,
) -> None:
    """Cross-validate several learners on the same folds."""
    if data.is_dir():
        raise ValueError(f"{data} is a folder, and compare needs a table that fits in one file.")
    from pgm_tan._cli import training

    table = training.read_training(data, reading, columns, splitting)
    names = learner or ["nb", "ci-tan", "sp", "auc-sp"]
    models = training.make_learners(names, learning, table, -1, random_state)
    training.compare_learners(models, table, table.split(random_state, n_repeats), n_jobs, as_json)
