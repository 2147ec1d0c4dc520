"""Predicts the memory and step time of long-context jobs on GPU clusters.

    >>> import ringsim
    >>> step = ringsim.run(model="llama-3.1-70b", gpus=64, context="128K")
    >>> step.verdict
    'fits'
    >>> ringsim.plan(model="qwen3-32b", gpus=[64, 256]).to_pandas()  # doctest: +SKIP

Each command of `ringsim` is a function, and each of its options a keyword. A result has the keys of `--json` as
attributes, and prints as the command does.
"""

from . import _inspecting
from ._errors import InputError, InternalError
from ._explaining import Explanation, explain
from ._importing import import_job
from ._inspecting import collective, model, schema, topology_show
from ._measuring import (
    calibrate_kernels,
    calibrate_nccl,
    calibrate_runs,
    export,
    ladder,
    topology_import,
    trace,
    validate,
)
from ._predicting import compare, merge, plan, run, sweep
from ._results import Case, Comparison, Fields, Model, Plan, PlanRow, Presets, Result, Step, Sweep, SweepRow
from ._serving import Serving, serving
from ._ui import PageServer, ui
from .lib import _core

__version__: str = _core.version

# Not in __all__, where `import *` would hide Python's own.
list = _inspecting.list_presets

__all__ = [
    "Case",
    "Comparison",
    "Explanation",
    "Fields",
    "InputError",
    "InternalError",
    "Model",
    "PageServer",
    "Plan",
    "PlanRow",
    "Presets",
    "Result",
    "Serving",
    "Step",
    "Sweep",
    "SweepRow",
    "calibrate_kernels",
    "calibrate_nccl",
    "calibrate_runs",
    "collective",
    "compare",
    "explain",
    "export",
    "import_job",
    "ladder",
    "merge",
    "model",
    "plan",
    "run",
    "schema",
    "serving",
    "sweep",
    "topology_import",
    "topology_show",
    "trace",
    "ui",
    "validate",
]
