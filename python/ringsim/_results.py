"""What the commands return. The annotations name the keys of the JSON, which docs/planning.md explains."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, NoReturn, TypeVar, overload

from . import _notebook, _tables
from ._call import Answer

if TYPE_CHECKING:
    import pandas

READ_ONLY = "a result does not change; to vary its job, call run(result.scenario, set={KEY: VALUE}), or edit to_dict()"

Verdict = Literal["fits", "tight", "does_not_fit"]


class Fields(dict[str, Any]):
    """A part of a result: a dict whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no {name!r} among {', '.join(self)}")
        return self[name]

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(READ_ONLY)

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError(READ_ONLY)

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return Fields, (dict(self),)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class Record:
    """An object of the JSON, with its keys as attributes. An annotated key that it lacks is None, or an empty list."""

    def __init__(self, fields: Fields) -> None:
        self._fields = fields

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self._fields or any(name in getattr(cls, "__annotations__", ()) for cls in type(self).mro()):
            return self._fields.get(name, [] if name in _tables.SENTENCES else None)
        raise AttributeError(f"{type(self).__name__} has no {name!r}; it has {', '.join(self._fields)}")

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError(READ_ONLY)
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self._fields == other._fields

    def __repr__(self) -> str:
        shown = {key: value for key, value in _tables.flat(self._fields).items() if key in _notebook.COLUMNS}
        return (
            f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in (shown or self._fields).items())})"
        )

    def to_dict(self) -> dict[str, Any]:
        """A copy of the JSON, as `--json` prints it."""
        copy: dict[str, Any] = json.loads(json.dumps(self._fields))
        return copy


class Result(Record):
    """A command's answer. `print` gives its text."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(json.loads(answer.json, object_hook=Fields))
        self._answer = answer

    @property
    def ok(self) -> bool:
        """Whether the command would exit with 0: the job fits, the error is within the tolerance, and so on."""
        return self._answer.status == 0

    def to_json(self) -> str:
        """What `--json` prints."""
        return self._answer.json

    def to_records(self) -> list[dict[str, Any]]:
        """The rows of `to_pandas`, as plain dicts."""
        return [_tables.flat(self._fields)]

    def to_pandas(self) -> pandas.DataFrame:
        """A table with a numeric column for each figure and each degree of the layout. It needs pandas."""
        return _tables.data_frame(self.to_records())

    def __repr__(self) -> str:
        return self._answer.text.rstrip("\n")

    def _repr_html_(self) -> str:
        return _notebook.text_view(str(self))


class Figures(Record):
    """What every prediction has. A job that does not fit has no time."""

    verdict: Verdict | None
    fits: bool | None
    step_time_s: float | None
    step_time_if_it_fit_s: float | None
    tokens_per_s: float | None
    step_time_range_s: list[float] | None
    tokens_per_s_per_gpu: float | None
    tflops_per_gpu: float | None
    mfu: float | None
    bottleneck: str | None
    batch: int | None
    time: Fields
    peak_memory_bytes: float | None
    reserved_memory_bytes: float | None
    needed_memory_bytes: float | None
    layout_shorthand: str | None
    budget: Fields | None
    method: str | None
    refusals: list[str]
    outside_validation: list[str]
    notes: list[str]


class Prediction(Figures):
    """One step, with the job that it is of. `scenario` gives that job again if passed to `run`."""

    batch_tokens: int | None
    site_link_s: float | None
    time_to_first_token_s: float | None
    time_per_token_s: float | None
    kv_capacity_tokens: int | None
    max_concurrent_sequences: int | None
    memory: Fields
    available_memory_bytes: float | None
    host_memory_bytes: float | None
    remedies: list[str]
    launch: Fields | None
    scenario: Fields

    @property
    def gpus(self) -> int:
        """In a plan's row, those that were asked for; otherwise those that have work."""
        count: int = self._fields.get("gpus") or self.scenario.gpus
        return count

    @property
    def context(self) -> int | None:
        """The tokens in a sequence."""
        return self.scenario.workload.context if self.scenario else None

    @property
    def layout(self) -> Fields | None:
        """`tensor`, `ulysses`, `ring`, `data`, `pipeline`, `expert` and the rest, as given or as chosen."""
        return self.scenario.layout if self.scenario else None


class Step(Result, Prediction):
    """The result of `run`."""

    speedup_if_doubled: Fields
    longest_context_in_layout: int | None

    @property
    def layout(self) -> Fields:
        """`tensor`, `ulysses`, `ring`, `data`, `pipeline`, `expert` and the rest, as given or as chosen."""
        layout: Fields = self.scenario.layout
        return layout

    def _repr_html_(self) -> str:
        return _notebook.step_view(self._fields, str(self))


class PlanRow(Prediction):
    """The fastest layout on one GPU count. Where none will do, its figures are None and `limit` says why."""

    plan: str | None
    limit: str
    idle_gpus: int | None
    usable_context: int | None
    usable_limit: str | None
    stage: int | None


class Case(Prediction):
    """One case of a comparison. Its `speedup` and `difference` are against the first."""

    name: str
    speedup: float | None
    difference: Fields | None


class SweepRow(Figures):
    """One point of a sweep."""

    point: int
    values: Fields
    status: Literal["fits", "does_not_fit", "illegal", "failed"]
    reason: str | None
    gpus: int | None
    context: int | None
    layout: str | None
    degrees: Fields | None


Row = TypeVar("Row", bound=Record)


class Table(Result, Generic[Row]):
    """A result with rows, which can be indexed and iterated."""

    answer: str
    _rows: list[Row]

    @property
    def rows(self) -> list[Row]:
        return list(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | Sequence[Row]:
        return self._rows[index]

    def to_records(self) -> list[dict[str, Any]]:
        """The rows of `to_pandas`, as plain dicts."""
        return _tables.aligned([_tables.flat(row._fields) for row in self])

    def _repr_html_(self) -> str:
        return _notebook.table_view(self.answer, self.to_records(), str(self), self._fields.get("axes", []))


class Plan(Table[PlanRow]):
    """The result of `plan`. One plan has `fewest_gpus`, and several have that in each of `plans`."""

    best: Fields | None
    recommended: Fields | None
    fastest: Fields | None
    closest: Fields | None
    ranking: list[Fields] | None
    missed: list[Fields] | None
    usable_rows: list[Fields] | None
    usable_step_time_s: float | None

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer)
        self._rows = [PlanRow(row) for row in self._fields.rows]


class Comparison(Table[Case]):
    """The result of `compare`."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer)
        self._rows = [Case(case) for case in self._fields.cases]

    @property
    def cases(self) -> list[Case]:
        return self.rows


class Sweep(Table[SweepRow]):
    """The result of `sweep` or `merge`."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer)
        self._rows = [SweepRow(row) for row in self._fields.rows]

    @property
    def axes(self) -> list[Record]:
        """Each has a `key` and its `values`."""
        return [Record(axis) for axis in self._fields.axes]

    def to_records(self) -> list[dict[str, Any]]:
        """The rows of `to_pandas`, as plain dicts. Each varied key is a column."""
        return _tables.with_axes(super().to_records(), self._fields)


class Presets(Result):
    """The result of `list`. Each preset has a `name` and a `description`."""

    models: list[Fields]
    clusters: list[Fields]
    gpus: list[Fields]
    software: list[Fields]

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each preset, as a plain dict."""
        kinds = {"model": self.models, "cluster": self.clusters, "gpu": self.gpus, "software": self.software}
        return [{"kind": kind, **preset} for kind, presets in kinds.items() for preset in presets]


class Model(Result):
    """The result of `model`. The last four need a context."""

    name: str
    parameters: int
    active_parameters: int
    stored_weight_bytes: int
    kv_bytes_per_token: int
    linear_flops_per_token: float
    layers: list[Fields]
    context: int | None
    kv_bytes: int | None
    forward_flops: float | None
    attention_flops: float | None
