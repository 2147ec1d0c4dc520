"""Turns a task's blocks into launches of one library."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import groupby

from torch import Tensor

from ..errors import RunError
from .launch import Launch, shape_of
from .library import WAY_OUT, Library
from .pieces import Block, hold_each_key_once, pieces_of
from .trial import trial_of

# A plan takes about a second to build. One block is cut into at most seven shapes.
MOST_PLANS_OF_A_TASK = 14


class AttentionKernel:
    """`forward` and `backward` prepare once, and raise RunError for what the library cannot do. Their result launches
    on the current stream, reads the tensors as they are then, and writes only the blocks' query rows."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.name = library.name
        self.version = library.version
        self._passed: set[Hashable] = set()

    def forward(
        self, blocks: Sequence[Block], q: Tensor, k: Tensor, v: Tensor, out: Tensor, lse: Tensor
    ) -> Callable[[], None]:
        launches = self._launches(blocks, q, v, backward=False)

        def run() -> None:
            for launch in launches:
                launch.forward(q, k, v, out, lse)

        return run

    def backward(
        self,
        blocks: Sequence[Block],
        q: Tensor,
        k: Tensor,
        v: Tensor,
        out: Tensor,
        lse: Tensor,
        d_out: Tensor,
        dq: Tensor,
        dk: Tensor,
        dv: Tensor,
    ) -> Callable[[], None]:
        """dk and dv get each block's kv_len rows in turn, from row 0."""
        launches = self._launches(blocks, q, v, backward=True)
        keys = sum(block.kv_len for block in blocks)
        summed = not hold_each_key_once([piece for launch in launches for piece in launch.pieces], keys)

        def run() -> None:
            if summed:
                dk[:keys].zero_()
                dv[:keys].zero_()
            for launch in launches:
                launch.backward((q, k, v, out, lse, d_out), dq, dk, dv, add_to_keys=summed)

        return run

    def library_calls(self, blocks: Sequence[Block], *inputs: Tensor) -> list[Callable[[], object]]:
        """The calls that `forward` makes on q, k and v, or `backward` on those and out, lse and d_out, without the
        copies around them."""
        backward = len(inputs) > 3
        launches = self._launches(blocks, inputs[0], inputs[2], backward)
        if backward:
            return [partial(each.library.backward, each.call, *each.backward_operands(*inputs)) for each in launches]
        return [partial(each.library.forward, each.call, *each.forward_operands(*inputs)) for each in launches]

    def _launches(self, blocks: Sequence[Block], q: Tensor, v: Tensor, backward: bool) -> list[Launch]:
        library = self.library
        groups = list(pieces_of(blocks, library.has_all_masks).items())
        if not library.has_variable_lengths:
            groups = [
                (treatment, list(alike))
                for treatment, pieces in groups
                for _, alike in groupby(sorted(pieces, key=shape_of), shape_of)
            ]
        if library.plans_each_shape and len(groups) > MOST_PLANS_OF_A_TASK:
            raise RunError(
                f"{self.name} would build {len(groups)} plans for the packed documents of one step, since this "
                f"PyTorch gives it no variable-length launch on this GPU; {WAY_OUT}"
            )
        launches = [Launch(library, treatment, pieces, q, v) for treatment, pieces in groups]
        for trial in dict.fromkeys(trial_of(launch, q, v, backward) for launch in launches):
            if trial not in self._passed:
                trial.run()
                self._passed.add(trial)
        return launches
