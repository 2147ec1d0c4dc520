"""Python's values as one would type them after an option."""

import datetime
import json
import numbers
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeGuard

from ._errors import InputError

MAX_DEPTH = 64  # more than the core reads; it stops a value that holds itself
MAX_ITEMS = 10_000_000  # it stops an endless one

# What YAML, and the commas of --vary, read back as this very text; and what is meant as YAML.
PLAIN = re.compile(r"(-?[\w.]|[/+~])([\w ./+=%@()-]*[\w./%)])?")
YAML_STARTS = ("[", "{", "'", '"')


class TransformersConfig(Protocol):
    def to_json_string(self) -> str: ...


def is_config(value: object) -> TypeGuard[TransformersConfig]:
    return hasattr(value, "to_json_string") and not isinstance(value, type)


def is_several(value: object) -> TypeGuard[Iterable[Any]]:
    if not isinstance(value, Iterable) or isinstance(value, str | bytes | Mapping):
        return False
    return not is_config(value) and getattr(value, "ndim", None) != 0


def refuse_labels(values: Any, where: str) -> None:
    """Iterating over pandas' labelled data would drop the labels, and give other figures than were meant."""
    index = getattr(values, "index", None)
    if not hasattr(index, "dtype"):
        return
    if values.ndim > 1 or values.index.dtype.kind not in "iu" or values.name in ("count", "proportion"):
        raise InputError(
            f"{where}: the labels of this {type(values).__name__} would be lost; give a list of what you mean"
        )


def plain(value: Any, where: str) -> Any:
    """The value in JSON's types alone. NumPy's numbers and arrays, paths and ranges are taken too."""
    items = 0

    def convert(part: Any, depth: int) -> Any:
        nonlocal items
        items += 1
        if depth > MAX_DEPTH or items > MAX_ITEMS:
            raise InputError(f"{where}: over {MAX_DEPTH} levels deep, or over {MAX_ITEMS:,} values")
        if getattr(part, "ndim", None) == 0:
            part = (part.astype("timedelta64[us]") if part.dtype.kind == "m" else part).item()
        if part is None or isinstance(part, bool | str):
            return part
        if isinstance(part, numbers.Real):
            return int(float(part)) if not isinstance(part, int) and float(part).is_integer() else part
        if isinstance(part, os.PathLike):
            return os.fsdecode(part)
        if isinstance(part, datetime.timedelta):
            return f"{part.total_seconds()}s"
        if isinstance(part, Mapping):
            return {str(key): convert(item, depth + 1) for key, item in part.items()}
        if is_several(part):
            refuse_labels(part, where)
            return [convert(item, depth + 1) for item in part]
        raise InputError(f"{where}: expected text, a number, a path, a list or a dict, not {type(part).__name__}")

    return convert(value, 0)


def text_of(value: object, where: str, unit: str = "") -> str:
    """Text stays as it is, and a number gets the unit."""
    value = plain(value, where)
    if isinstance(value, str):
        return value
    try:
        spelt = json.dumps(value, ensure_ascii=False, default=float)
    except ValueError as error:  # an integer of thousands of digits
        raise InputError(f"{where}: {error}") from None
    return spelt + unit if isinstance(value, numbers.Real) else spelt


def yaml_of(value: object, where: str) -> str:
    """Text is quoted where it needs that, unless it starts as a list, a mapping or a quotation does."""
    text = text_of(value, where)
    is_name = isinstance(value, os.PathLike) or (isinstance(value, str) and not text.startswith(YAML_STARTS))
    return json.dumps(text, ensure_ascii=False) if is_name and not PLAIN.fullmatch(text) else text


def bytes_of(text: str, where: str) -> bytes:
    try:
        spelt = os.fsencode(text)
    except UnicodeError as error:
        raise InputError(f"{where}: {error}") from None
    if b"\0" in spelt:
        raise InputError(f"{where}: holds a NUL character")
    return spelt
