"""The code on each page runs, and prints what the page says."""

import doctest
import re
import shlex
from pathlib import Path

import pytest
from matplotlib import pyplot

from pgm_tan._cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)


def assert_shown(shown, printed):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.OutputChecker().check_output(shown, printed, flags), printed


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_code(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": __name__}
    for language, code, shown in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, names)
            printed = capsys.readouterr().out
            assert_shown(shown or "...", printed)
        else:
            for command, output in re.findall(r"^\$ pgm-tan (.*)\n((?:[^$].*\n)*)", code, re.M):
                assert main(shlex.split(command)) == 0
                assert_shown(output, capsys.readouterr().out)
    pyplot.close("all")


def test_the_readme_links_to_every_page_and_to_nothing_absent():
    links = re.findall(r"\]\((docs/[^)#]+)", PAGES[0].read_text("utf-8"))
    assert [link for link in links if not (ROOT / link).exists()] == []
    assert {ROOT / link for link in links} >= set(PAGES[1:]) - {ROOT / "docs/index.md"}


@pytest.mark.slow
def test_the_command_lines_opening_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "age,housing,class\n" + "".join(f"{20 + i},own,good\n{i},rent,bad\n" for i in range(20))
    for name in ("credit.csv", "new.csv"):
        Path(name).write_text(rows)
    block = (ROOT / "docs/command-line.md").read_text("utf-8").split("```")[1]
    assert [main(shlex.split(line)[1:]) for line in block.splitlines()[1:]] == [0] * 7
