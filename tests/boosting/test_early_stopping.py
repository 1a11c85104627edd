import pytest

from pgm_tan._learning.boosting.early_stopping import should_stop, should_stop_refining


def rounds_run(rule, losses):
    return next(n for n in range(len(losses)) if rule(losses[: n + 1]))


@pytest.mark.parametrize("rule", [should_stop, should_stop_refining])
def test_boosting_goes_on_while_the_loss_falls_and_ends_soon_after(rule):
    falling = [0.99**n for n in range(21)]
    assert 20 < rounds_run(rule, falling + falling[-1:] * 20) < 30
    assert rounds_run(rule, [1.0] * 20) < 6
    assert rounds_run(rule, [1 - 1e-6 * n for n in range(20)]) < 6
    assert rounds_run(rule, [1.0, 1.1, *falling[1:], *[1.0] * 20]) > 21
