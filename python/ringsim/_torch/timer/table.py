"""The timing CSV, which docs/kernel-costs.md describes."""

import csv
import io
import os
from pathlib import Path
from typing import BinaryIO

from ..._errors import InputError
from .method import Timing
from .trial import Cells

SHAPE_COLUMNS = (
    "kind op dtype batch q_len kv_len heads_q heads_kv dim_qk dim_v mask window m n k bytes tokens hidden inter "
    "experts gated seq_len heads head_dim d_state groups chunk pass"
).split()
COLUMNS = ["format_version", "device", "implementation", "version", *SHAPE_COLUMNS, *Timing._fields]
COLUMNS += ["sustained", "source"]
MOST_FILE_BYTES = 100_000_000

ShapeKey = tuple[str, ...]


def shape_key(cells: Cells) -> ShapeKey:
    return tuple(str(cells.get(column, "")) for column in SHAPE_COLUMNS)


class TimingsFile:
    """Valid whenever the program is stopped. An earlier file stays until there is a row to replace it with."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows = 0
        self.file: BinaryIO | None = None
        if os.path.isdir(path):
            raise InputError(f"{path}: is a folder; name a file for the timings")
        if not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
            raise InputError(f"{path}: cannot write; check that its folder exists and that you may write there")

    def write(self, cells: Cells) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
        if self.file is None:
            writer.writeheader()
        rounded = {column: f"{value:.7g}" for column, value in cells.items() if isinstance(value, float)}
        writer.writerow({"format_version": 1} | cells | rounded)
        try:
            self.file = self.file or self.path.open("wb", buffering=0)
            self.file.write(text.getvalue().encode())
        except OSError as error:
            raise InputError(f"{self.path}: cannot write: {error.strerror}") from None
        self.rows += 1

    def close(self) -> None:
        if self.file is not None:
            self.file.close()


def read_times_us(path: Path) -> dict[ShapeKey, float]:
    """Of attention and GEMMs, the kernels in which ringsim-bench is held against PyTorch."""
    try:
        with path.open("rb") as file:
            content = file.read(MOST_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from None
    if len(content) > MOST_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MOST_FILE_BYTES // 1_000_000} MB")
    rows = csv.DictReader(io.StringIO(content.decode("utf-8-sig", errors="replace"), newline=""))
    try:
        if not {"kind", "time_us"} <= set(rows.fieldnames or ()):
            raise InputError(f"{path}: has no columns kind and time_us; give a file that ringsim-bench wrote")
        times_us = {shape_key(row): float(row["time_us"]) for row in rows}
    except InputError:
        raise
    except (ValueError, TypeError, csv.Error):
        raise InputError(f"{path}:{rows.line_num}: is not a row as ringsim-bench writes them") from None
    return {key: time_us for key, time_us in times_us.items() if key[0] in ("attention", "gemm")}
