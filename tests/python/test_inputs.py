import itertools
import json
import os
import sys
import types
from pathlib import Path

import numpy
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ringsim

JOB = {"model": "gpt2", "gpus": 1, "context": 1024}
LOOP = {}
LOOP["layout"] = LOOP


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"model": "llama-3.1-7b"}, "llama-3.1-70b|llama-3.1-8b"),
        ({"model": ["gpt2", "gpt2"]}, "--model takes one value"),
        ({"model": object()}, "model: expected text"),
        ({"model": "gpt2\0"}, "NUL"),
        ({"model": "\ud800"}, "surrogates"),
        ({"gpus": 0}, "--gpus 0"),
        ({"gpus": 1.5}, "--gpus 1.5"),
        ({"html": True}, "html: takes a value"),
        ({"cluster": {"dgx-h100", "dgx-b200"}}, "no order"),
        ({"gpu_hour_price": pandas.Series({"dgx-h100": 2})}, "labels"),
        ({"set": {"workload.documents": {"sample": pandas.Series([512, 512, 64]).value_counts()}}}, "labels"),
        ({"gpu_power": 1.3, "tokens": "1B"}, "with its unit"),
        ({"gpu_mtbf": 50000, "checkpoint_time": 1, "restart_time": 1}, "--gpu-mtbf 50000"),
        ({"gpus": []}, "empty"),
        ({"gpus": itertools.count()}, "over 100,000"),
        ({"gpus": 10**5000}, "gpus"),
        ({"context": float("nan")}, "--context NaN"),
        ({"set": ["layout.ring=8"]}, "expected a dict"),
        ({"set": {"layout.rign": 8}}, "'ring'"),
        ({"scenario": LOOP}, "levels deep"),
        ({"scenario": "absent.yaml"}, "absent.yaml: cannot read"),
        ({"scenario": {"workload": {"bacth": 1}}}, "workload.bacth"),
        ({"exact": "no"}, "True or False"),
        ({"fewer_steps": 25, "tokens": "1B"}, "from 0% to 99%"),
        ({"html": "absent/page.html"}, "folder is missing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_an_input_error(keywords, message):
    with pytest.raises(ValueError, match=message) as caught:
        ringsim.run(**JOB | keywords)
    assert caught.type is ringsim.InputError


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)
keys = [
    "model",
    "model.layers",
    "cluster",
    "cluster.gpu",
    "cluster.faults",
    "layout",
    "workload.batch",
    "software.zero",
]


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.sampled_from(keys), values)
def test_any_value_gives_a_step_or_an_input_error(key, value):
    try:
        assert ringsim.run(**JOB, set={"layout.tensor": 1, key: value}).verdict in ("fits", "tight", "does_not_fit")
    except ringsim.InputError as error:
        assert str(error)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(
    st.text(st.sampled_from("ab1 ,:#-&*!|>%@`?=\\é]}'\"[{"), min_size=1).filter(lambda text: text[0] not in "[{'\" ")
)
def test_text_reaches_the_scenario_as_it_is(name):
    assert ringsim.model("gpt2", set={"model.name": name}).name == name
    job = {"scenario": {"layout": {"tensor": 1}}, **JOB}
    assert len(ringsim.sweep(**job, vary={"model.name": [name, "other"]}, jobs=1)) == 2


@pytest.mark.parametrize("name", ["a, b: c #d.json", "模型.json", os.fsdecode(b"\xff.json")])
def test_a_file_may_have_any_name(name, llama_config):
    config, parameters = llama_config
    Path(name).write_text(config)
    assert ringsim.model(Path(name)).parameters == parameters
    assert ringsim.run(model=name, gpus=1, context=1024).fits


def test_a_nested_dict_changes_only_its_own_keys():
    job = {"model": "gpt2", "gpus": 1, "workload": {"context": 512, "kind": "decode", "batch": 32}}
    step = ringsim.run(job, set={"workload": {"context": 1024}})
    assert (step.scenario.workload.kind, step.batch, step.context) == ("decode", 32, 1024)


def test_a_deeper_key_applies_wherever_it_stands():
    software = ringsim.run(**JOB, set={"software.recompute": "full", "software": "torchtitan"}).scenario.software
    assert (software.base, software.recompute) == ("torchtitan", "full")


@pytest.mark.parametrize("vary", [{"software": [{"recompute": "full"}]}, {"workload": [{"context": 512}]}])
def test_a_varied_dict_may_not_reset_a_section_unawares(vary):
    with pytest.raises(ringsim.InputError, match="replaces all of"):
        ringsim.sweep(**JOB, vary=vary)


def test_a_tolerance_in_percent_needs_its_sign():
    with pytest.raises(ringsim.InputError, match="'5%'"):
        ringsim.validate(**JOB, step_time=3, tolerance=5)


def test_a_time_keeps_its_unit():
    for limit in (numpy.timedelta64(100_000_000, "ns"), pandas.Timedelta(milliseconds=100), numpy.float64(0.1)):
        assert ringsim.plan(**JOB, max_step_time=limit).max_step_time_s == 0.1


def test_a_sweep_of_configs_is_the_same_sweep_each_time(llama_config):
    config = json.loads(llama_config[0])
    sweep = {"gpus": 1, "context": 1024, "vary": {"model": [config, config | {"num_hidden_layers": 4}]}}
    for number in (1, 2):
        ringsim.sweep(**sweep, shard=f"{number}/2", output=f"{number}.json")
    assert ringsim.merge(["1.json", "2.json"], csv="table.csv") == ringsim.sweep(**sweep)
    assert list(pandas.read_csv("table.csv").model) == ["llama", "llama (2)"]


def test_a_config_does_not_hide_the_preset_of_its_name():
    small = {"model_type": "gpt2", "n_layer": 1, "n_embd": 768, "n_head": 12, "n_positions": 1024, "vocab_size": 50257}
    own, preset = ringsim.sweep(gpus=1, context=1024, vary={"model": [small, "gpt2"]})
    assert preset.step_time_s == ringsim.run(**JOB).step_time_s != own.step_time_s


def test_dicts_compare_like_files():
    cases = [{"model": "gpt2", "gpus": gpus, "workload": {"context": 1024}} for gpus in (1, 2)]
    assert [case.gpus for case in ringsim.compare(*cases)] == [1, 2]
    assert ringsim.compare(cases) == ringsim.compare(*cases)


def test_a_config_is_a_model_wherever_one_is_taken(llama_config):
    text, parameters = llama_config

    class Config:
        name_or_path = "lab/tiny"

        def __iter__(self):  # as in Transformers
            return iter(json.loads(text))

        def to_json_string(self):
            return text

    config = Config()
    assert (ringsim.model(config).name, ringsim.model(config).parameters) == ("tiny", parameters)
    assert ringsim.model(json.loads(text)).parameters == parameters
    step = ringsim.run(**JOB | {"model": config})
    assert step == ringsim.run({"model": {"base": config}}, gpus=1, context=1024)
    assert step == ringsim.run(**JOB, set={"model": config}) == ringsim.run(step.scenario)
    sweep = ringsim.sweep(gpus=1, context=1024, vary={"model": [config, "gpt2", config]})
    assert list(sweep.to_pandas().model) == ["lab/tiny", "gpt2", "lab/tiny (2)"]
    assert sweep[0].step_time_s == step.step_time_s
    assert [row.plan for row in ringsim.plan(model=[config, "gpt2"], gpus=1, context=1024)] == ["lab/tiny", "gpt2"]


@pytest.fixture
def hub(monkeypatch, llama_config):
    """Stands in for huggingface_hub, and lists what is fetched."""
    fetched = []

    def hf_hub_download(repo_id, filename):
        fetched.append((repo_id, filename))
        if "absent" in repo_id:
            raise OSError("404: no such repository")
        Path("blob").write_text(llama_config[0])
        return "blob"

    monkeypatch.setitem(sys.modules, "huggingface_hub", types.SimpleNamespace(hf_hub_download=hf_hub_download))
    return fetched


def test_a_hub_id_fetches_only_its_config(hub, llama_config):
    assert ringsim.model("lab/tiny-1.5").parameters == llama_config[1]
    assert hub == [("lab/tiny-1.5", "config.json")]


def test_presets_files_and_typing_errors_do_not_reach_the_hub(hub, llama_config):
    assert ringsim.model("meta-llama/Llama-3.1-8B").name == "llama-3.1-8b"
    Path("lab/tiny").mkdir(parents=True)
    Path("lab/tiny/config.json").write_text(llama_config[0])
    assert ringsim.model("lab/tiny").name == "tiny"
    for name in ("lama", "lab/other.json", "./other", "../other"):
        with pytest.raises(ringsim.InputError):
            ringsim.model(name)
    assert hub == []


@pytest.mark.parametrize(("name", "message"), [("lab/absent", "404"), ("lab/tiny-NVFP4", "hf download lab/tiny-NVFP4")])
def test_a_hub_id_that_cannot_be_counted_says_why(hub, name, message):
    with pytest.raises(ringsim.InputError, match=message):
        ringsim.model(name)


def test_a_hub_id_names_the_package_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ringsim.InputError, match="install huggingface_hub"):
        ringsim.model("lab/tiny")


def test_the_batch_may_be_in_tokens_and_each_varied_cluster_has_its_price():
    table = ringsim.sweep(
        model="llama-3.1-8b",
        gpus=8,
        batch_tokens=2**20,
        precision="fp8",
        set={"layout.tensor": 4},
        vary={"cluster": ["dgx-h100", "dgx-b200"], "context": ["8K", "16K"]},
        tokens=2**30,
        gpu_hour_price=[2, 5],
    ).to_pandas()
    assert list(table.batch) == [128, 64, 128, 64]
    assert list(table.cost) == pytest.approx(list(1024 * table.step_time_s / 3600 * 8 * [2, 2, 5, 5]))
    assert (table.cost_low < table.cost_high).all()
    assert set(table.layout_shorthand) == {"TP4 DP2"}
