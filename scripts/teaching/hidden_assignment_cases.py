"""The assignments' cases that the handout lacks: (arguments, the right result).

Each result is worked out from the assignment's wording, and not by running a solution.
"""

from math import log
from typing import Any

from torch import tensor

_GAP = "<gap>"
_DOZEN = [{f"{letter}{i}": -cost for cost, letter in enumerate("abcdefgh")} for i in range(12)]
_FIRSTS = [f"a{i}" for i in range(12)]

CASES: dict[str, list[tuple[tuple[Any, ...], Any]]] = {
    "relaxed_gates": [  # a gate's odds are (e^logit * u / (1 - u)) ** (1 / tau)
        (
            (
                tensor([[log(4), -log(4)], [0, 50]]),
                tensor([[0.5, 0.5], [0.2, 0.9]]),
                tensor([[True, True], [True, False]]),
                2.0,
            ),
            tensor([[2 / 3, 1 / 3], [1 / 3, 0]]),
        ),
        (
            (
                tensor([[log(2), log(2), -200, 200]]),
                tensor([[0.6, 0.2, 0.99, 0.01]]),
                tensor([[True, True, True, True]]),
                1.0,
            ),
            tensor([[3 / 4, 1 / 3, 0, 1]]),
        ),
        ((tensor([[0.0]]), tensor([[2 / 3]]), tensor([[True]]), 0.25), tensor([[16 / 17]])),
    ],
    "leak": [
        ((tensor([[log(2), 0, 0]]),), log(3 / 2) / 2 + log(3 / 4) / 2),
        ((tensor([[-300.0, 300], [5, 5], [0, 0], [-1, -1]]),), log(2) / 4),
        ((tensor([[7.0, 7, -500, -500], [0, 900, 0, 0]]),), (log(2) + log(4)) / 2),
    ],
    "budget_masks": [
        (([[9, 8, 7], [1, 2], [6, None, 3]], 5), [[0, 1, 2], [1], [0]]),
        (([[4, 3, 2, 1], [0, 5], [-1, -2]], 2), [[0], [1], [0]]),
        (([[None, -3, 0], [], [None, None]], 9), [[1, 2], [], []]),
        (([[2, 2, 2], [2, 2, 7]], 3), [[0, 1], [2]]),
        (([], 0), []),
    ],
    "best_fillings": [
        (
            ([{"nice": -2, "fine": -1}, {"fine": -1, "nice": -2, "calm": -4}], 3),
            [(-3, ["fine", "nice"]), (-3, ["nice", "fine"]), (-5, ["fine", "calm"])],
        ),
        (  # the beam drops "c", which would have begun the best filling
            ([{"a": -1, "b": -2, "c": -3}, {"a": 0, "x": -9}, {"b": 0, "y": -9}], 2),
            [(-10, ["a", "x", "b"]), (-11, ["b", "a", "y"])],
        ),
        (([{"good": -1}, {"good": -2}], 4), []),
        (([], 1), [(0, [])]),
        (([{"rich": -2, "mild": -2, "cosy": -3}], 1), [(-2, ["mild"])]),
        ((_DOZEN, 2), [(0, _FIRSTS), (-1, [*_FIRSTS[:-1], "b11"])]),
    ],
    "ranking_loss": [
        ((tensor([[log(2), 0, log(5), 3]]), tensor([[True, True, True, False]])), log(4)),
        (
            (
                tensor([[-400.0, -400, -400], [0, 500, 0], [2, 8, 2]]),
                tensor([[True, True, True], [True, True, False], [True, False, True]]),
            ),
            (log(3) + 500 + log(2)) / 3,
        ),
        ((tensor([[-5.0, 5]]), tensor([[True, False]])), 0.0),
    ],
    "calibration_error": [
        (([0.1, 0.3, 0.3, 0.3, 0.9], [False, True, False, False, False], 4), (0.1 + 0.1 + 0.9) / 5),
        (([0.0, 0.25, 0.125, 1.0], [False, True, False, True], 4), (0.125 + 0.75) / 4),
        (([0.2, 0.8], [True, False], 1), 0.0),
        (([0.2, 0.8], [True, False], 10), 0.8),
        (([1.0, 0.8], [False, True], 4), 0.4),
    ],
    "drop_words": [
        (
            (["bad", "tea", "and", "stale", "old", "buns"], [0, 3, 4], [0.9] * 6, 1.0, 0.5),
            [_GAP, "tea", "and", _GAP, "buns"],
        ),
        ((["a", "fine", "day"], [1], [0.1, 0.2, 0.3], 0.0, 0.5), [_GAP, "fine", _GAP]),
        ((["so", "so", "good"], [0], [0.0, 0.0, 0.0], 0.5, 0.0), [_GAP, "so", "good"]),
        ((["not", "for", "me"], [1], [0.1, 0.6, 0.1], 0.7, 0.2), [_GAP]),
        (([], [], [], 1.0, 1.0), []),
    ],
    "look_back": [
        (  # as many sentences as steps, so that a mask on the wrong axis still fits
            (
                tensor([[[log(2)], [0]], [[log(3)], [-log(3)]]]),
                tensor([[[0.0], [1], [2]], [[1], [0], [9]]]),
                tensor([[True, True, True], [True, True, False]]),
            ),
            tensor([[[1 / 7, 2 / 7, 4 / 7], [1 / 3] * 3], [[3 / 4, 1 / 4, 0], [1 / 4, 3 / 4, 0]]]),
        ),
        (
            (
                tensor([[[log(4) / 3] * 9]]),
                tensor([[[0.0] * 9, [1] * 9]]),
                tensor([[True, True]]),
            ),
            tensor([[[1 / 5, 4 / 5]]]),
        ),
        (
            (tensor([[[30.0]]]), tensor([[[-30.0], [30]]]), tensor([[True, False]])),
            tensor([[[1.0, 0]]]),
        ),
    ],
    "write_or_copy": [
        (
            (
                tensor([[[0.2, 0.3, 0.5]], [[1, 0, 0]]]),
                tensor([[[0.6, 0.4]], [[0.3, 0.7]]]),
                tensor([[1, 1], [2, 0]]),
                tensor([[[0.9]], [[0.4]]]),
            ),
            tensor([[[0.18, 0.37, 0.45]], [[0.82, 0, 0.18]]]),
        ),
        (
            (
                tensor([[[0.25, 0.75], [0.25, 0.75]]]),
                tensor([[[0.1, 0.2, 0.7], [0.1, 0.2, 0.7]]]),
                tensor([[0, 1, 0]]),
                tensor([[[1.0], [0]]]),
            ),
            tensor([[[0.25, 0.75], [0.8, 0.2]]]),
        ),
    ],
}
