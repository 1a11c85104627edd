"""The arguments, flags and groups of flags that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pgm_tan._estimators.short_names import LEARNERS


def flag(help: str, metavar: str | None = None, *names: str) -> Any:
    """Declare an option, whose help mentions any default itself."""
    return Option(*names, help=help, metavar=metavar, show_default=False)


FORMATS = "CSV or other text, ARFF, Parquet, a workbook, Stata, SPSS or SAS"
LEARNER_NAMES = f"One of {', '.join(LEARNERS)}"

Data = Annotated[Path, Argument(help=f"{FORMATS}; or a folder of Parquet files.")]
ModelFile = Annotated[Path, Argument(help="A model that fit saved.")]
Json = Annotated[bool, flag("Print JSON.", None, "--json")]
Member = Annotated[int | None, flag("The network of an ensemble, counted from 0.", "N")]
Jobs = Annotated[int, flag("The number of cores to use (default: all).", "N")]
Seed = Annotated[int, flag("The seed of folds and of learners (default: 0).", "N")]
Scheduler = Annotated[str | None, flag("For a folder: a Dask cluster's scheduler.", "ADDRESS")]
NoGroup = Annotated[
    bool, flag("The rows are independent: seek no units among them.", None, "--no-group")
]

Target = Annotated[
    str | None, flag("The class column, if it has another name now.", "COLUMN", "--target", "-t")
]
Positive = Annotated[str | None, flag("The class sought (default: 1, or the rarest).", "CLASS")]
RowsFile = Annotated[
    Path | None,
    flag("Write a .csv, .tsv, .xlsx, .jsonl or .parquet file.", "FILE", "--output", "-o"),
]
JsonLines = Annotated[bool, flag("Print a line of JSON per row, not CSV.", None, "--json")]
Cutoff = Annotated[
    float | None, flag("Decide at this probability, or a card's total of points.", "X", "--cutoff")
]
Costs = Annotated[
    Path | None,
    flag(
        "Decide by costs: a row per action, a column per class; a cost may name a column.", "FILE"
    ),
]

PAGES = (".html", ".htm")


@dataclass(frozen=True)
class Reading:
    """How to read a table; `read_table` has the same options, and `Discretizer` the last."""

    encoding: Annotated[str, flag("The text's encoding (default: utf-8).", "NAME")] = "utf-8"
    separator: Annotated[str | None, flag("The character between cells, or 'tab'.", "CHAR")] = None
    decimal: Annotated[str | None, flag("The decimal mark, '.' or ','.", "CHAR")] = None
    header: Annotated[
        bool | None, flag("Whether the first row holds names.", None, "--header/--no-header")
    ] = None
    names: Annotated[str | None, flag("A name for every column.", "A,B,...")] = None
    skip_rows: Annotated[int, flag("The number of rows above the table.", "N")] = 0
    missing_value: Annotated[
        list[str] | None,
        flag("A cell that marks a missing value, besides '?'; or COLUMN=CELL. Repeatable.", "TEXT"),
    ] = None
    sheet: Annotated[str | None, flag("The workbook's sheet.", "NAME")] = None
    date_order: Annotated[
        str | None, flag("dmy or mdy, for dates that do not show it.", "ORDER")
    ] = None


@dataclass(frozen=True)
class Columns:
    """What to make of a training table's columns."""

    target: Annotated[str, flag("The column to predict.", "COLUMN", "--target", "-t")]
    ignore: Annotated[list[str] | None, flag("Leave a column out. Repeatable.", "COLUMN")] = None
    numeric: Annotated[list[str] | None, flag("Bin a column as numbers. Repeatable.", "COLUMN")] = (
        None
    )
    categorical: Annotated[
        list[str] | None, flag("Keep each value of a column as a state. Repeatable.", "COLUMN")
    ] = None
    special: Annotated[
        list[str] | None,
        flag("Numbers that are codes, such as months=-7,-8. Repeatable.", "COLUMN=CODES"),
    ] = None


@dataclass(frozen=True)
class Splitting:
    """How to make the folds of a cross-validation; `compare` has the same options."""

    n_folds: Annotated[int, flag("The number of folds (default: 5).", "N")] = 5
    time: Annotated[
        str | None, flag("Train on the past, by this column, which is not learned from.", "COLUMN")
    ] = None
    in_order: Annotated[
        bool, flag("Train on the past, of rows that come oldest first.", None, "--in-order")
    ] = False
    group: Annotated[
        str | None, flag("Keep each value's rows in one fold. It is not learned from.", "COLUMN")
    ] = None
    no_group: NoGroup = False


@dataclass(frozen=True)
class Learning:
    """The learners' options, under their Python names. None leaves a learner's own default."""

    alpha: Annotated[float | None, flag("The count added to each cell (default: 1).", "X")] = None
    parameters: Annotated[
        str | None, flag("Fill the tables by counts (default) or discriminative.", "HOW")
    ] = None
    missing: Annotated[
        str | None, flag("Missing values: state (boosted's default) or marginalize.", "HOW")
    ] = None
    binning: Annotated[
        str | None, flag("Cut numbers by mdl (default), auc, frequency or width.", "HOW")
    ] = None
    n_bins: Annotated[int | None, flag("Bins for frequency and width (default: 5).", "N")] = None
    root: Annotated[str | None, flag("ci-tan: the tree's root.", "COLUMN")] = None
    penalty: Annotated[str | None, flag("ci-tan: drop weak arcs by aic or bic.", "NAME")] = None
    scoring: Annotated[
        str | None, flag("sp, hc-tan: accuracy (default), auc, log_loss or brier.", "NAME")
    ] = None
    cv: Annotated[
        int | None, flag("Searches: folds that score an arc (default: leave-one-out).", "N")
    ] = None
    min_gain: Annotated[float | None, flag("Searches: what an arc must gain.", "X")] = None
    max_arcs: Annotated[int | None, flag("Searches: the most arcs to add.", "N")] = None
    required_arc: Annotated[
        list[str] | None,
        flag("An arc to have; boosted may turn it round. Repeatable.", "PARENT,CHILD"),
    ] = None
    forbidden_arc: Annotated[
        list[str] | None, flag("Two columns that no arc may join. Repeatable.", "PARENT,CHILD")
    ] = None
    k: Annotated[int | None, flag("kdb: the most parents besides the class (default: 2).", "N")] = (
        None
    )
    n_members: Annotated[
        int | None, flag("ensemble: the number of networks (default: 4).", "N")
    ] = None
    max_parents: Annotated[
        int | None, flag("boosted: the most parents besides the class; 1 gives a TAN.", "N")
    ] = None
    max_cells: Annotated[int | None, flag("boosted: the most cells in all tables.", "N")] = None
    max_attributes: Annotated[int | None, flag("boosted: the most columns to keep.", "N")] = None
    monotonic_cst: Annotated[
        list[str] | None,
        flag("boosted, scorecard: the later class only rises (1) or falls (-1).", "COLUMN=1"),
    ] = None
    n_rules: Annotated[int | None, flag("scorecard: the most rules (default: 20).", "N")] = None
    max_conditions: Annotated[int | None, flag("scorecard: in a rule (default: 2).", "N")] = None
    rules: Annotated[Path | None, flag("scorecard: your own rules, .xlsx or .csv.", "FILE")] = None
    reference_score: Annotated[float | None, flag("scorecard: a total (default: 600).", "X")] = None
    reference_odds: Annotated[float | None, flag("scorecard: its odds (default: 50).", "X")] = None
    points_to_double: Annotated[
        float | None, flag("scorecard: the points that double the odds (default: 20).", "X")
    ] = None


@dataclass(frozen=True)
class Judging:
    """What to evaluate a model by; `evaluate` has the same options."""

    target: Target = None
    positive: Positive = None
    by: Annotated[
        list[str] | None,
        flag("Also give the figures for each group of this. Repeatable.", "COLUMN"),
    ] = None
    categorical: Annotated[
        list[str] | None, flag("Keep the numbers of a --by column apart, as codes.", "COLUMN")
    ] = None
    cutoff: Cutoff = None
    costs: Costs = None
    against: Annotated[Path | None, flag("Compare with this model, row by row.", "FILE")] = None


@dataclass(frozen=True)
class EvidenceFlags:
    """The evidence of a question, exact or partial."""

    given: Annotated[
        list[str] | None, flag("A known value, such as age=37. Repeatable.", "NAME=VALUE")
    ] = None
    one_of: Annotated[
        list[str] | None, flag("A possible value. Repeat it for each of them.", "NAME=VALUE")
    ] = None
    between: Annotated[
        list[str] | None, flag("A range, such as age=30..50 or age=65..", "NAME=LOW..HIGH")
    ] = None
    likelihood: Annotated[
        list[str] | None, flag("A value's likelihood. Repeat it for each.", "NAME=VALUE:X")
    ] = None


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the fields of each dataclass parameter as flags, and pass the command the records."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if is_dataclass(p.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def gathering(**flags: Any) -> None:
        for name, group in groups.items():
            flags[name] = group(**{field: flags.pop(field) for field in fields[name]})
        command(**flags)

    flat = [
        each.replace(kind=each.KEYWORD_ONLY)
        for parameter in parameters
        for each in (fields[parameter.name].values() if parameter.name in groups else [parameter])
    ]
    gathering.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    gathering.__annotations__ = {each.name: each.annotation for each in flat}
    return gathering
