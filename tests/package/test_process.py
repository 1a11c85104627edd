"""What the package does to a fresh process."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pgm_tan

pytestmark = pytest.mark.slow

PACKAGE = Path(pgm_tan.__file__).parent

COUNT_COMPILING = """
from numba.core import event
import numpy
import pgm_tan
from pgm_tan._data.schema.encoding import _bin

with event.install_recorder("numba:compile") as recorder:
    _bin(numpy.arange(1e6), [0.5], 2, codes := numpy.empty(10**6, numpy.uint8))
    print(pgm_tan.__file__, codes.sum(), len(recorder.buffer) > 0, sep="\\n")
"""

COMPARE_STATE = """
import logging, os, random, signal, sys, threading, warnings
import matplotlib, numpy, pandas, sklearn

def state():
    return repr([
        warnings.filters, warnings.showwarning, logging.root.level, logging.root.handlers,
        dict(os.environ), sys.path, sys.getrecursionlimit(), signal.getsignal(signal.SIGINT),
        threading.active_count(), random.getstate(), numpy.random.get_state()[1].tolist(),
        numpy.geterr(), numpy.get_printoptions(), sklearn.get_config(),
        pandas.describe_option(_print_desc=False), dict.items(matplotlib.rcParams),
    ])

before = state()
from pgm_tan import *
print(state() == before)
"""


def run(code, folder, **environment):
    command = [sys.executable, "-c", code]
    options = {"cwd": folder, "env": os.environ | environment, "capture_output": True, "text": True}
    result = subprocess.run(command, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.splitlines()


def test_importing_changes_no_global_state(tmp_path):
    source = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    libraries = set(re.findall(r"^(?:from|import) (?!pgm_tan)([\w.]+)", source, re.M))
    # What the libraries do as they load is their own affair, so they load first.
    assert run(f"import {', '.join(sorted(libraries))}\n{COMPARE_STATE}", tmp_path) == ["True"]


def test_a_warm_cache_spares_compiling(tmp_path):
    runs = [run(COUNT_COMPILING, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    assert [lines[1:] for lines in runs] == [["999999", "True"], ["999999", "False"]]


def test_it_works_where_no_cache_can_be_written(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "pgm_tan", ignore=lambda *_: ["__pycache__"])
    # A file in place of each cache folder stops even root, which permissions would not.
    for package in copy.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(copy / "py.typed"))
    lines = run(COUNT_COMPILING, tmp_path, **blocked)
    assert Path(lines[0]).parent.samefile(copy) and lines[1:] == ["999999", "True"]


def test_a_network_needs_none_of_pgmpys_deprecated_learners(tmp_path):
    code = "import sys, pgm_tan\npgm_tan.CITAN().fit([[0, 0], [1, 1]], [0, 1]).to_pgmpy()\n"
    assert run(code + "print('pgmpy.estimators' in sys.modules)", tmp_path) == ["False"]
