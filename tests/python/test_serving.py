"""A service's result as tables and in a notebook."""

import pandas

import ringsim

TRAFFIC = {"model": "llama-3.1-8b", "prompt_tokens": "4K", "output_tokens": 128}
WORKERS = {**TRAFFIC, "gpus": 2, "set": {"layout.tensor": 1}}


def test_a_plan_has_a_row_for_each_deployment_and_its_scenario_runs_again():
    plan = ringsim.serving(**TRAFFIC, rate=20, max_ttft=1, max_tpot=0.04, csv="curve.csv")
    table = plan.to_pandas()
    assert len(table) == len(plan.others) + bool(plan.pooled) + bool(plan.separate)
    assert (table.gpus[0], table.layout[0], table.ttft_p90_s[0]) == (plan.gpus, plan.layout, plan.ttft_s.p90)
    pandas.testing.assert_frame_equal(plan.curve_to_pandas(), pandas.read_csv("curve.csv"), check_dtype=False)
    assert ringsim.serving(plan.scenario).tpot_s == plan.tpot_s
    assert "p90 TTFT" in plan._repr_html_()


def test_a_load_that_is_not_sustained_is_a_result_without_latencies():
    result = ringsim.serving(**WORKERS, rate=500)
    assert (result.ok, result.fits, result.sustained, result.ttft_s) == (False, True, False, None)
    assert result.to_pandas().ttft_mean_s.isna().all()
    assert "Cannot sustain" in result._repr_html_()


def test_each_cluster_has_its_row_even_where_nothing_fits():
    result = ringsim.serving(
        **TRAFFIC | {"model": "llama-3.1-70b"}, gpus=1, concurrency=2, cluster=["dgx-h100", "dgx-b200"]
    )
    assert list(result.to_pandas().fits) == [True, False]
    assert result.cluster == "dgx-b200"
