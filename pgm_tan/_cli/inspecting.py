"""The work of the commands that look at a saved model."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

from pgm_tan._cli import console
from pgm_tan._data.variables import unused
from pgm_tan._files.known import find_name, require_name
from pgm_tan._files.read import existing
from pgm_tan._learners.registry import load
from pgm_tan._spelling.text import tidy
from pgm_tan._support.atomic import replacing
from pgm_tan._support.messages import printable


def load_model(path: Path, member: int | None) -> Any:
    """Load a model, or one member of an ensemble."""
    model = load(existing(path))
    if member is None:
        return model
    if not hasattr(model, "members_"):
        raise ValueError(f"--member is for ensembles, and {path} holds a single network.")
    if not 0 <= member < len(model.members_):
        raise ValueError(f"There is no member {member}. {_how_to_choose(model)}")
    return model.members_[member]


def load_network(path: Path, member: int | None) -> Any:
    """Load a model that is one network."""
    model = load_model(path, member)
    if hasattr(model, "members_"):
        raise ValueError(
            f"{path} holds an ensemble, and this works on one network. {_how_to_choose(model)} "
            "For the whole ensemble's class probabilities, use predict."
        )
    return model


def describe(model: Any) -> dict[str, Any]:
    """Describe a model for a program, as ``summary`` does for a person."""
    attributes = [
        {
            "name": variable.name,
            "kind": variable.kind,
            "states": variable.states,
            "cuts": variable.cuts,
        }
        for variable in model._variables
    ]
    return {
        "learner": type(model).__name__,
        "target": model.target_,
        "classes": model.classes_.tolist(),
        "attributes": attributes,
        "arcs": getattr(model, "arcs_", None),
        "members": len(model.members_) if hasattr(model, "members_") else None,
    }


def show(model: Any, as_json: bool) -> None:
    """Print a model's summary."""
    if as_json:
        console.say_json(describe(model))
        return
    console.say(model.summary())
    if hasattr(model, "members_"):
        console.note(f"Each network has its own arcs. {_how_to_choose(model)}")


def show_table(model: Any, name: str, as_json: bool) -> None:
    """Print a node's probability table, with a row for each state of its parents."""
    table = model.table(require_name(name, _names(model), "variable"))
    headings = [f"P({table.columns.name}={state})" for state in table.columns]
    has_parents = table.index.names != [None]
    console.say_table(table.set_axis(headings, axis=1).reset_index(drop=not has_parents), as_json)


def show_history(model: Any, as_json: bool) -> None:
    """Print the arcs in the order that the search added them."""
    if not hasattr(model, "history_"):
        raise ValueError("This model has no history: only sp and auc-sp search for their arcs.")
    console.say_table(model.history_, as_json)
    console.note(
        "The search chose its arcs to raise this score, so it flatters the model. "
        "For a fair figure, use fit --evaluate or compare."
    )


def query(model: Any, variables: Sequence[str], given: Sequence[str], as_json: bool) -> None:
    """Print the posterior of some variables."""
    names = _names(model)
    evidence = dict(_assignment(text, names) for text in given)
    if len(evidence) < len(given):
        raise ValueError("--given names a variable twice. Give each variable one value.")
    if stray := [text for text in variables if "=" in text and find_name(text, names) is None]:
        raise ValueError(f"To give a value, write --given {stray[0]}.")
    asked = [require_name(name, names, "variable") for name in variables]
    posterior = model.query(asked, evidence)
    console.say_table(posterior.reset_index(name=unused("probability", asked)), as_json)


def export(model: Any, output: Path, as_json: bool) -> None:
    """Export a network, and print what its identifiers stand for."""
    original = model.export(output)
    console.note(f"Saved {output}")
    if as_json:
        console.say_json(original._asdict())
        return
    lines = []
    for name, column in original.variables.items():
        states = original.states[name].items()
        renamed = [f"  {new} = {printable(old)}" for new, old in states if new != str(old)]
        if renamed or name != column:
            lines += [name if name == column else f"{name} = {printable(column)}", *renamed]
    if lines:
        console.say("\n".join(["Renamed to suit the format (in the file = yours):", *lines]))


def plot(model: Any, output: Path) -> None:
    """Draw a network into a file."""
    import matplotlib.pyplot as plt

    from pgm_tan import plots

    plt.switch_backend("agg")
    figure: Any = plots.network(model).figure
    with replacing(output) as draft:
        figure.savefig(draft, dpi=150)
    plt.close(figure)
    console.note(f"Saved {output}")


def _names(model: Any) -> list[Hashable]:
    return [model.target_, *(variable.name for variable in model._variables)]


def _how_to_choose(model: Any) -> str:
    return f"Choose one with --member N, from 0 to {len(model.members_) - 1}."


def _assignment(text: str, names: Sequence[Hashable]) -> tuple[Hashable, str]:
    """Split NAME=VALUE, where both may hold an equals sign, as in ``income=<=50K``."""
    splits = [(text[:at], text[at + 1 :]) for at, char in enumerate(text) if char == "="]
    if not splits:
        raise ValueError(f"--given takes NAME=VALUE, as in age=37, not {text!r}.")
    name, value = next((s for s in splits if find_name(s[0], names) is not None), splits[0])
    return require_name(name, names, "variable"), tidy(value)
