"""The commands that describe an input."""

from ._options import Cluster, Count, File, ModelSource, Quantity, Settings, ask
from ._results import Model, Presets, Result


def model(name: ModelSource, *, context: Quantity | None = None, set: Settings | None = None) -> Model:
    """Counts a model's parameters, FLOPs and KV bytes.

        >>> model("llama-3.1-8b").parameters
        8030261248

    Args:
        name: A preset, a hub id, a model file, a config.json or its folder, a Transformers config, or a dict.
        context: Also count one sequence of this many tokens.
        set: Changes to the model, such as {"model.layers": 12}.
    """
    return ask("model", locals(), Model)


def list_presets() -> Presets:
    """Lists the presets, as `models`, `clusters`, `gpus` and `software`."""
    return ask("list", {}, Presets)


def schema() -> Result:
    """Gives the JSON Schema of scenarios."""
    return ask("schema", {}, Result)


def collective(
    op: str,
    *,
    gpus: Count,
    bytes: Quantity,
    cluster: Cluster | None = None,
    gpus_per_node: int | None = None,
    set: Settings | None = None,
) -> Result:
    """Predicts the time of one NCCL operation, as nccl-tests would measure it.

    Args:
        op: sendrecv, all_reduce, all_gather, reduce_scatter or all_to_all.
        gpus: The ranks.
        bytes: The larger of one rank's send and receive buffers, such as "64MiB".
        cluster: A preset, a file or a dict. The default is dgx-h100.
        gpus_per_node: The ranks in each node. The default is all its GPUs.
        set: Changes to the cluster, such as {"cluster.oversubscription": 4}.
    """
    return ask("collective", locals(), Result)


def topology_show(
    cluster: Cluster, *, gpus: Count | None = None, set: Settings | None = None, dot: File | None = None
) -> Result:
    """Describes a cluster.

    Args:
        cluster: A preset, a GPU's name, a file or a dict.
        gpus: Describe the part that a job of this size has.
        set: Changes to the cluster, such as {"cluster.oversubscription": 4}.
        dot: A file to write a Graphviz drawing to.
    """
    return ask("topology show", {"CLUSTER": cluster, "gpus": gpus, "set": set, "dot": dot}, Result)
