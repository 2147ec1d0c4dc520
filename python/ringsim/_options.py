"""A function's keywords as its command's options."""

import datetime
import itertools
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, SupportsFloat, SupportsIndex, TypeVar

from ._call import call
from ._configs import ConfigFiles
from ._errors import InputError
from ._results import Result
from ._spelling import TransformersConfig, bytes_of, is_several, plain, refuse_labels, text_of, yaml_of

File = str | os.PathLike[str]
Files = File | Iterable[File]
Scenario = File | Mapping[str, Any]
ModelSource = File | Mapping[str, Any] | TransformersConfig
Cluster = File | Mapping[str, Any]
CalibrationSource = File | Mapping[str, Any]
Settings = Mapping[str, Any]
Axes = Mapping[str, Any]
Count = SupportsIndex | str
Quantity = SupportsFloat | datetime.timedelta | str  # a number in seconds, bytes or tokens, or text with its unit

R = TypeVar("R", bound=Result)

POSITIONALS = {
    "scenario": "SCENARIO",
    "scenarios": "SCENARIO",
    "name": "NAME_OR_FILE",
    "files": "FILE",
    "traces": "TRACE",
    "shards": "SHARD",
    "measured": "MEASURED",
    "ladder": "LADDER",
}
FLAGS = {"exact", "search", "published", "calibrated", "oracle", "model_only", "no_fit", "fit_bandwidths", "curve"}
TIMES = ["step_time", "max_step_time", "checkpoint_time", "restart_time", "checkpoint_interval", "max_ttft", "max_tpot"]
UNITS = {"peak_memory": "B", "reserved_memory": "B", "rate": "/s", **dict.fromkeys(TIMES, "s")}
INTERNAL_ERROR = 3
WHOLE_WITH = {"workload": "kind", "software": "base"}  # a dict that lacks this key reads as a change to the section


class Options(ConfigFiles):
    def __init__(self) -> None:
        super().__init__()
        self.given: list[tuple[str, bytes]] = []
        self.scenarios: dict[str, str] = {}

    def add(self, keyword: str, value: Any) -> None:
        option = POSITIONALS.get(keyword, keyword if keyword.isupper() else "--" + keyword.replace("_", "-"))
        self.given += [(option, bytes_of(text, keyword)) for text in self.texts(keyword, value)]

    def texts(self, keyword: str, value: Any) -> Iterator[str]:
        if keyword in FLAGS:
            if not isinstance(flag := plain(value, keyword), int):
                raise InputError(f"{keyword}: expected True or False")
            yield from [""] if flag else []
        elif keyword in ("set", "vary"):
            if not isinstance(value, Mapping):
                raise InputError(f"{keyword}: expected a dict with dotted keys, such as 'layout.ring'")
            if keyword == "vary":
                yield from (f"{key}={self.axis(str(key), values)}" for key, values in value.items())
            else:
                outer_first = sorted(dotted(value), key=lambda entry: entry[0].count("."))
                yield from (f"{key}={self.setting(key, given)}" for key, given in outer_first)
        elif isinstance(value, bool):
            raise InputError(f"{keyword}: takes a value, not {value}; to leave it out, give None")
        elif is_several(value):
            values = limited(value, keyword)
            if not values and keyword != "scenarios":
                raise InputError(f"{keyword}: the list is empty")
            yield from (self.text(keyword, one) for one in values)
        else:
            yield self.text(keyword, value)

    def text(self, keyword: str, value: Any) -> str:
        if POSITIONALS.get(keyword) == "SCENARIO" and isinstance(value, Mapping):
            name = f"<scenario {len(self.scenarios) + 1}>"
            scenario = {key: self.readable(part) if key == "model" else part for key, part in value.items()}
            self.scenarios[name] = bytes_of(text_of(scenario, keyword), keyword).decode(errors="replace")
            return name
        if keyword == "fewer_steps" and isinstance(share := plain(value, keyword), int | float):
            return text_of(share * 100, keyword, "%")
        if keyword == "tolerance" and isinstance(share := plain(value, keyword), int | float) and share >= 1:
            raise InputError(f"tolerance: a number is a fraction; give 0.05 or '5%' for a twentieth, not {share}")
        text = text_of(self.readable(value) if keyword in ("model", "name") else value, keyword, UNITS.get(keyword, ""))
        return os.path.expanduser(text) if text.startswith("~/") else text  # as the shell would

    def axis(self, key: str, values: Any) -> str:
        if isinstance(values, str):  # as after --vary: "8,16"
            return values
        values = limited(values, key) if is_several(values) else [values]
        if key in WHOLE_WITH and any(isinstance(one, Mapping) and WHOLE_WITH[key] not in one for one in values):
            raise InputError(
                f"vary: a dict replaces all of {key}, so it needs its {WHOLE_WITH[key]!r}; "
                f"to keep the other keys, vary '{key}.KEY'"
            )
        return ",".join(self.setting(key, value) for value in values)

    def setting(self, key: str, value: Any) -> str:
        return yaml_of(self.readable(value) if key in ("model", "model.base") else value, key)


def dotted(settings: Settings) -> Iterator[tuple[str, Any]]:
    """A nested dict of these two sections is meant to change its own keys, not to reset all the others."""
    for key, value in settings.items():
        if key in WHOLE_WITH and isinstance(value, Mapping) and "base" not in value:
            yield from ((f"{key}.{inner}", part) for inner, part in value.items())
        else:
            yield str(key), value


def limited(values: Iterable[Any], where: str) -> list[Any]:
    if isinstance(values, set | frozenset):
        raise InputError(f"{where}: a set has no order; give a list")
    refuse_labels(values, where)
    most = 100_000  # as many as a sweep has points
    taken = list(itertools.islice(values, most + 1))
    if len(taken) > most:
        raise InputError(f"{where}: over {most:,} values")
    return taken


def ask(command: str, keywords: Mapping[str, Any], result: type[R]) -> R:
    """Runs the command. `keywords` are a function's own; None stands for an option that is left out."""
    with Options() as options:
        for keyword, value in keywords.items():
            if value is not None and keyword != "progress":
                options.add(keyword, value)
        try:
            answer = call(options.workspace(), command, options.given, options.scenarios, keywords.get("progress"))
        except InputError as error:
            raise InputError(options.relabel(str(error))) from None
        if answer.status == INTERNAL_ERROR:
            warnings.warn("ringsim failed on some points; their rows give the reason", RuntimeWarning, stacklevel=3)
        return result(answer)
