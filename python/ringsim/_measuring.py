"""The commands that take a real cluster's measurements, or prepare them."""

from collections.abc import Iterable

from ._options import CalibrationSource, Cluster, Count, File, Files, ModelSource, Quantity, Scenario, Settings, ask
from ._progress import Progress
from ._results import Result


def validate(
    scenario: Scenario | None = None,
    measured: File | None = None,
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
    tolerance: Quantity | None = None,
    published: bool = False,
    calibrated: bool = False,
    oracle: bool = False,
    source: str | Iterable[str] | None = None,
    html: File | None = None,
    plot: File | None = None,
    progress: Progress = None,
) -> Result:
    """Compares a prediction with a measurement, with published runs or with the frameworks. See the result's `ok`.

    Args:
        measured: A measurement from ringsim.ring or ringsim-ring.
        step_time: Of your own job.
        peak_memory: Of your own job, as torch.cuda.max_memory_allocated() gives it.
        reserved_memory: Of your own job, as torch.cuda.max_memory_reserved() gives it.
        tolerance: The error that is still `ok`, such as 0.05 or "5%". The default is 15%.
        published: Compare with published runs on real clusters. `set` changes them all.
        calibrated: With `published`: calibrate on three runs of each source, and predict the rest.
        oracle: Compare memory and collectives with traced steps of the real frameworks.
        source: With either of those two: only these sources or frameworks.
        html: With `published`: a file for a page.
        plot: With `published`: a file for a plot in SVG.

    The other arguments are those of `run`.
    """
    return ask("validate", locals(), Result)


def ladder(
    ladder: File,
    *,
    cluster: Cluster | None = None,
    set: Settings | None = None,
    tolerance: Quantity | None = None,
    html: File | None = None,
    progress: Progress = None,
) -> Result:
    """Compares a list of measured runs with their predictions. The result's `ok` judges those that are held out.

    Args:
        ladder: A file that lists scenarios and their measurements, as ringsim.probe writes.
        cluster: Predict on this preset, file or dict instead.
        set: Changes to every scenario, such as {"cluster.nccl.pxn": False}.
        tolerance: The error that is still `ok`, such as 0.05 or "5%". The default is 15%.
        html: A file for a page.
        progress: As for `run`.
    """
    return ask("ladder", locals(), Result)


def export(
    scenario: Scenario | None = None,
    *,
    output: File,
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
) -> Result:
    """Writes to `output` the job that the runners and kernel timers take. The other arguments are those of `run`."""
    return ask("export", locals(), Result)


def trace(
    measured: File,
    scenario: Scenario | None = None,
    *,
    output: File,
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
) -> Result:
    """Writes to `output` a measured run's timeline for Perfetto; with a scenario, beside its prediction."""
    return ask("trace", locals(), Result)


def calibrate_kernels(
    files: Files,
    *,
    output: File,
    base: Cluster | None = None,
    device: str | Iterable[str] | None = None,
    source: str | Iterable[str] | None = None,
    implementation: str | Iterable[str] | None = None,
    model_only: bool = False,
    progress: Progress = None,
) -> Result:
    """Fits a GPU profile to kernel timings or traces.

    Args:
        files: Timing CSVs, as ringsim-bench writes them, or PyTorch profiler traces with shapes.
        output: The profile to write, for `cluster.gpu`.
        base: The GPU that was timed: a preset, a profile or a dict. The default follows the device's name.
        device: Only the rows of these devices, which are treated as one.
        source: Only the rows from these sources.
        implementation: Only the rows of these implementations.
        model_only: Keep the fitted models but no measured shapes, and slow bursts to the sustained clock.
        progress: As for `run`.
    """
    return ask("calibrate kernels", locals(), Result)


def calibrate_nccl(
    files: Files,
    *,
    cluster: Cluster,
    output: File | None = None,
    no_fit: bool = False,
    fit_bandwidths: bool = False,
    set: Settings | None = None,
    op: str | Iterable[str] | None = None,
    gpus: int | Iterable[int] | None = None,
    gpus_per_node: int | Iterable[int] | None = None,
    progress: Progress = None,
) -> Result:
    """Fits a cluster to nccl-tests logs.

    Args:
        files: The output of nccl-tests, as text or JSON, or a CSV of link timings.
        cluster: The preset, file or dict that describes the hardware.
        output: The fitted cluster to write.
        no_fit: In place of `output`: only compare the logs with the cluster as it is.
        fit_bandwidths: Also change the links' rated bandwidths, where the logs contradict them.
        set: Changes to the cluster, such as {"cluster.nics_per_node": 4}.
        op: The collective, where a log does not name it. One, or one for each file.
        gpus: The ranks, where a log does not list them all. Likewise.
        gpus_per_node: The ranks in each node, with `gpus`. Likewise.
        progress: As for `run`.
    """
    return ask("calibrate nccl", locals(), Result)


def calibrate_runs(
    scenarios: Scenario | Iterable[Scenario],
    *,
    output: File | None = None,
    set: Settings | None = None,
    progress: Progress = None,
) -> Result:
    """Fits a few constants to the step times of your own jobs.

    The result is not `ok` if the constants explain none of them.

    Args:
        scenarios: Scenario files or dicts, each with its layout and `measured.step_time`.
        output: The file to write, for `calibration`.
        set: Changes to every scenario, such as {"measured.step_time": "12.4s"}.
        progress: As for `run`.
    """
    return ask("calibrate runs", locals(), Result)


def topology_import(
    files: Files, *, output: File, cluster: File | None = None, hosts: str | None = None, topology: str | None = None
) -> Result:
    """Builds a cluster from a real one's dumps.

    Args:
        files: The output of `nvidia-smi topo -m` or `rocm-smi --showtopo`, NCCL's topology XML, or Slurm's topology.
        output: The cluster file to write.
        cluster: The preset, GPU or file that gives what the dumps do not. The default is the preset most like them.
        hosts: The GPU nodes among the hosts of Slurm's file, such as "gpu[001-064]".
        topology: Which topology of a topology.yaml.
    """
    return ask("topology import", locals(), Result)
