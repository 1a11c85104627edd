"""The work of ``fit`` and ``compare``."""

import shlex
import sys
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from pgm_tan._cli import console, judging
from pgm_tan._cli.flags import Columns, Learning, Reading, Splitting
from pgm_tan._cli.tables import read_assignment, reader_options
from pgm_tan._cli.telling import read_arc
from pgm_tan._data.binning import SUPERVISED
from pgm_tan._data.columns import plain
from pgm_tan._evaluation.comparison import compare_on
from pgm_tan._evaluation.splits import Split
from pgm_tan._files.columns import narrowed, typed_table
from pgm_tan._files.folders import open_folder
from pgm_tan._files.read import read_sheet
from pgm_tan._files.records import Options, Sheet
from pgm_tan._files.stored import stored_sheet
from pgm_tan._formats.model_file import write_model
from pgm_tan._learners.base import model_of
from pgm_tan._learners.discretizer import Discretizer
from pgm_tan._learners.registry import make_learner
from pgm_tan._learners.searching import SearchClassifier, fit_in_groups
from pgm_tan._learners.short_names import LEARNERS
from pgm_tan._model.description import describe, summary
from pgm_tan._scoring.known import remembering
from pgm_tan._spelling.names import find_name, require_name
from pgm_tan._spelling.numbers import is_gap_word
from pgm_tan._support.messages import listing, printable, warn


@dataclass(frozen=True)
class Roles:
    """The columns that the flags name, as the file spells them."""

    target: str
    ignored: list[str]
    kinds: dict[str, str]
    special: dict[Hashable, list[str]]
    splitting: Splitting


@dataclass(frozen=True)
class TrainingTable:
    """The labelled rows, in a pandas or a Dask DataFrame, and what was left out."""

    name: str
    rows: Any
    roles: Roles
    reading: Reading
    n_rows: int
    n_unlabelled: int
    unlabelled: Sequence[int] = ()  # their row numbers, which a folder does not have

    def split(self, seed: int = 0, n_repeats: int = 1) -> Split:
        """Tell how the rows are cut into folds."""
        flags, order = asdict(self.roles.splitting), self.reading.date_order
        return Split(**flags, n_repeats=n_repeats, seed=seed, date_order=order)


def read_training(
    path: Path, reading: Reading, columns: Columns, splitting: Splitting
) -> TrainingTable:
    """Read a file, or open a folder, keeping the rows that have a label."""
    options = reader_options(reading)
    if path.is_dir():
        return _open_training(path, reading, columns, splitting)
    sheet = read_sheet(path, options)
    roles = _roles(columns, splitting, sheet)
    rows = _labelled_rows(sheet, options, roles)
    if rows.empty:
        raise ValueError(f"Column {roles.target!r} has no labels, so there is nothing to learn.")
    _warn_of_gap_classes(rows[roles.target], roles)
    unlabelled = sheet.cells.index.difference(rows.index).tolist()
    return TrainingTable(path.name, rows, roles, reading, len(rows), len(unlabelled), unlabelled)


def make_learners(
    names: Sequence[str], learning: Learning, table: TrainingTable, n_jobs: int, random_state: int
) -> dict[str, Any]:
    """Give each learner the options that it takes, and refuse one that none of them takes."""
    learners = {name: make_learner(name) for name in names}
    for flag, (option, value) in _given_options(learning, table).items():
        takers = [model for model in learners.values() if option in model.get_params()]
        if not takers:
            others = [name for name, make in LEARNERS.items() if option in make().get_params()]
            raise ValueError(
                f"--{flag.replace('_', '-')} does not apply to {listing(learners)}. "
                f"It is for {listing(others)}."
            )
        for model in takers:
            model.set_params(**{option: value})
    shared = {"n_jobs": n_jobs, "random_state": random_state}
    return {name: _offer(model, **shared) for name, model in learners.items()}


def validation(
    table: TrainingTable, seed: int, positive: str | None, page: Path | None
) -> judging.Validation:
    """Plan the cross-validation of ``fit``."""
    if not isinstance(table.rows, pd.DataFrame):
        raise ValueError(
            "--evaluate and --report need a table that fits in one file, not a folder."
        )
    return judging.Validation.of(table.rows, table.roles.target, table.split(seed), positive, page)


def fit(
    learner: Mapping[str, Any],
    table: TrainingTable,
    output: Path | None,
    validation: judging.Validation | None,
    as_json: bool,
) -> None:
    """Fit, save and describe one learner, and cross-validate it if that is planned."""
    (classifier,), target = learner.values(), table.roles.target
    rows, group = table.rows, table.roles.splitting.group
    if group and not validation and not isinstance(classifier, SearchClassifier):
        raise ValueError("--group needs --evaluate or --report, or a search: sp, auc-sp or hc-tan.")
    _offer(classifier, verbose=int(sys.stderr.isatty()))
    X = rows.drop(columns=[target, *table.split().columns])
    fit_in_groups(classifier, X, rows[target], group and rows[group])
    model = remembering(model_of(_offer(classifier, verbose=0)), reader_options(table.reading))
    result = validation.run(classifier, model, table.rows, table.name) if validation else None
    if output is not None:
        write_model(model, output)
    if as_json:
        console.say_json({**_facts(table), **describe(model), **judging.validation_facts(result)})
    else:
        console.say(f"{_account(table)}\n{summary(model)}")
    if result and not as_json:
        judging.say_validation(result)
    console.note(f"Saved {output}" if output else "Not saved: pass --output model.json to keep it.")


def compare_learners(
    learners: Mapping[str, Any], table: TrainingTable, split: Split, n_jobs: int, as_json: bool
) -> None:
    """Cross-validate learners, and report their figures and the tests between them."""
    data, target = {table.name: table.rows}, table.roles.target
    result = compare_on(data, target, learners, split, n_jobs, sys.stderr.isatty())
    tests = result.significance()
    if as_json:
        parts = {
            "summary": result.summary().reset_index(),
            "significance": tests,
            "folds": result.folds,
            "failures": result.failures,
        }
        console.say_json(_facts(table) | {name: console.records(parts[name]) for name in parts})
        return
    folds = split.words if split.by_time else f"{split.n_repeats} x {split.n_folds} folds"
    console.say(f"{_account(table)}\nMeans and standard errors over {folds}:\n{result}")
    if len(tests):
        console.say("\nDifferences in AUC, by the corrected resampled t-test:")
        console.say_table(tests.drop(columns=["test", "n"]))


def _roles(columns: Columns, splitting: Splitting, sheet: Sheet) -> Roles:
    def find(names: Sequence[str] | None) -> list[str]:
        return list(dict.fromkeys(str(require_name(name, sheet.cells)) for name in names or ()))

    if not sheet.named and find_name(columns.target, sheet.cells) is None:
        raise ValueError(
            f"The table has no header, so its columns are {sheet.cells.columns[0]} to "
            f"{sheet.cells.columns[-1]}, and none is {columns.target!r}. Name them with --names, "
            "or pass --header if the first row holds names."
        )
    (target,) = find([columns.target])
    time, group = (name and find([name])[0] for name in (splitting.time, splitting.group))
    ignored = [name for name in find(columns.ignore) if name not in (time, group)]
    numeric, categorical = find(columns.numeric), find(columns.categorical)
    named = pd.Index([*ignored, *numeric, *categorical, *{target}.difference(categorical)])
    if named.has_duplicates:
        raise ValueError(
            f"Column {named[named.duplicated()][0]!r} is named by more than one of --target, "
            "--ignore, --numeric and --categorical. Choose one."
        )
    if len(ignored) + 1 == sheet.cells.shape[1]:
        raise ValueError(f"There is no column to learn from, besides the target {target!r}.")
    kinds = dict.fromkeys(numeric, "numeric") | dict.fromkeys(categorical, "categorical")
    special: dict[Hashable, list[str]] = {}
    for text in columns.special or ():
        name, codes = read_assignment(text, sheet.cells.columns, "--special")
        special.setdefault(name, []).extend(codes.split(","))
    kinds = dict.fromkeys(map(str, special), "numeric") | kinds
    return Roles(target, ignored, kinds, special, replace(splitting, time=time, group=group))


def _labelled_rows(sheet: Sheet, options: Options, roles: Roles) -> pd.DataFrame:
    used = replace(sheet, cells=sheet.cells.drop(columns=roles.ignored))
    rows = typed_table(used, options, roles.kinds).dropna(subset=[roles.target])
    rows[roles.target] = narrowed(rows[roles.target])
    return rows


def _warn_of_gap_classes(labels: pd.Series, roles: Roles) -> None:
    """Point out a class such as NA. "None" is left alone, being the name of many a real class."""
    for label in map(str, () if roles.target in roles.kinds else labels.unique()):
        if is_gap_word(label) and label.lower() != "none":
            warn(
                f"{label!r} is a class of {roles.target!r}. If it marks rows with no label, pass "
                f"--missing-value {shlex.quote(f'{roles.target}={label}')}; if not, --categorical."
            )


def _open_training(
    folder: Path, reading: Reading, columns: Columns, splitting: Splitting
) -> TrainingTable:
    frame, options = open_folder(folder), reader_options(reading)
    roles = _roles(columns, splitting, stored_sheet(frame._meta, options))
    read = partial(_read_partition, options, roles)
    rows = frame.map_partitions(read, meta=read(frame._meta), enforce_metadata=False)
    n_rows = len(rows)
    return TrainingTable(folder.name, rows, roles, reading, n_rows, len(frame) - n_rows)


def _read_partition(options: Options, roles: Roles, part: pd.DataFrame) -> pd.DataFrame:
    return _labelled_rows(stored_sheet(part, options), options, roles)


def _given_options(learning: Learning, table: TrainingTable) -> dict[str, tuple[str, Any]]:
    """Map each flag that was given to a learner's option and its value."""
    flags = {flag: value for flag, value in asdict(learning).items() if value is not None}
    if "root" in flags:
        flags["root"] = require_name(flags["root"], table.rows.columns.drop(table.roles.target))
    if "monotonic_cst" in flags:
        flags["monotonic_cst"] = dict(_direction(text, table) for text in flags["monotonic_cst"])
    if learning.missing not in (None, "marginalize", "state"):
        raise ValueError(
            "--missing takes marginalize or state. To name a cell that marks a gap, pass "
            f"--missing-value {learning.missing}."
        )
    if "n_bins" in flags and flags.get("binning", "mdl") in SUPERVISED:
        raise ValueError("--n-bins needs --binning frequency or --binning width.")
    roles, unlearned = table.roles, [table.roles.target, *table.split().columns]
    chosen = {
        "method": flags.pop("binning", None),
        "n_bins": flags.pop("n_bins", None),
        "kinds": {name: kind for name, kind in roles.kinds.items() if name not in unlearned}
        or None,
        "special": {name: list(map(_code, codes)) for name, codes in roles.special.items()} or None,
        "date_order": table.reading.date_order,
    }
    options = {flag: (flag, value) for flag, value in flags.items()}
    for flag in sorted(flags.keys() & {"required_arc", "forbidden_arc"}):
        options[flag] = (f"{flag}s", [read_arc(text, table.rows.columns) for text in flags[flag]])
    if given := {name: value for name, value in chosen.items() if value is not None}:
        options["binning"] = ("discretizer", Discretizer(**given))
    return options


def _direction(text: str, table: TrainingTable) -> tuple[Hashable, int]:
    name, direction = read_assignment(text, table.rows.columns, "--monotonic-cst")
    if direction not in ("1", "+1", "-1", "0"):
        raise ValueError(f"--monotonic-cst takes 1 or -1, as in {name}=-1, not {text!r}.")
    return name, int(direction)


def _code(text: str) -> float:
    try:
        return plain(float(text))
    except ValueError:
        raise ValueError(f"--special takes numbers, as in months=-7,-8, not {text!r}.") from None


def _offer(model: Any, **options: Any) -> Any:
    """Set those of the options that the model has."""
    return model.set_params(**{name: options[name] for name in options.keys() & model.get_params()})


def _facts(table: TrainingTable) -> dict[str, Any]:
    return {
        "rows": table.n_rows,
        "unlabelled_rows": table.n_unlabelled,
        "ignored": table.roles.ignored,
    }


def _account(table: TrainingTable) -> str:
    lines = [f"Learning from {table.n_rows:,} rows of {printable(table.name)}"]
    if table.n_unlabelled:
        where = f" (row {listing(table.unlabelled, 10)})" if table.unlabelled else ""
        lines.append(f"Rows left out for lack of a label: {table.n_unlabelled:,}{where}")
    if table.roles.ignored:
        lines.append(f"Ignored columns: {listing(table.roles.ignored)}")
    if folding := table.split().columns:
        lines.append(f"Used for the folds, and not learned from: {listing(folding)}")
    return "\n".join(lines)
