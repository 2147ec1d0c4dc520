"""The probe on GPU clusters whose timings come from a known model, which it has to recover."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from synthetic_cluster import H100, HOST_S, SyntheticCluster

import ringsim
from ringsim._probe.bases import preset_of
from ringsim._probe.budget import Budget
from ringsim._probe.ladder import ring_sizes
from ringsim._probe.machine import Nodes
from ringsim._probe.phases import Options, probe

DUMPS = Path(__file__).resolve().parents[1] / "import/fixtures"
FOUR_NICS = (DUMPS / "topo-h100-four-nics.txt").read_text()
SLOW_NETWORK = {"base": "dgx-h100", "nics_per_node": 4, "nic_bandwidth": "100Gb/s"}


def run_probe(cluster, /, limit_s=540, output="out", **options):
    cluster.now_s = 0
    return probe(cluster, Options(Path(output), **options), Budget(limit_s, 0, lambda: cluster.now_s))


def send_s(cluster, gpus):
    return ringsim.collective("sendrecv", gpus=gpus, bytes="300MB", cluster=cluster).time_s


@pytest.fixture(scope="module")
def two_nodes(tmp_path_factory):
    cluster = SyntheticCluster(2, 8, SLOW_NETWORK, dump=FOUR_NICS, slow={5: 1.25})
    folder = tmp_path_factory.mktemp("probe")
    assert run_probe(cluster, output=folder / "first", tolerance="10%") == 0
    return cluster, Path(shutil.move(folder / "first", folder / "moved"))


def test_it_recovers_the_links_the_kernels_and_the_host(two_nodes):
    _, folder = two_nodes
    cluster = folder / "cluster.yaml"
    assert ringsim.topology_show(cluster).nics_per_node == 4
    for gpus in (8, 16, 32):
        assert send_s(cluster, gpus) == pytest.approx(send_s(SLOW_NETWORK, gpus), rel=0.03)

    flops = 3.5 * 2 * 20_000**2 * 32 * 128  # Llama 8B's causal attention, forward and backward
    for kernel, flops_per_s in [("fa3", 560e12), ("cudnn", 480e12)]:
        settings = {"workload.kind": "attention", "software.attention_kernel": kernel}
        step = ringsim.run(model="llama-3.1-8b", cluster=cluster, gpus=1, context=20_000, set=settings)
        assert step.step_time_s == pytest.approx(flops / flops_per_s, rel=0.05)

    software = ringsim.run(folder / "rungs/rung-2.yaml").scenario["software"]
    assert software["attention_kernel"] == "fa3"
    assert software["runner_step_time"] == f"{HOST_S * 1e6:.0f}us"


def test_the_ladder_spans_links_and_compute_and_validate_reproduces_it(two_nodes):
    _, folder = two_nodes
    held_out = [rung for rung in ringsim.ladder(folder / "ladder.json").rungs if rung.held_out]
    assert {rung.ring for rung in held_out} == {2, 8, 16}
    assert {rung.bound_by for rung in held_out} == {"links", "compute"}
    for rung in held_out:
        files = folder / f"rungs/{rung.name}.yaml", folder / f"rungs/{rung.name}.json"
        assert ringsim.validate(*files).predicted_s == rung.predicted_s


def test_no_kernel_of_a_held_out_rung_is_timed(two_nodes):
    cluster, folder = two_nodes
    timed = [request.shape for _, request in cluster.timed]
    for rung in json.loads((folder / "ladder.json").read_text())["rungs"]:
        kernels = json.loads((folder / rung["measured"]).with_suffix(".job.json").read_text())["kernels"]
        shapes = kernels["attention"] + kernels["merges"]
        assert {shape in timed for shape in shapes} == {not rung["held_out"]}


def test_a_rung_whose_kernels_were_timed_cannot_pass_for_held_out(two_nodes):
    folder = Path(shutil.copytree(two_nodes[1], "copy"))
    ladder = json.loads((folder / "ladder.json").read_text())
    ladder["rungs"] = [rung | {"held_out": True} for rung in ladder["rungs"] if not rung["held_out"]]
    (folder / "ladder.json").write_text(json.dumps(ladder))
    result = ringsim.ladder(folder / "ladder.json")
    assert not result.ok and "no verdict" in result.verdict


def test_a_slow_gpu_is_named_and_times_only_the_survey(two_nodes):
    cluster, folder = two_nodes
    ranks = [rank for rank, _ in cluster.timed]
    assert ranks.count(5) == 4 < min(ranks.count(rank) for rank in range(16) if rank != 5)
    page = (folder / "report.html").read_text()
    assert "Rank 5 on &#60;b&#62;node0 is slow" in page and "<b>node" not in page
    assert "faults" not in (folder / "cluster.yaml").read_text()


def test_the_command_judges_as_the_function_and_a_wrong_cluster_fails(two_nodes, command):
    ladder = two_nodes[1] / "ladder.json"
    assert command("ladder", str(ladder), "--json").stdout == ringsim.ladder(ladder).to_json()
    assert command("ladder", str(ladder), "--set", "cluster.nic_bandwidth=400Gb/s").returncode == 1


def test_one_node_leaves_the_network_marked_as_not_measured():
    assert run_probe(SyntheticCluster(1, 8, "dgx-h100", dump=FOUR_NICS), tolerance="0.01%") == 1
    assert "400Gb/s        # ASSUMED" in Path("out/cluster.yaml").read_text()
    step = ringsim.run(model="llama-3.1-8b", cluster="out/cluster.yaml", gpus=16, context="8K")
    assert any("than the 8 in the logs" in doubt for doubt in step.outside_validation)


PCIE_5 = {"base": "pcie-l40s", "pcie_bandwidth": "63GB/s", "socket_bandwidth": "44GB/s"}
H100_PCIE = H100._replace(name="NVIDIA H100 PCIe", sms=114)
SMALL = H100._replace(name="NVIDIA RTX A4000", sms=48, capability=86, memory_bytes=16 * 2**30, free_bytes=6 * 2**30)
MI210 = H100._replace(name="AMD Instinct MI210", maker="amd", sms=104, capability=90)


@pytest.mark.parametrize(
    ("nodes", "per_node", "links", "keywords"),
    [
        (1, 3, PCIE_5, {"device": H100_PCIE, "speed": 0.7}),
        (1, 1, "pcie-l40s", {"device": SMALL, "speed": 0.1}),
        (1, 4, "pcie-l40s", {"device": MI210, "speed": 0.2, "dump": (DUMPS / "topo-rocm-smi.txt").read_text()}),
        (3, 1, {"base": "dgx-h100", "nic_bandwidth": "10Gb/s"}, {"device": H100_PCIE, "dump": "no matrix"}),
    ],
    ids=["pcie", "one small", "amd", "ethernet"],
)
def test_a_gpu_without_a_preset_gets_its_own_figures(nodes, per_node, links, keywords):
    cluster = SyntheticCluster(nodes, per_node, links, **keywords)
    assert run_probe(cluster) == 0
    result = ringsim.ladder("out/ladder.json")
    assert result.median_error < 0.1
    assert f"{keywords['device'].name} has no preset" in result.notes[0]
    step = ringsim.run(model="gpt2", cluster="out/cluster.yaml", gpus=64, context="1K")
    assert step.scenario["cluster"]["gpu"]["sms"] == keywords["device"].sms
    for file in Path("out/rungs").glob("*.yaml"):
        assert ringsim.run(file).peak_memory_bytes < keywords["device"].free_bytes / 2


@pytest.mark.parametrize(
    ("name", "presets"),
    [
        ("AMD Instinct MI325X", ("mi325x", "mi300x")),
        ("NVIDIA H20-3e", ("h20-141gb", "hgx-h20")),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition", ("rtx-pro-6000", "pcie-rtx-pro-6000")),
    ],
)
def test_the_drivers_name_selects_the_presets(name, presets):
    assert preset_of(H100._replace(name=name)) == presets


@pytest.mark.parametrize(("nodes", "per_node", "limit_s"), [(1, 1, 540), (1, 2, 60), (2, 2, 180)])
def test_it_keeps_to_its_time_limit_and_still_gives_a_verdict(nodes, per_node, limit_s):
    cluster = SyntheticCluster(nodes, per_node, {"base": "dgx-h100", "nic_bandwidth": "1Gb/s"})
    run_probe(cluster, limit_s)
    assert cluster.now_s <= limit_s
    assert ringsim.ladder("out/ladder.json").median_error is not None


def test_a_probe_that_is_stopped_again_and_again_measures_nothing_twice():
    cluster = SyntheticCluster(1, 2, "dgx-h100")
    run_probe(cluster, output="whole")
    orders, cluster.orders = cluster.orders, 0
    stops = [20, 80, orders]  # among the links, the kernels and the rungs
    for cluster.killed_at_order in stops:
        with pytest.raises(KeyboardInterrupt):
            run_probe(cluster)
        assert "has not finished" in Path("out/report.html").read_text()
        assert ringsim.topology_show("out/cluster.yaml").gpu == "nvidia-h100-80gb-hbm3"
    run_probe(cluster)
    assert cluster.orders == orders + len(stops)
    for name in ("kernels.csv", "links.csv"):
        resumed, whole = (
            sorted(csv.reader(Path(folder, name).read_text().splitlines())) for folder in ("out", "whole")
        )
        assert resumed == whole

    with pytest.raises(ringsim.InputError, match="other devices: 2 x .* where this one has 4 x"):
        run_probe(SyntheticCluster(1, 4, "dgx-h100"))


@pytest.mark.parametrize("name", ["cluster.yaml", "probe.json", "rungs"])
def test_a_users_file_is_never_written_over(name):
    Path(name).write_text("mine")
    with pytest.raises(ringsim.InputError, match=f"{name}: is not"):
        run_probe(SyntheticCluster(1, 1, "dgx-h100"), output=".")
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [(name, "mine")]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "NVIDIA H200"}, "rank 3 on <b>node1 has another kind of device"),
        ({"host": "<b>node0"}, "not numbered in a row"),
        ({"host": "third"}, "give each node as many"),
    ],
)
def test_ranks_that_are_not_alike_are_refused(change, message):
    cluster = SyntheticCluster(2, 2, "dgx-h100")
    cluster.devices[3] = cluster.devices[3]._replace(**change)
    with pytest.raises(ringsim.InputError, match=message):
        run_probe(cluster)
    assert not Path("out").exists()


def test_a_base_for_other_devices_is_refused():
    with pytest.raises(ringsim.InputError, match="--cluster cpu: does not describe 1 x NVIDIA"):
        run_probe(SyntheticCluster(1, 1, "dgx-h100"), cluster="cpu")


@pytest.mark.parametrize(
    ("nodes", "per_node", "rings"),
    [(1, 1, [1]), (1, 3, [3]), (1, 8, [8, 2, 4]), (3, 8, [24, 2, 8]), (2, 3, [6, 3]), (128, 8, [128, 2, 8])],
)
def test_a_ring_fills_whole_nodes_or_divides_one(nodes, per_node, rings):
    assert ring_sizes(Nodes([f"node{n}" for n in range(nodes)], per_node, H100)) == rings


def test_a_ladders_cluster_is_that_of_its_rungs_which_keep_their_faults(two_nodes):
    folder = Path(shutil.copytree(two_nodes[1], "copy"))
    file = folder / "ladder.json"

    def predicted_s(**options):
        return [rung.predicted_s for rung in ringsim.ladder(file, **options).rungs]

    own_s = predicted_s()
    assert predicted_s(cluster=folder / "cluster.yaml") == own_s
    on_preset = ringsim.ladder(file, cluster="dgx-h100")
    assert on_preset.notes[0].startswith("This is for dgx-h100")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"cluster": "dgx-h100"}))
    assert predicted_s() == [rung.predicted_s for rung in on_preset.rungs] != own_s


def test_a_ladder_keeps_its_inputs_and_counts_each_once(two_nodes):
    folder = Path(shutil.copytree(two_nodes[1], "copy"))
    file = folder / "ladder.json"
    for name in ("rungs/rung-2.json", "rungs/rung-2.yaml", "links.csv", "cluster.yaml"):
        with pytest.raises(ringsim.InputError, match="already an input"):
            ringsim.ladder(file, html=folder / name)
    ladder = json.loads(file.read_text())
    file.write_text(json.dumps(ladder | {"rungs": ladder["rungs"] * 2}))
    with pytest.raises(ringsim.InputError, match="list it once"):
        ringsim.ladder(file)
