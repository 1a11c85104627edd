import numba
import pytest

from pgm_tan._support.atomic import replacing
from pgm_tan._support.kernels import kernel
from pgm_tan._support.messages import printable, unknown


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"), replacing(tmp_path / "nowhere" / "m"):
        pass


def test_a_kernel_runs_where_no_cache_can_be_written():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # with no file, there is no place for a cache
    with pytest.raises(RuntimeError):
        numba.njit(cache=True)(namespace["double"])
    assert kernel(namespace["double"])(21) == 42


def test_messages_suggest_list_and_defuse():
    expected = "Unknown column 'AGE '. Did you mean 'age'? Choose from 'age', 3."
    assert str(unknown("column", "AGE ", ["age", 3])) == expected
    assert printable("é\x1b[2J\n") == r"é\x1b[2J\n"
