"""The output folder: whole files, and a record of what is done."""

import contextlib
import fcntl
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._errors import InputError
from .._spelling import yaml_of

RECORD = "probe.json"
LOCK = ".probe.lock"
DRAFT = ".probe.draft"
OUTPUTS = [
    "cluster.yaml",
    "gpu.yaml",
    "report.html",
    "ladder.json",
    "kernels.csv",
    "links.csv",
    "topology.txt",
    "rungs",
]


class Folder:
    """Only a folder that has the record holds files of the probe's, so nothing else is ever written over."""

    def __init__(self, path: Path, world: Mapping[str, Any]) -> None:
        self.path = path
        try:
            path.mkdir(parents=True, exist_ok=True)
            self.read_record(world)  # a refusal leaves no lock file behind
            self.lock = (path / LOCK).open("a")
        except OSError as error:
            raise InputError(f"{path}: cannot be used as a folder: {error.strerror}") from None
        with contextlib.suppress(OSError):  # Lustre may be mounted without locks
            try:
                fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{path}: another probe is writing there; stop it, or give another -o") from None
        self.record = self.read_record(world)
        self.save()

    def read_record(self, world: Mapping[str, Any]) -> dict[str, Any]:
        fresh = {"probe_format_version": 1, "world": dict(world)}
        if not self.has(RECORD):
            for name in filter(self.has, OUTPUTS):
                raise InputError(f"{self.path / name}: is not from a probe, and would be written over; give another -o")
            return fresh
        try:
            record: dict[str, Any] = json.loads(self.read(RECORD))
            earlier = {1: record["world"]}[record["probe_format_version"]]
            changed = [key for key in world if earlier[key] != world[key]]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.path / RECORD}: is not the record of a probe; give another -o") from None
        if record.keys() == fresh.keys():  # it got nowhere
            return fresh
        for key in changed:
            raise InputError(
                f"{self.path} holds a probe with other {key}: {earlier[key]!s:.200}, where this one has "
                f"{world[key]!s:.200}. It cannot be continued; give another -o"
            )
        return record

    def has(self, name: str) -> bool:
        return os.path.lexists(self.path / name)

    def read(self, name: str) -> str:
        return (self.path / name).read_text(encoding="utf-8") if self.has(name) else ""

    def write(self, name: str, text: str) -> None:
        try:
            (self.path / name).parent.mkdir(exist_ok=True)
            with (self.path / DRAFT).open("w", encoding="utf-8", errors="replace") as draft:
                draft.write(text)
                draft.flush()
                os.fsync(draft.fileno())
            (self.path / DRAFT).replace(self.path / name)
        except OSError as error:
            raise InputError(f"{self.path / name}: cannot write: {error.strerror}") from None

    def add_rows(self, name: str, *tables: str) -> None:
        self.write(name, joined_tables(self.read(name), *tables))

    def save(self) -> None:
        self.write(RECORD, json.dumps(self.record, indent=1) + "\n")

    def close(self) -> None:
        self.lock.close()


def joined_tables(*tables: str) -> str:
    """Of CSVs that are empty or have the same header."""
    parts = [table.partition("\n") for table in tables if table]
    return "".join(header + "\n" for header, _, _ in parts[:1]) + "".join(rows for _, _, rows in parts)


def yaml_text(keys: Mapping[str, Any], comments: Mapping[str, str] | None = None, indent: str = "") -> str:
    text = ""
    for key, value in keys.items():
        is_block = isinstance(value, Mapping) and bool(value)
        line = f"{indent}{key}:" if is_block else f"{indent}{key}: {yaml_of(value, key)}"
        text += f"{line:<28}  # {comments[key]}\n" if comments and key in comments else line + "\n"
        if is_block:
            text += yaml_text(value, indent=indent + "  ")
    return text
