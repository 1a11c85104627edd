"""From flags to a training table with the roles of its columns, and to learners with options."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from pgm_tan._cli.assignments import read_assignment, read_groups
from pgm_tan._cli.flags import Columns, Learning, Reading, Splitting
from pgm_tan._cli.inputs import reader_options
from pgm_tan._data.binning.binning import SUPERVISED
from pgm_tan._data.files.column_types import narrowed, typed_table
from pgm_tan._data.files.folders import open_folder
from pgm_tan._data.files.read import read_sheet
from pgm_tan._data.files.sheet import Options, Sheet
from pgm_tan._data.files.stored import stored_sheet
from pgm_tan._data.spelling.text import find_name, require_name
from pgm_tan._data.tables.columns import plain
from pgm_tan._data.tables.frames import is_partitioned
from pgm_tan._estimators.discretizer import Discretizer
from pgm_tan._estimators.registry import make_learner
from pgm_tan._estimators.short_names import LEARNERS
from pgm_tan._evaluation.folds import CrossValidation
from pgm_tan._learning.training.partitioned import SAMPLE_ROWS
from pgm_tan._support.messages import listing, printable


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

    def split(self, seed: int = 0, n_repeats: int = 1) -> CrossValidation:
        """Tell how the rows are cut into folds."""
        flags, order = asdict(self.roles.splitting), self.reading.date_order
        if flags.pop("no_group"):
            flags["group"] = False
        return CrossValidation(**flags, n_repeats=n_repeats, seed=seed, date_order=order)

    def for_fitting(self) -> tuple[Any, Any, Any]:
        """Give the columns to learn from, the labels, and the option ``groups``."""
        target, split = self.roles.target, self.split()
        X = self.rows.drop(columns=[target, *split.columns])
        return X, self.rows[target], split.groups_in(self.rows)

    @property
    def is_sampled(self) -> bool:
        """Whether a learner sees only some of the rows at once."""
        return is_partitioned(self.rows) and self.n_rows > SAMPLE_ROWS

    def facts(self) -> dict[str, Any]:
        """Count what was read and what was left out, for JSON."""
        return {
            "rows": self.n_rows,
            "unlabelled_rows": self.n_unlabelled,
            "ignored": self.roles.ignored,
        }

    def account(self, sampled: str | None = None) -> str:
        """Say what was read, what was left out, and what a learner takes from a folder's sample."""
        lines = [f"Learning from {self.n_rows:,} rows of {printable(self.name)}"]
        if sampled and self.is_sampled:
            lines.append(f"From a sample of about {SAMPLE_ROWS:,} rows: {sampled}")
        if self.n_unlabelled:
            where = f" (row {listing(self.unlabelled, 10)})" if self.unlabelled else ""
            lines.append(f"Rows left out for lack of a label: {self.n_unlabelled:,}{where}")
        if self.roles.ignored:
            lines.append(f"Ignored columns: {listing(self.roles.ignored)}")
        if fold_columns := self.split().columns:
            lines.append(f"Used for the folds, and not learned from: {listing(fold_columns)}")
        return "\n".join(lines)


def read_training(
    path: Path, reading: Reading, columns: Columns, splitting: Splitting
) -> TrainingTable:
    """Read a file, or open a folder, keeping the rows that have a label."""
    options = reader_options(reading)
    if path.is_dir():
        frame = open_folder(path)
        roles = _roles(columns, splitting, stored_sheet(frame._meta, options))
        read = partial(_read_partition, options, roles)
        rows = frame.map_partitions(read, meta=read(frame._meta), enforce_metadata=False)
        n_rows = len(rows)
        return TrainingTable(path.name, rows, roles, reading, n_rows, len(frame) - n_rows)
    sheet = read_sheet(path, options)
    roles = _roles(columns, splitting, sheet)
    rows = _labelled_rows(sheet, options, roles)
    if rows.empty:
        raise ValueError(f"Column {roles.target!r} has no labels, so there is nothing to learn.")
    unlabelled = sheet.cells.index.difference(rows.index).tolist()
    return TrainingTable(path.name, rows, roles, reading, len(rows), len(unlabelled), unlabelled)


def _roles(columns: Columns, splitting: Splitting, sheet: Sheet) -> Roles:
    def find(names: Sequence[str] | None) -> list[str]:
        return list(dict.fromkeys(str(require_name(name, sheet.cells)) for name in names or ()))

    if not sheet.named and find_name(columns.target, sheet.cells) is None:
        raise ValueError(
            f"The table has no header, so its columns are {sheet.cells.columns[0]} to "
            f"{sheet.cells.columns[-1]}, and none is {columns.target!r}. Name them with --names, "
            "or pass --header if the first row holds names."
        )
    if splitting.group and splitting.no_group:
        raise ValueError("Give --group or --no-group, not both.")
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
    codes = read_groups(columns.special, sheet.cells.columns, "--special")
    special = {name: ",".join(texts).split(",") for name, texts in codes.items()}
    kinds = dict.fromkeys(map(str, special), "numeric") | kinds
    return Roles(target, ignored, kinds, special, replace(splitting, time=time, group=group))


def _labelled_rows(sheet: Sheet, options: Options, roles: Roles) -> pd.DataFrame:
    used = replace(sheet, cells=sheet.cells.drop(columns=roles.ignored))
    rows = typed_table(used, options, roles.kinds).dropna(subset=[roles.target])
    rows[roles.target] = narrowed(rows[roles.target])
    return rows


def _read_partition(options: Options, roles: Roles, part: pd.DataFrame) -> pd.DataFrame:
    return _labelled_rows(stored_sheet(part, options), options, roles)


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
                f"It is for {listing(others)}: choose one with --learner."
            )
        for model in takers:
            model.set_params(**{option: value})
    shared = {"n_jobs": n_jobs, "random_state": random_state}
    return {name: offer(model, **shared) for name, model in learners.items()}


def offer(model: Any, **options: Any) -> Any:
    """Set those of the options that the model has."""
    return model.set_params(**{name: options[name] for name in options.keys() & model.get_params()})


def _given_options(learning: Learning, table: TrainingTable) -> dict[str, tuple[str, Any]]:
    """Map each flag that was given to a learner's option and its value."""
    flags = {flag: value for flag, value in asdict(learning).items() if value is not None}
    if "root" in flags:
        flags["root"] = require_name(flags["root"], table.rows.columns.drop(table.roles.target))
    if "monotonic_cst" in flags:
        flags["monotonic_cst"] = dict(_direction(text, table) for text in flags["monotonic_cst"])
    if learning.missing not in (None, "marginalize", "state"):
        raise ValueError(
            "--missing takes marginalize or state. To name a cell that marks a missing value, pass "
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
        options[flag] = (f"{flag}s", [_read_arc(text, table.rows.columns) for text in flags[flag]])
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


def _read_arc(text: str, names: Collection[Hashable]) -> tuple[Hashable, Hashable]:
    """Read PARENT,CHILD, where a name may hold commas too. The learner refuses an unknown one."""
    splits = [(text[:at], text[at + 1 :]) for at, char in enumerate(text) if char == ","]
    named = [ends for ends in splits if all(find_name(end, names) is not None for end in ends)]
    if len(named or splits) != 1:
        raise ValueError(f"An arc is two columns, as in age,job (the parent first), not {text!r}.")
    parent, child = (find_name(end, names) or end.strip() for end in (named or splits)[0])
    return parent, child
