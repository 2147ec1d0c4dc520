"""Times the kernels of a job as a PyTorch stack runs them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

import torch

from ...lib import _core
from ..attention import GPU_LIBRARIES, attention_kernel
from ..attention.library import reason_of
from ..errors import RunError
from ..world import device_name_of
from . import transformer_engine
from .attention_trials import attention_trial, decode_trial
from .dense_trials import copy_trial, experts_trial, gemm_trial, merge_trial
from .method import SUSTAINED_SECONDS, time_trial
from .scan_trials import scan_trials
from .table import ShapeKey, TimingsFile, shape_key
from .trial import Shape, Trial

__all__ = ["installed_kernels", "time_kernels"]

# A profile has one fit for decode, so one kernel is timed: the first of these, as serving engines choose.
DECODE_PREFERENCE = ["fa3", "fa4", "fa2", "torch", "cudnn"]


def installed_kernels(device: torch.device) -> list[str]:
    """The runner's attention kernels that load here."""
    names = []
    for name in GPU_LIBRARIES:
        with suppress(RunError):
            names.append(attention_kernel(name, device).name)
    return list(dict.fromkeys(names))


def trials_of(kernels: dict[str, list[Shape]], device: torch.device, names: Sequence[str]) -> list[Trial]:
    opened = (attention_kernel(name, device) for name in names if name != "te" or device.type == "cpu")
    attention = list({kernel.name: kernel for kernel in opened}.values())
    decode = sorted(attention, key=lambda kernel: DECODE_PREFERENCE.index(kernel.name))[:1]
    with_te = "te" in names and device.type != "cpu"

    trials = [copy_trial(shape, device) for shape in kernels.get("copies", [])]
    trials += [merge_trial(shape, device) for shape in kernels.get("merges", [])]
    for shape in kernels.get("attention", []):
        trials += [attention_trial(shape, kernel, device) for kernel in attention]
        trials += [transformer_engine.attention_trial(shape, device)] if with_te else []
    trials += [gemm_trial(shape, device) for shape in kernels.get("gemms", [])]
    trials += [decode_trial(shape, kernel, device) for shape in kernels.get("decodes", []) for kernel in decode]
    trials += [experts_trial(shape, device) for shape in kernels.get("experts", [])]
    return trials + [trial for shape in kernels.get("scans", []) for trial in scan_trials(shape, device)]


def require_working(device: torch.device, trial: Trial) -> None:
    """After an illegal access every later call fails too, which must not pass for a row of refusals."""
    if device.type == "cuda":
        try:
            torch.cuda.synchronize(device)
        except RuntimeError as error:
            raise RunError(f"the GPU failed in {trial.description}: {error}") from error
        torch.cuda.empty_cache()


def time_kernels(
    kernels: dict[str, list[Shape]],
    output: Path,
    device: torch.device,
    seconds: float,
    attention: Sequence[str] | None = None,
    on_progress: Callable[[int, int, str], None] = lambda done, total, text: None,
    native_times_us: Mapping[ShapeKey, float] | None = None,
) -> int:
    """Writes the CSV a row at a time, and returns the number of rows. Nothing is written before the first.

    `kernels` is that key of a job file, and may also list `copies` by their `bytes`. `device` is the current one.
    `attention` names the attention kernels, with `te` for Transformer Engine; by default they are those of
    installed_kernels(). `on_progress` hears of each kernel when it has been timed or skipped.
    """
    trials = trials_of(kernels, device, installed_kernels(device) if attention is None else attention)
    common = {
        "device": device_name_of(device),
        "sustained": "yes" if seconds >= SUSTAINED_SECONDS else "no",
        "source": f"ringsim.bench {_core.version}, PyTorch {torch.__version__}",
    }
    with closing(TimingsFile(output)) as file:
        for done, trial in enumerate(trials, 1):
            try:
                timing = time_trial(trial, device, seconds)
            except Exception as error:  # the libraries refuse a shape with every type of exception
                outcome = "skipped: " + reason_of(error)
            else:
                file.write(common | trial.cells | timing._asdict())
                outcome = f"{timing.time_us:.1f} us"
                if native_us := (native_times_us or {}).get(shape_key(trial.cells)):
                    outcome += f"; ringsim-bench runs at {timing.time_us / native_us:.0%} of this speed"
            require_working(device, trial)
            on_progress(done, len(trials), f"{trial.description}: {outcome}")
        return file.rows
