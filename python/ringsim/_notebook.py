"""Results as a notebook shows them: plain HTML, with no script and in the notebook's own colours."""

from collections.abc import Callable, Mapping
from html import escape
from typing import Any

from ._tables import DEGREES, flat

Columns = dict[str, tuple[str, Callable[[Any], str]]]

MAX_ROWS = 60
GIB = 2**30
NO_BREAK = "\N{NO-BREAK SPACE}"


def seconds(value: float) -> str:
    units = [(2 * 86400, 86400, "days"), (3600, 3600, "h"), (1000, 60, "min"), (1, 1, "s")]
    scaled, unit = next(((value / size, name) for least, size, name in units if value >= least), (value * 1e3, "ms"))
    return (f"{scaled:,.0f}" if scaled >= 99.95 else f"{scaled:#.3g}") + NO_BREAK + unit


def estimate(value: float) -> str:
    """Days and costs are known to no more than two digits."""
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:.2g}"


def gibibytes(value: float) -> str:
    return f"{value / GIB:,.1f}{NO_BREAK}GiB"


def count(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


# The title and the format of each column that is shown.
COLUMNS: Columns = {
    "plan": ("plan", str),
    "name": ("case", str),
    "gpus": ("GPUs", count),
    "idle_gpus": ("idle", count),
    "context": ("context", count),
    "batch": ("batch", count),
    "verdict": ("verdict", str),
    "step_time_s": ("step time", seconds),
    "step_time_low_s": ("likely from", seconds),
    "step_time_high_s": ("to", seconds),
    "tokens_per_s": ("tokens/s", count),
    "tflops_per_gpu": ("TFLOP/s a GPU", count),
    "mfu": ("MFU", "{:.1%}".format),
    "speedup": ("speed-up", "{:.2f}x".format),
    "needed_memory_bytes": ("needed memory", gibibytes),
    "days": ("days", estimate),
    "days_low": ("likely from", estimate),
    "days_high": ("to", estimate),
    "cost": ("cost", estimate),
    **{degree: (degree.replace("_", " "), count) for degree in DEGREES},
    "zero": ("ZeRO", count),
    "recompute": ("recompute", str),
    "limit": ("limit", str),
    "reason": ("reason", str),
}


def tag(name: str, text: str) -> str:
    # MathJax would take what lies between two dollar signs for a formula.
    return f'<{name} class="tex2jax_ignore mathjax_ignore">{escape(text)}</{name}>'


def text_view(text: str) -> str:
    return tag("pre", text)


def view(headlines: list[str], body: str, notes: list[str], text: str) -> str:
    before, after = ("".join(tag("p", line) for line in lines) for lines in (headlines, notes))
    return f"<div>{before}{body}{after}<details><summary>As text</summary>{text_view(text)}</details></div>"


def caveats(row: Mapping[str, Any]) -> list[str]:
    found = [f"To make it fit: {remedy}" for remedy in (row.get("remedies") or "").splitlines()]
    if row.get("idle_gpus"):
        found.append("Some GPUs are idle. MFU and cost count only those in use.")
    if row.get("days") is not None and row.get("goodput") is None:
        found.append("Days and cost allow for no checkpoints or failures.")
    return found + (row.get("notes") or "").splitlines()


def row_notes(rows: list[dict[str, Any]]) -> list[str]:
    """Each once, with the rows that it is about."""
    about: dict[str, list[str]] = {}
    for index, row in enumerate(rows):
        for note in caveats(row):
            about.setdefault(note, []).append(str(index))
    return [note if len(some) == len(rows) else f"Row {', '.join(some)}: {note}" for note, some in about.items()]


def table(columns: Columns, rows: list[dict[str, Any]]) -> str:
    lines = [tag("th", "") + "".join(tag("th", title) for title, _ in columns.values())]
    for index, row in enumerate(rows):
        cells = ("" if row[key] is None else show(row[key]) for key, (_, show) in columns.items())
        lines.append(tag("th", str(index)) + "".join(tag("td", cell) for cell in cells))
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def table_view(answer: str, rows: list[dict[str, Any]], text: str, axes: list[Mapping[str, Any]]) -> str:
    columns: Columns = {axis["key"]: (axis["key"], str) for axis in axes}
    varied = {key.removeprefix("workload.").removeprefix("layout.").removeprefix("software.") for key in columns}
    shown = rows[:MAX_ROWS]
    for key, column in COLUMNS.items():
        empty = (None, 1 if key in DEGREES else 0 if key == "idle_gpus" else None)
        if key not in varied and any(row.get(key) not in empty for row in shown):
            columns[key] = column
    notes = row_notes(shown)
    if len(rows) > MAX_ROWS:
        notes.insert(0, f"These are the first {MAX_ROWS} of {len(rows):,} rows; to_pandas() has them all.")
        text = "\n".join(text.splitlines()[: 2 * MAX_ROWS])
    return view([answer], table(columns, shown), notes, text)


def bars(title: str, parts: Mapping[str, float], whole: float, show: Callable[[float], str]) -> str:
    lines = [f'<th colspan="3" style="text-align: left">{escape(title)}</th>']
    for key, value in parts.items():
        if value >= whole / 1000:
            bar = f'<div style="width: {12 * value / whole:.2f}em; height: 0.9em; background: #4e79a7"></div>'
            lines.append(f"{tag('td', key.rpartition('_')[0].replace('_', ' '))}<td>{show(value)}</td><td>{bar}</td>")
    rows = "".join(f"<tr>{line}</tr>" for line in lines)
    return f'<table style="display: inline-table; vertical-align: top; margin-right: 2em">{rows}</table>'


def step_view(step: Mapping[str, Any], text: str) -> str:
    verdict, job, *_ = text.split("\n\n")
    peak, needed, available = (step[f"{kind}_memory_bytes"] for kind in ("peak", "needed", "available"))
    memory = {**step["memory"], "fragmentation_and_reserves_bytes": needed - peak}
    body = text_view(job)
    if step["fits"]:
        body += bars(f"Step time: {seconds(step['step_time_s'])}", step["time"], step["step_time_s"], seconds)
    body += bars(f"Memory: {gibibytes(needed)} of {gibibytes(available)}", memory, needed, gibibytes)
    row = flat(step)
    headlines = verdict.splitlines()
    if row.get("days") is not None:
        cost = "" if row.get("cost") is None else f", and costs {count(row['cost'])}"
        headlines.append(f"The budget takes {count(row['days'])} days and {count(row['gpu_hours'])} GPU-hours{cost}.")
    return view(headlines, body, caveats(row), text)


def serving_view(rows: list[dict[str, Any]], figure: str, notes: list[str], text: str) -> str:
    columns: Columns = {
        "cluster": ("cluster", str),
        "gpus": ("GPUs", count),
        "layout": ("workers", str),
        "requests_per_s": ("requests/s", count),
        f"ttft_{figure}_s": (f"{figure} TTFT", seconds),
        f"tpot_{figure}_s": (f"{figure} TPOT", seconds),
        "output_tokens_per_s_per_gpu": ("output tokens/s a GPU", count),
        "output_tokens_per_s_per_user": ("and a user", count),
        "cost_per_million_output_tokens": ("cost a million", estimate),
        "limit": ("limit", str),
    }
    if not all(row["meets_targets"] for row in rows):
        columns["meets_targets"] = ("will do", lambda meets: "yes" if meets else "no")
    known = {key: column for key, column in columns.items() if any(row[key] is not None for row in rows)}
    return view(text.split("\n\n")[0].splitlines(), table(known, rows), notes, text)
