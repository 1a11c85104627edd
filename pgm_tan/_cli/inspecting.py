"""The work of the commands that look at a saved model."""

import io
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from pgm_tan._cli import console
from pgm_tan._cli.flags import Reading, Subject
from pgm_tan._cli.tables import reader_options
from pgm_tan._files.read import existing
from pgm_tan._formats.model_file import read_model
from pgm_tan._model import description
from pgm_tan._model.model import Model
from pgm_tan._spelling.names import require_name
from pgm_tan._support.atomic import replacing
from pgm_tan._support.messages import printable


def load_model(path: Path, member: int | None) -> Model:
    """Load a model, or one member of an ensemble."""
    model = read_model(existing(path))
    if member is None:
        return model
    if not model.is_pooled:
        raise ValueError(f"--member is for ensembles, and {path} holds a single network.")
    if not 0 <= member < len(model.networks):
        raise ValueError(f"There is no member {member}. {_how_to_choose(model)}")
    return model.member(member)


def load_network(path: Path, member: int | None) -> Model:
    """Load a model that is one network."""
    model = load_model(path, member)
    if model.is_pooled:
        raise ValueError(
            f"{path} holds an ensemble, and this works on one network. {_how_to_choose(model)} "
            "For the whole ensemble's class probabilities, use predict."
        )
    return model


def show(model: Model, as_json: bool) -> None:
    """Print a model's summary."""
    if as_json:
        console.say_json(description.describe(model))
        return
    console.say(description.summary(model))
    if model.is_pooled:
        console.note(f"Each network has its own arcs. {_how_to_choose(model)}")


def show_table(model: Model, name: str, as_json: bool) -> None:
    """Print a node's probability table, with a row for each state of its parents."""
    variable = require_name(name, variable_names(model), "variable")
    table = description.probability_table(model.network, variable)
    headings = [f"P({table.columns.name}={state})" for state in table.columns]
    has_parents = table.index.names != [None]
    console.say_table(table.set_axis(headings, axis=1).reset_index(drop=not has_parents), as_json)


def show_history(model: Model, as_json: bool) -> None:
    """Print the arcs in the order that the search added them."""
    if not model.history:
        raise ValueError("This model has no history: only sp and auc-sp search for their arcs.")
    console.say_table(description.history_table(model), as_json)
    console.note(
        "The search chose its arcs to raise this score, so it flatters the model. "
        "For a fair figure, use fit --evaluate or compare."
    )


def export(model: Model, output: Path, as_json: bool) -> None:
    """Export a network, and print what its identifiers stand for."""
    from pgm_tan._formats.export import export

    original = export(model.network, output)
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


def plot(path: Path, member: int | None, subject: Subject, reading: Reading, output: Path) -> None:
    """Draw into a file."""
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    figure: Any = _draw(path, member, subject, reading).figure
    picture = io.BytesIO()  # some of matplotlib's writers do not notice a full disk
    figure.savefig(picture, format=output.suffix[1:].lower(), dpi=150)
    plt.close(figure)
    with replacing(output) as draft:
        draft.write_bytes(picture.getvalue())
    console.note(f"Saved {output}")


def variable_names(model: Model) -> list[Hashable]:
    """List the class, the nodes and the columns."""
    return list(
        dict.fromkeys([model.schema.target.name, *model.schema.positions, *model.schema.names])
    )


def _draw(path: Path, member: int | None, subject: Subject, reading: Reading) -> Any:
    from pgm_tan import plots
    from pgm_tan._prediction.sources import Part, open_source

    if subject == Subject():
        return plots.network(load_network(path, member))
    model = load_model(path, member)
    if subject.importance:
        return plots.importance(model)
    if subject.explanation is None:
        names = [require_name(name, variable_names(model)) for name in subject.effect or ()]
        return plots.effect(model, names, label=subject.label)
    source = open_source(model, subject.explanation, reader_options(reading), reading.date_order)
    if not isinstance(source.rows, Part):
        raise ValueError(f"--explanation needs a file, and {subject.explanation} is a folder.")
    choices: dict[str, Any] = {"label": subject.label, "against": subject.against}
    choices |= {"row": subject.row or 0, "method": subject.method or "shapley"}
    return plots.explanation(source.model, source.rows.known, **choices)


def _how_to_choose(model: Model) -> str:
    return f"Choose one with --member N, from 0 to {len(model.networks) - 1}."
