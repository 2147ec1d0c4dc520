"""A result's JSON as flat rows."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas

DEGREES = ["tensor", "ulysses", "ring", "data", "pipeline", "virtual_stages", "expert", "expert_tensor"]
CHOICES = "zero recompute recompute_layers dispatcher overlap_dispatch cuda_graphs context_by_sample".split()
# Every row of a prediction has these, whether or not anything fits.
FIRST = ["gpus", "context", "batch", "verdict", "step_time_s", "tokens_per_s", "tokens_per_s_per_gpu", "mfu", *DEGREES]
NAMES = ["plan", "name"]
UNPREFIXED = {"time", "memory", "budget", "degrees"}  # their keys say what they are
SENTENCES = {"notes", "outside_validation", "remedies", "refusals"}
LEFT_OUT = {"format_version", "scenario", "launch", "values", "model", "cluster"}


def job_columns(scenario: Mapping[str, Any]) -> dict[str, Any]:
    workload, layout, software = scenario["workload"], scenario["layout"], scenario["software"]
    choices = software if isinstance(software, Mapping) else {}
    return {
        "gpus": scenario["gpus"],
        "context": workload["context"],
        "micro_batch": workload["micro_batch"],
        **{key: layout[key] for key in [*DEGREES, "exchange"]},
        "schedule": layout.get("schedule"),
        **{key: choices.get(key) for key in CHOICES},
        "recompute_modules": " ".join(choices.get("recompute_modules", [])),
    }


def flat(fields: Mapping[str, Any]) -> dict[str, Any]:
    row = {key: fields[key] for key in NAMES if key in fields}
    if "verdict" in fields:
        row |= dict.fromkeys(FIRST)
    if fields.get("scenario"):
        row |= job_columns(fields["scenario"])
    for key, value in fields.items():
        if key in LEFT_OUT:
            continue
        if key == "step_time_range_s":
            row["step_time_low_s"], row["step_time_high_s"] = value or (None, None)
        elif key == "difference":
            row["added_s_for_baseline_tokens"] = value["time_s"] if value else 0.0
        elif key == "idle_gpus":
            row |= {key: value, "gpus_used": fields["gpus"] - value}
        elif key in SENTENCES:
            row[key] = "\n".join(value)
        elif isinstance(value, Mapping):
            prefix = "" if key in UNPREFIXED else f"{key}_"
            row |= {prefix + name: part for name, part in value.items() if not isinstance(part, list | Mapping)}
            for figure in ("days", "cost") if key == "budget" else ():
                row.pop(f"{figure}_range", None)
                row[f"{figure}_low"], row[f"{figure}_high"] = value.get(f"{figure}_range") or (None, None)
        elif not isinstance(value, list):
            row[key] = value
    return row


def aligned(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """With the same keys, in the order of the fullest row."""
    columns = dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row)
    return [columns | row for row in rows]


def axis_values(texts: list[str]) -> dict[str, Any]:
    """Numbers or truth values if all of them are; a value with a unit stays text."""
    try:
        values = {text: json.loads(text) for text in texts}
    except ValueError:
        values = {}
    is_numeric = values and all(isinstance(value, int | float) for value in values.values())
    return values if is_numeric else {text: text for text in texts}


def with_axes(rows: list[dict[str, Any]], sweep: Mapping[str, Any]) -> list[dict[str, Any]]:
    axes = {axis["key"]: axis_values(axis["values"]) for axis in sweep["axes"]}
    varied = [{key: axes[key][text] for key, text in point["values"].items()} for point in sweep["rows"]]
    # A varied key comes first, and hides a column of its name. So these two have a second name.
    return [
        values | row | {"gpus_used": row["gpus"], "layout_used": row.get("layout")} | values
        for values, row in zip(varied, rows, strict=True)
    ]


def data_frame(rows: list[dict[str, Any]]) -> pandas.DataFrame:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_pandas() needs pandas: install it, or use to_records()") from error
    # With None, a column that has no value at all would not be numeric.
    return pandas.DataFrame([{key: math.nan if cell is None else cell for key, cell in row.items()} for row in rows])
