"""The entries of a rank's task list, as validation/runner/task.hpp describes them."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
import torch.distributed as dist

from .world import World

Launch = Callable[[], object]
Message = tuple[int, torch.Tensor]  # the peer's index among the transfer's members


class Task(NamedTuple):
    """It starts after the task before it on its stream, and after those of `after`."""

    name: str
    stream: int
    after: list[int]
    kernels: Sequence[Launch] = ()
    messages: Sequence[dist.P2POp] = ()
    collective: Callable[[], dist.Work] | None = None
    joins_previous: bool = False  # its messages can leave in one launch with those of the task before it

    def start(self) -> list[dist.Work]:
        """Returns the transfers that are under way."""
        for launch in self.kernels:
            launch()
        if self.collective:
            return [self.collective()]
        return list(dist.batch_isend_irecv(list(self.messages))) if self.messages else []


def transfer_task(
    world: World,
    name: str,
    stream: int,
    after: list[int],
    members: list[int],
    sends: list[Message],
    receives: list[Message],
    collective: str,
    joins_previous: bool,
) -> Task:
    group = world.group(members, stream)
    if collective:
        operation = dist.all_gather_into_tensor if collective == "all_gather" else dist.reduce_scatter_tensor
        start = partial(operation, receives[0][1].view(-1), sends[0][1].view(-1), group=group, async_op=True)
        return Task(name, stream, after, collective=start)

    own = members.index(world.rank)
    kept, arriving = ([tensor for peer, tensor in messages if peer == own] for messages in (sends, receives))
    copies = [partial(to.copy_, source) for to, source in zip(arriving, kept, strict=True)]
    operations = []
    for operation, messages in ((dist.irecv, receives), (dist.isend, sends)):
        tags: Counter[int] = Counter()  # gloo matches a pair's messages by tag, and NCCL by order
        for peer, tensor in messages:
            if peer != own and tensor.numel() > 0:
                operations.append(dist.P2POp(operation, tensor, members[peer], group, tags[peer]))
                tags[peer] += 1
    return Task(name, stream, after, copies, operations, joins_previous=joins_previous)
