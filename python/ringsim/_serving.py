"""A service under load."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import _notebook, _tables
from ._options import CalibrationSource, Cluster, Count, File, ModelSource, Quantity, Scenario, Settings, ask
from ._progress import Progress
from ._results import Fields, Result

if TYPE_CHECKING:
    import pandas

LATENCIES = ["ttft", "tpot", "itl", "latency"]
FIGURES = ["mean", "p50", "p90", "p99"]
NAMES = ["cluster", "gpus", "prefill_gpus", "layout"]


def figures(fields: Fields) -> dict[str, Any]:
    """A deployment, or a point of its curve, with the columns of --csv."""
    row: dict[str, Any] = {}
    for key, value in fields.items():
        if (name := key.removesuffix("_s")) in LATENCIES:
            row |= {f"{name}_{figure}_s": value[figure] if value else None for figure in FIGURES}
        elif key in _tables.SENTENCES:
            row[key] = "\n".join(value)
        elif key not in ("pools", "router", "curve", "scenario"):
            row[key] = value
    return row


class Serving(Result):
    """The result of `serving`. Its figures are those of the deployment that was given, or of the best one.

    Each latency has a `mean`, `p50`, `p90` and `p99`, and is None where the load is not sustained.
    """

    answer: str
    question: str | None
    cluster: str | None
    gpus: int | None
    prefill_gpus: int | None
    layout: str | None
    fits: bool
    sustained: bool
    meets_targets: bool
    ttft_s: Fields | None
    tpot_s: Fields | None
    itl_s: Fields | None
    latency_s: Fields | None
    requests_per_s: float | None
    most_requests_per_s: float | None
    output_tokens_per_s: float | None
    output_tokens_per_s_per_gpu: float | None
    output_tokens_per_s_per_user: float | None
    mean_cache_share: float | None
    preemptions: int | None
    cost_per_million_output_tokens: float | None
    cost_per_million_tokens: float | None
    limit: str
    pools: list[Fields]
    router: Fields | None
    curve: list[Fields]
    remedies: list[str]
    outside_validation: list[str]
    notes: list[str]
    scenario: Fields | None

    pooled: Fields | None
    separate: Fields | None
    others: list[Fields] | None
    fewest_gpus: Fields | None
    most_load: Fields | None
    clusters: list[Fields] | None

    def _deployments(self) -> list[Fields]:
        found = []
        for answer in sorted(self.clusters or [self._fields], key=lambda one: one.scenario != self.scenario):
            kinds = [kind for kind in (answer.get("pooled"), answer.get("separate")) if kind]
            kinds.sort(key=lambda kind: kind.layout != answer.layout)
            keys = list(answer)
            own = Fields({key: answer[key] for key in keys[keys.index("cluster") : keys.index("scenario")]})
            found += [*(kinds or [own]), *answer.get("others", [])]
        return found

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each deployment of each cluster, the best first."""
        return [figures(deployment) for deployment in self._deployments()]

    def curve_to_pandas(self) -> pandas.DataFrame:
        """A row for each load of each curve, as `csv` writes them. A given deployment has one with `curve=True`."""
        return _tables.data_frame(
            [{key: one[key] for key in NAMES} | figures(point) for one in self._deployments() for point in one.curve]
        )

    def _repr_html_(self) -> str:
        return _notebook.serving_view(self.to_records(), self.percentile or "mean", self.notes, str(self))


def serving(
    scenario: Scenario | None = None,
    *,
    model: ModelSource | None = None,
    cluster: Cluster | Iterable[Cluster] | None = None,
    gpus: Count | None = None,
    precision: str | None = None,
    calibration: CalibrationSource | None = None,
    search: bool = False,
    set: Settings | None = None,
    prompt_tokens: Count | File | None = None,
    output_tokens: Count | File | None = None,
    concurrency: Count | None = None,
    rate: float | str | None = None,
    requests: Count | None = None,
    seed: Count | None = None,
    max_ttft: Quantity | None = None,
    max_tpot: Quantity | None = None,
    percentile: int | str | None = None,
    gpu_hour_price: float | Iterable[float] | None = None,
    curve: bool = False,
    csv: File | None = None,
    html: File | None = None,
    output: File | None = None,
    progress: Progress = None,
) -> Serving:
    """Predicts a service's latencies under load, or finds the GPUs and layout that keep them.

    `ok` is False if it does not fit, cannot sustain the load or misses a target.

        >>> serving(model="llama-3.1-8b", gpus=1, prompt_tokens="8K", output_tokens=256, concurrency=4).sustained
        True

    Args:
        cluster: One, or a list to find the cheapest of.
        gpus: Of the whole service. Without them, find the fewest.
        prompt_tokens: Of each request, such as "128K", or a file of lengths.
        output_tokens: That each request generates, or a file of lengths.
        concurrency: Clients, each of which sends a request when its last one ends.
        rate: Requests a second that arrive at random, in place of `concurrency`. With neither, find the most.
        requests: How many to simulate. The default is ten for each client, or enough to settle.
        seed: Of the arrivals and the lengths.
        max_ttft: The longest time to the first token that will do.
        max_tpot: The longest time for each further token, such as 0.05 or "50ms".
        percentile: Of the requests, which those two bound: 50, 90 (the default), 99 or "mean".
        gpu_hour_price: One, or one for each cluster.
        curve: Also run a given deployment at other loads, as a search does.
        csv: A file for the curves.
        output: A file to write the deployment and its load to, as a scenario.

    The other arguments are those of `run`.
    """
    return ask("serving", locals(), Serving)
