"""An expert's knowledge on the command line: arcs, or a whole network."""

from collections.abc import Collection, Hashable
from pathlib import Path

from pgm_tan._cli import console
from pgm_tan._files.read import existing
from pgm_tan._learners.base import model_of
from pgm_tan._learners.registry import load
from pgm_tan._model.description import describe
from pgm_tan._spelling.names import find_name


def read_arc(text: str, names: Collection[Hashable]) -> tuple[Hashable, Hashable]:
    """Read PARENT,CHILD, where a name may hold commas too. The learner refuses an unknown one."""
    splits = [(text[:at], text[at + 1 :]) for at, char in enumerate(text) if char == ","]
    known = [ends for ends in splits if all(find_name(end, names) is not None for end in ends)]
    if len(known or splits) != 1:
        raise ValueError(f"An arc is two columns, as in age,job (the parent first), not {text!r}.")
    parent, child = (find_name(end, names) or end.strip() for end in (known or splits)[0])
    return parent, child


def load_network(path: Path, target: str, output: Path, as_json: bool) -> None:
    """Save another tool's network as a model file, and describe it."""
    classifier = load(existing(path), target)
    classifier.save(output)
    if as_json:
        console.say_json(describe(model_of(classifier)))
    else:
        console.say(classifier.summary())
    console.note(f"Saved {output}")
