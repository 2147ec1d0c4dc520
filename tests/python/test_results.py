import copy
import inspect
import pickle
import re
import sys
from pathlib import Path

import pytest
from pandas.api.types import is_numeric_dtype

import ringsim

DEGREES = ["tensor", "ulysses", "ring", "data", "pipeline"]
JOB = {"model": "llama-3.1-8b", "gpus": 16, "context": "32K"}


@pytest.fixture(scope="module")
def step():
    return ringsim.run(**JOB, set={"layout": {"tensor": 2, "ring": 4}, "software.recompute": "full"}, tokens="1B")


@pytest.fixture(scope="module")
def plan():
    return ringsim.plan(model="llama-3.1-8b", cluster=["dgx-h100", "dgx-a100"], gpus=[1, 8], tokens="1B")


@pytest.fixture(scope="module")
def comparison():
    return ringsim.compare(**JOB, vary={"cluster": ["dgx-h100", "dgx-b200"]})


@pytest.fixture(scope="module")
def sweep():
    vary = {"gpus": [8, 16], "layout.ring": [3, 4], "context": ["8K", "1M"]}
    return ringsim.sweep(model="llama-3.1-8b", set={"layout.tensor": 2}, vary=vary)


def test_a_step_has_its_job_and_parts_that_add_up(step):
    assert (step.gpus, step.context, step.verdict) == (16, 32768, "fits")
    assert [step.layout[degree] for degree in DEGREES] == [2, 1, 4, 2, 1]
    assert sum(step.time.values()) == pytest.approx(step.step_time_s)
    assert step.tokens_per_s == pytest.approx(step.batch * 32768 / step.step_time_s)
    assert step.memory.weights_bytes == step.to_dict()["memory"]["weights_bytes"]
    assert "step_time_s" in dir(step)
    with pytest.raises(AttributeError, match="step_time_s"):
        _ = step.step_time


def test_a_steps_scenario_gives_the_step_again(step, plan):
    assert ringsim.run(step.scenario, tokens="1B") == step
    assert ringsim.run(plan[1].scenario).step_time_s == pytest.approx(plan[1].step_time_s)


def test_a_job_that_does_not_fit_has_no_time():
    step = ringsim.run(model="llama-3.1-405b", gpus=8, context="8K")
    assert (step.ok, step.fits, step.step_time_s) == (False, False, None)
    assert step.to_pandas().step_time_s.isna().all()
    assert "Step time" not in step._repr_html_()


def test_every_annotated_attribute_is_a_key_of_the_json(step, plan, comparison, sweep):
    others = [ringsim.run(**JOB, set={"workload.kind": kind}) for kind in ("prefill", "decode")]
    others += [ringsim.run(model="llama-3.1-405b", gpus=8, context="8K"), ringsim.model("gpt2", context=1024)]
    others += [ringsim.run(**JOB, set={"cluster.sites": {"bandwidth": "1Tb/s", "distance": "10km"}, "layout.ring": 8})]
    for other in (
        ringsim.plan(model="llama-3.1-8b", gpus=8),
        ringsim.plan(model="llama-3.1-8b", gpus=8, stage=[("8K", "2B"), "32K:1B"], max_days=100),
    ):
        others += [other, *other]
    records = [step, plan, *plan, comparison, *comparison, sweep, *sweep, *others]
    for cls in {cls for record in records for cls in type(record).mro()}:
        keys = {key for record in records if isinstance(record, cls) for key in record.to_dict()}
        assert {name for name in inspect.get_annotations(cls) if name[0] != "_"} <= keys, cls


def test_tables_have_numeric_columns_whose_degrees_multiply_to_the_gpus(step, plan, comparison, sweep):
    for result, rows in ((step, 1), (plan, 4), (comparison, 2), (sweep, 8)):
        table = result.to_pandas()
        assert len(table) == rows
        for column in [*DEGREES, "expert", "gpus", "context", "step_time_s", "mfu", "attention_s", "peak_memory_bytes"]:
            assert is_numeric_dtype(table[column]), column
        predicted = table.dropna(subset=DEGREES)
        assert len(predicted) > 0
        assert list(predicted[DEGREES].prod(axis=1)) == list(predicted.gpus)


def test_a_table_has_the_choices(step):
    (row,) = step.to_records()
    assert (row["schedule"], row["dispatcher"], row["recompute"]) == ("1f1b", "all_to_all", "full")
    assert (row["recompute_layers"], row["recompute_modules"], row["cuda_graphs"]) == (0, "", False)


def test_a_plan_has_a_row_even_where_nothing_fits(plan):
    assert [(row.plan, row.gpus, row.fits) for row in plan[:2]] == [("dgx-h100", 1, False), ("dgx-h100", 8, True)]
    assert (plan[0].context, plan[0].layout, plan[0].mfu, plan[0].notes) == (None, None, None, [])
    assert plan.to_pandas().days[1] == plan[1].budget.days
    empty = ringsim.plan(model="llama-3.1-405b", gpus=[1]).to_pandas()
    assert all(is_numeric_dtype(empty[column]) for column in [*DEGREES, "context", "step_time_s"])


def test_a_sweeps_axes_are_columns_in_the_order_of_its_points(sweep):
    table = sweep.to_pandas()
    assert list(table.columns[:3]) == ["gpus", "layout.ring", "workload.context"]
    assert list(table.gpus) == [8] * 4 + [16] * 4
    assert list(table["layout.ring"]) == [3, 3, 4, 4] * 2
    assert list(table["workload.context"]) == ["8K", "1M"] * 4
    assert list(table.status) == ["illegal", "illegal", "fits", "does_not_fit"] * 2
    assert sweep.axes[0].values == ["8", "16"]
    assert sweep[2].values["layout.ring"] == "4"


def test_a_sweep_of_the_first_release_opens_without_degrees():
    table = ringsim.merge(Path(__file__).resolve().parents[1] / "cli/fixtures/sweep-0.1.0.json").to_pandas()
    assert table.ring.isna().all() and table.step_time_s.notna().any()


def test_a_result_pickles_and_is_not_changed_through_its_dict(step, plan, sweep):
    for result in (step, plan, sweep):
        assert str(pickle.loads(pickle.dumps(result))) == str(copy.deepcopy(result)) == str(result)
    step.to_dict()["time"].clear()
    assert step.time
    for part in (step, step.scenario.workload):
        with pytest.raises(AttributeError, match="set="):
            part.context = 4096
    with pytest.raises(TypeError, match="set="):
        step.layout["ring"] = 4
    with pytest.raises(TypeError, match="set="):
        step.scenario.update(gpus=4)


def test_pandas_is_optional(step, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert step.to_records()[0]["ring"] == 4
    assert "<table" in step._repr_html_()
    with pytest.raises(ImportError, match="needs pandas"):
        step.to_pandas()


def test_a_notebook_gets_a_row_for_each_and_every_note(plan, comparison, sweep):
    for result in (plan, comparison, sweep):
        page = result._repr_html_().split("<details>")[0]
        assert page.count("<tr>") == len(result) + 1
        assert all(re.split("['\"<>&]", note)[0] in page for row in result for note in row.notes)


def test_the_presets_are_a_table_and_their_folder_is_named():
    presets = ringsim.list()
    models = presets.to_pandas().query("kind == 'model'")
    folder = Path(str(presets).rpartition(" are in ")[2])
    assert set(models.name) == {file.stem for file in folder.glob("models/*.yaml")} > {"gpt2"}


def test_idle_gpus_and_a_budget_are_in_sight(step):
    plan = ringsim.plan(model="llama-3.1-8b", gpus=[11], context="8K", set={"workload.batch": 8})
    (row,) = plan.to_records()
    assert row["gpus_used"] * row["tokens_per_s_per_gpu"] == pytest.approx(row["tokens_per_s"])
    assert row["gpus_used"] < 11 and "idle" in plan._repr_html_().split("<details>")[0]
    assert "GPU-hours" in step._repr_html_().split("<details>")[0]


def test_a_users_name_stays_text_in_a_notebook():
    model = {"base": "gpt2", "name": "<b>bold</b>"}
    for result in (
        ringsim.run(model=model, gpus=1, context=1024),
        ringsim.model(model),
        ringsim.sweep(model="gpt2", gpus=1, context=1024, vary={"model.name": ["<b>bold</b>", "a, b"]}),
    ):
        assert "<b>" not in result._repr_html_() and "&lt;b&gt;" in result._repr_html_()
