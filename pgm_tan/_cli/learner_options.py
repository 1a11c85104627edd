"""From flags to learners with their options."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import asdict
from typing import Any

from pgm_tan._binning.binning import SUPERVISED
from pgm_tan._cli.assignments import read_assignment
from pgm_tan._cli.flags import Learning
from pgm_tan._cli.training_table import TrainingTable
from pgm_tan._learners.discretizer import Discretizer
from pgm_tan._learners.registry import make_learner
from pgm_tan._learners.short_names import LEARNERS
from pgm_tan._spelling.names import find_name, require_name
from pgm_tan._support.messages import listing
from pgm_tan._tables.columns import plain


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
