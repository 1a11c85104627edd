import errno
import os
import runpy

import numba
import pytest


@pytest.fixture
def run_anew(tmp_path, monkeypatch):
    """Define and call a kernel as a new process would, and tell whether the cache supplied it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    source = tmp_path / "doubling.py"
    source.write_text(
        "from pgm_tan._support.kernels import kernel\n@kernel\ndef f(x): return 2 * x"
    )

    def run():
        double = runpy.run_path(str(source), run_name="numba")["f"]  # any importable name will do
        assert double(21) == 42
        return bool(double.stats.cache_hits)

    return run


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: old[:40], lambda old: old[::-1]])
def test_a_damaged_cache_is_compiled_anew_and_mended(run_anew, tmp_path, files, damage):
    assert not run_anew()
    (path,) = tmp_path.rglob(files)
    path.write_bytes(damage(path.read_bytes()))
    assert [run_anew(), run_anew()] == [False, True]


def test_a_full_disk_only_costs_time(run_anew, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run_anew()
    next(tmp_path.rglob("*.nbi")).write_bytes(b"")
    monkeypatch.setattr(os, "replace", refuse)
    assert [run_anew(), run_anew()] == [False, False]
