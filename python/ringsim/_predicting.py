"""The commands that predict steps."""

import datetime
from collections.abc import Iterable

from ._options import (
    Axes,
    CalibrationSource,
    Cluster,
    Count,
    File,
    Files,
    ModelSource,
    Quantity,
    Scenario,
    Settings,
    ask,
    limited,
)
from ._progress import Progress
from ._results import Comparison, Plan, Step, Sweep
from ._spelling import is_several, text_of


def run(
    scenario: Scenario | None = None,
    *,
    model: ModelSource | None = None,
    cluster: Cluster | None = None,
    gpus: Count | None = None,
    context: Quantity | None = None,
    batch: Count | None = None,
    batch_tokens: Count | None = None,
    kind: str | None = None,
    precision: str | None = None,
    calibration: CalibrationSource | None = None,
    search: bool = False,
    set: Settings | None = None,
    exact: bool = False,
    tokens: Quantity | None = None,
    fewer_steps: Quantity | None = None,
    gpu_hour_price: float | None = None,
    gpu_power: str | None = None,
    kwh_price: float | None = None,
    gpu_mtbf: str | datetime.timedelta | None = None,
    checkpoint_time: Quantity | None = None,
    restart_time: Quantity | None = None,
    checkpoint_interval: Quantity | None = None,
    html: File | None = None,
    trace: File | None = None,
    progress: Progress = None,
) -> Step:
    """Predicts one step: its time, its memory and what limits it.

    With no layout in the scenario, the fastest that fits is chosen. A job that does not fit is a result, not an error.

        >>> run(model="llama-3.1-70b", gpus=64, context="128K", set={"software.recompute": "full"}).fits
        True

    Args:
        scenario: A scenario file, or a dict with the same keys. The other arguments override it.
        model: A preset, a hub id, a model file, a config.json or its folder, a Transformers config, or a dict.
        cluster: A preset, a GPU's name, a file or a dict. The default is dgx-h100.
        gpus: The GPUs that the job uses.
        context: The tokens in a sequence, such as "128K" or 131072.
        batch: The sequences a step.
        batch_tokens: The tokens a step, such as "16M", in place of `batch`.
        kind: "train" (the default), "attention", "prefill" or "decode".
        precision: Of the linear layers: "bf16" (the default), "fp16", "fp8", "mxfp8" or "fp4".
        calibration: A file from `calibrate_runs`, or the "calibration" of its result's `to_dict()`.
        search: Choose the layout, sharding and recomputation anew, whatever the scenario says.
        set: Values by dotted key, such as {"layout.ring": 8, "cluster.nic_bandwidth": "800Gb/s"}.
        exact: Simulate every rank, layer and flow in SimGrid. It is slow.
        tokens: A budget to give days, GPU-hours, energy and cost for, such as "300B".
        fewer_steps: Your figure for the share of steps that the optimizer saves, such as 0.25 or "25%".
        gpu_hour_price: In any currency.
        gpu_power: For one GPU and its share of the rest, such as "1.3kW". The default is its TDP.
        kwh_price: Of energy, where the GPU-hour's price leaves it out.
        gpu_mtbf: The job's mean time between failures times its GPUs, such as "50000h".
        checkpoint_time: For which a checkpoint stops training.
        restart_time: From a failure until steps run again.
        checkpoint_interval: The default is the best one.
        html: A file to write a page with charts to.
        trace: A file to write the step's timeline to, for ui.perfetto.dev.
        progress: Whether to show it, or a function of (done, total). It is shown in a terminal or a notebook.

    Raises:
        InputError: With the file, line and key of the mistake.
    """
    return ask("run", locals(), Step)


def plan(
    scenario: Scenario | None = None,
    *,
    model: ModelSource | Iterable[ModelSource] | None = None,
    cluster: Cluster | Iterable[Cluster] | None = None,
    gpus: Count | Iterable[Count] | None = None,
    context: Quantity | None = None,
    batch: Count | None = None,
    batch_tokens: Count | None = None,
    kind: str | None = None,
    precision: str | None = None,
    calibration: CalibrationSource | None = None,
    search: bool = False,
    set: Settings | None = None,
    max_step_time: Quantity | None = None,
    max_days: float | None = None,
    max_cost: float | None = None,
    stage: Iterable[str | tuple[Quantity, Quantity]] | None = None,
    tokens: Quantity | None = None,
    fewer_steps: Quantity | None = None,
    gpu_hour_price: float | Iterable[float] | None = None,
    gpu_power: str | None = None,
    kwh_price: float | None = None,
    gpu_mtbf: str | datetime.timedelta | None = None,
    checkpoint_time: Quantity | None = None,
    restart_time: Quantity | None = None,
    checkpoint_interval: Quantity | None = None,
    csv: File | None = None,
    html: File | None = None,
    progress: Progress = None,
) -> Plan:
    """Finds the longest context for each GPU count, and its fastest layout.

        >>> [row.gpus for row in plan(model="qwen3-32b", gpus=[64, 256], max_step_time="60s")]
        [64, 256]

    Args:
        model: One, or a list to set side by side.
        cluster: One, or a list to set side by side.
        gpus: The counts to plan for.
        context: Plan for this many tokens, not the most that fit. Without `gpus`, find the fewest GPUs.
        max_step_time: The longest step, or inference latency, that will do.
        gpu_hour_price: One, or one for each cluster.
        max_days: With `tokens` or `stage`: only plans that finish in time.
        max_cost: With a price: only plans that cost no more.
        stage: The stages of one run, in place of `context` and `tokens`, such as [("128K", "200B"), ("1M", "20B")].
        csv: A file for the table.

    The other arguments are those of `run`.
    """
    if is_several(gpus):
        gpus = ",".join(text_of(count, "gpus") for count in limited(gpus, "gpus"))
    if is_several(stage):
        stage = [
            ":".join(text_of(part, "stage") for part in limited(one, "stage"))
            if is_several(one)
            else text_of(one, "stage")
            for one in limited(stage, "stage")
        ]
    return ask("plan", locals(), Plan)


def compare(
    *scenarios: Scenario | Iterable[Scenario],
    vary: Axes | None = None,
    model: ModelSource | None = None,
    cluster: Cluster | None = None,
    gpus: Count | None = None,
    context: Quantity | None = None,
    batch: Count | None = None,
    batch_tokens: Count | None = None,
    kind: str | None = None,
    precision: str | None = None,
    calibration: CalibrationSource | None = None,
    search: bool = False,
    set: Settings | None = None,
    tokens: Quantity | None = None,
    fewer_steps: Quantity | None = None,
    gpu_hour_price: float | Iterable[float] | None = None,
    gpu_power: str | None = None,
    kwh_price: float | None = None,
    gpu_mtbf: str | datetime.timedelta | None = None,
    checkpoint_time: Quantity | None = None,
    restart_time: Quantity | None = None,
    checkpoint_interval: Quantity | None = None,
    html: File | None = None,
    progress: Progress = None,
) -> Comparison:
    """Sets 2 to 16 cases side by side, and accounts for their differences from the first.

        >>> cases = compare(model="llama-3.1-8b", gpus=8, context="32K", vary={"cluster": ["dgx-h100", "dgx-b200"]})
        >>> cases[1].speedup > 1
        True

    Args:
        scenarios: Files or dicts. The other arguments apply to all of them.
        vary: Values by dotted key. Each combination is a case.
        gpu_hour_price: One, or one for each varied cluster, each scenario or each case.

    The other arguments are those of `run`.
    """
    if len(scenarios) == 1 and is_several(scenarios[0]):
        scenarios = tuple(limited(scenarios[0], "scenarios"))
    return ask("compare", locals(), Comparison)


def sweep(
    scenario: Scenario | None = None,
    *,
    vary: Axes,
    model: ModelSource | None = None,
    cluster: Cluster | None = None,
    gpus: Count | None = None,
    context: Quantity | None = None,
    batch: Count | None = None,
    batch_tokens: Count | None = None,
    kind: str | None = None,
    precision: str | None = None,
    calibration: CalibrationSource | None = None,
    search: bool = False,
    set: Settings | None = None,
    tokens: Quantity | None = None,
    fewer_steps: Quantity | None = None,
    gpu_hour_price: float | Iterable[float] | None = None,
    gpu_power: str | None = None,
    kwh_price: float | None = None,
    gpu_mtbf: str | datetime.timedelta | None = None,
    checkpoint_time: Quantity | None = None,
    restart_time: Quantity | None = None,
    checkpoint_interval: Quantity | None = None,
    output: File | None = None,
    csv: File | None = None,
    html: File | None = None,
    shard: str | None = None,
    jobs: int | None = None,
    progress: Progress = None,
) -> Sweep:
    """Predicts every combination of some values. An illegal point is a row, not an error.

        >>> len(sweep(model="llama-3.1-8b", vary={"gpus": [8, 16], "context": ["32K", "128K"]}))
        4

    Args:
        vary: Values by dotted key. The last key changes fastest.
        gpu_hour_price: One, or one for each varied cluster.
        output: A file for the JSON, which `merge` reads. With any file to write, a stopped sweep resumes.
        csv: A file for the table.
        shard: Do one share of the points, such as "3/16".
        jobs: The threads to use. The default is one for each core.

    The other arguments are those of `run`.
    """
    return ask("sweep", locals(), Sweep)


def merge(shards: Files, *, output: File | None = None, csv: File | None = None, html: File | None = None) -> Sweep:
    """Joins the JSON files of a sweep's shards. One file of a whole sweep is simply read."""
    return ask("merge", locals(), Sweep)
