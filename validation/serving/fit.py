"""Fits the presets' constants to the rows' mean latencies, with all models and without each."""

import math

import numpy as np

from .predicting import Constants, Predictor
from .rows import Row

# What holds where the rows say nothing. Both front ends are Python event loops around the same tokenizers.
ESTIMATES: Constants = {
    "vllm.launch_time": 30e-6,
    "sglang.launch_time": 30e-6,
    "request_time": 2e-3,
    "prompt_token_time": 2e-6,
    "vllm.response_time": 10e-3,
    "sglang.response_time": 10e-3,
    "iteration_time": 0.5e-3,
    "sequence_time": 10e-6,
    "routing_correlation": 0.02,
}
WEIGHTS = {"ttft_s.mean": 1, "tpot_s.mean": 2}  # as their targets
LEAST_ERROR = 0.03  # of the logarithm: below this, an error counts by its square
WORST_ERROR = 0.6  # and beyond this less and less, since a run can be slow for a reason of its own
ESTIMATE_WEIGHT = 2.4  # a factor of e from an estimate costs as much as four rows that are 30% off


def log_errors(predict: Predictor, rows: list[Row], logs: np.ndarray) -> np.ndarray:
    return np.array(
        [
            [weight * math.log(got[key] / row.measured_s[key]) if got else 0 for key, weight in WEIGHTS.items()]
            for row, got in zip(rows, predict(rows, constants_at(logs)), strict=True)
        ]
    )


def constants_at(logs: np.ndarray) -> Constants:
    return {name: value * math.exp(log) for (name, value), log in zip(ESTIMATES.items(), logs, strict=True)}


def slopes_at(predict: Predictor, rows: list[Row], logs: np.ndarray) -> np.ndarray:
    """By row, figure and constant. The step is long, because the queue's times move in jumps."""
    step = 0.3
    errors = log_errors(predict, rows, logs)
    return np.stack([(log_errors(predict, rows, logs + move) - errors) / step for move in step * np.eye(len(logs))], 2)


def improved(logs: np.ndarray, errors: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """By least squares, weighted again and again so that errors count by their size."""
    errors, slopes = errors.ravel(), slopes.reshape(-1, len(logs))
    move = np.zeros_like(logs)
    for _ in range(40):
        sizes = np.abs(errors + slopes @ move)
        weighted = slopes.T / np.maximum(sizes, LEAST_ERROR) / (1 + (sizes / WORST_ERROR) ** 4)
        curvature = weighted @ slopes + ESTIMATE_WEIGHT * np.eye(len(logs))
        move = np.linalg.solve(curvature, -weighted @ errors - ESTIMATE_WEIGHT * logs)
    return logs + np.clip(move, -0.8, 0.8)


def fit(predict: Predictor, rows: list[Row]) -> tuple[Constants, dict[str, Constants]]:
    """Each fit without a model starts from the estimates, and takes only the other rows' slopes from the whole fit."""
    logs = np.zeros(len(ESTIMATES))
    for _ in range(4):
        slopes = slopes_at(predict, rows, logs)
        logs = improved(logs, log_errors(predict, rows, logs), slopes)
    folds = {}
    for model in sorted({row.model for row in rows}):
        kept = [index for index, row in enumerate(rows) if row.model != model]
        fold = np.zeros(len(ESTIMATES))
        for _ in range(5):
            fold = improved(fold, log_errors(predict, [rows[index] for index in kept], fold), slopes[kept])
        folds[model] = constants_at(fold)
    return constants_at(logs), folds
