"""Small scenarios for the runner's tests."""

import ringsim

MODEL = {"base": "llama-3.1-8b", "hidden": 128, "heads": 8, "kv_heads": 2, "head_dim": 16}


def exported(name, ranks, layout=None, workload=None, software=None, model=None):
    """Writes NAME.json, and returns its scenario. By default all ranks are one ring; None leaves a key out."""
    scenario = {
        "model": MODEL | (model or {}),
        "cluster": "cpu",
        "gpus": ranks,
        "workload": {"kind": "attention", "context": 192} | (workload or {}),
        "layout": {"ring": ranks} | (layout or {}),
        "software": {"base": "megatron"} | (software or {}),
    }
    for section in ("model", "workload", "layout"):
        scenario[section] = {key: value for key, value in scenario[section].items() if value is not None}
    ringsim.export(scenario, output=f"{name}.json")
    return scenario
