"""The command that starts from a real job's files."""

from ._options import Cluster, Count, File, Files, ModelSource, Quantity, Settings, ask
from ._results import Result


def import_job(
    files: Files,
    *,
    output: File,
    model: ModelSource | None = None,
    cluster: Cluster | None = None,
    gpus: Count | None = None,
    context: Quantity | None = None,
    batch: Count | None = None,
    batch_tokens: Count | None = None,
    kind: str | None = None,
    precision: str | None = None,
    set: Settings | None = None,
) -> Result:
    """Writes the scenario of a real job, as `ringsim import` does. See the result's `assumed` and `not_modelled`.

    Args:
        files: A log or a command line of Megatron, torchtitan or vLLM; a config of torchtitan, DeepSpeed or axolotl.
        output: The scenario to write.

    The other arguments are those of `run`, and give what the files lack.
    """
    return ask("import", locals(), Result)
