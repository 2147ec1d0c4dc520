"""Where a real job's time went."""

from typing import Any, SupportsFloat

from . import _tables
from ._options import (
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
from ._results import Fields, Result
from ._spelling import is_several


class Explanation(Result):
    """The result of `explain`. The keys of traces are None without one, as are those of a scenario."""

    answer: str
    notes: list[str]

    kernel_count: int | None
    busy_s: float | None
    idle_s: float | None
    exposed_communication_s: float | None
    steps: list[Fields] | None
    top_kernels: list[Fields] | None
    ranks: list[Fields] | None
    straggler: Fields | None

    measured_s: float | None
    predicted_s: float | None
    within_range: bool | None
    comparison: Fields | None
    causes: list[Fields] | None
    changes: list[Fields] | None
    scenario: Fields | None

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each difference from the prediction, or else for each trace, or else for each cause."""
        rows = self.comparison.differences if self.comparison else self.ranks or self.causes or []
        return _tables.aligned([_tables.flat(row) for row in rows])


def explain(
    scenario: Scenario | Files | None = None,
    traces: Files | None = None,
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
    set: Settings | None = None,
    step_time: Quantity | None = None,
    peak_memory: Quantity | None = None,
    reserved_memory: Quantity | None = None,
    steps: SupportsFloat | str | None = None,
    html: File | None = None,
    progress: Progress = None,
) -> Explanation:
    """Says where a real job's time went, and what would make it faster. `ok` is False if a trace is of another job.

    Args:
        scenario: The job's. Without one, the traces may come first.
        traces: Of PyTorch's profiler, plain or gzipped, or a folder of them.
        step_time: Of your own job. The default is the scenario's `measured`, as for the next two.
        peak_memory: Of your own job, as torch.cuda.max_memory_allocated() gives it.
        reserved_memory: Of your own job, as torch.cuda.max_memory_reserved() gives it.
        steps: The scenario's steps in each marked step of a trace, or in one without marks.

    The other arguments are those of `run`.
    """
    keywords = dict(locals())
    if is_several(scenario):
        further = limited(traces, "traces") if is_several(traces) else [traces] if traces else []
        keywords |= {"scenario": None, "traces": [*limited(scenario, "scenario"), *further]}
    return ask("explain", keywords, Explanation)
