"""PyTorch's CUDA caching allocator with its default settings, after c10/cuda/CUDACachingAllocator.cpp."""

import bisect
import contextlib
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from .events import Allocation, Event, running_totals

MIB = 2**20
MIN_BLOCK_BYTES = 512  # kMinBlockSize
SMALL_REQUEST_BYTES = MIB  # kSmallSize
SMALL_SEGMENT_BYTES = 2 * MIB  # kSmallBuffer
SHARED_REQUEST_BYTES = 10 * MIB  # kMinLargeAlloc
SHARED_SEGMENT_BYTES = 20 * MIB  # large_segment_size
LARGE_ROUNDING_BYTES = 2 * MIB  # kRoundLarge

LIMIT_STEPS = 200  # the least memory is found to 0.5% of the allocated peak


class OutOfMemory(Exception):
    pass


@dataclass(eq=False, slots=True)
class Block:
    """A piece of a segment. Its neighbours are in the same segment."""

    pool: list["Block"]  # the free blocks of its stream and size class, in the order of best fit
    address: int
    size_bytes: int
    is_free: bool = False
    before: "Block | None" = None
    after: "Block | None" = None


def fit_order(block: Block) -> tuple[int, int]:
    return block.size_bytes, block.address


def round_up(size_bytes: int, multiple: int) -> int:
    return -(-size_bytes // multiple) * multiple


def segment_bytes(size_bytes: int) -> int:
    if size_bytes <= SMALL_REQUEST_BYTES:
        return SMALL_SEGMENT_BYTES
    if size_bytes < SHARED_REQUEST_BYTES:
        return SHARED_SEGMENT_BYTES
    return round_up(size_bytes, LARGE_ROUNDING_BYTES)


class CachingAllocator:
    def __init__(self, limit_bytes: float = math.inf) -> None:
        self.limit_bytes = limit_bytes
        self.reserved_bytes = 0
        self.peak_reserved_bytes = 0
        self._pools: dict[tuple[int, bool], list[Block]] = defaultdict(list)
        self._next_address = 0

    def allocate(self, size_bytes: int, stream: int = 0) -> Block:
        size_bytes = round_up(size_bytes, MIN_BLOCK_BYTES)
        is_small = size_bytes <= SMALL_REQUEST_BYTES
        pool = self._pools[stream, is_small]
        best = bisect.bisect_left(pool, (size_bytes, 0), key=fit_order)
        block = pool.pop(best) if best < len(pool) else self._reserve(pool, segment_bytes(size_bytes))
        block.is_free = False
        spare_bytes = block.size_bytes - size_bytes
        if spare_bytes >= MIN_BLOCK_BYTES if is_small else spare_bytes > SMALL_REQUEST_BYTES:
            rest = Block(pool, block.address + size_bytes, spare_bytes, True, block, block.after)
            if rest.after:
                rest.after.before = rest
            block.size_bytes, block.after = size_bytes, rest
            bisect.insort(pool, rest, key=fit_order)
        return block

    def free(self, block: Block) -> None:
        if block.after and block.after.is_free:
            block.pool.remove(block.after)
            self._join(block, block.after)
        if (before := block.before) and before.is_free:
            block.pool.remove(before)
            self._join(before, block)
            block = before
        block.is_free = True
        bisect.insort(block.pool, block, key=fit_order)

    @staticmethod
    def _join(first: Block, second: Block) -> None:
        first.size_bytes += second.size_bytes
        first.after = second.after
        if first.after:
            first.after.before = first

    def _reserve(self, pool: list[Block], size_bytes: int) -> Block:
        if self.reserved_bytes + size_bytes > self.limit_bytes:
            self._release_unused_segments()
        if self.reserved_bytes + size_bytes > self.limit_bytes:
            raise OutOfMemory
        self.reserved_bytes += size_bytes
        self.peak_reserved_bytes = max(self.peak_reserved_bytes, self.reserved_bytes)
        self._next_address += size_bytes
        return Block(pool, self._next_address - size_bytes, size_bytes)

    def _release_unused_segments(self) -> None:
        for pool in self._pools.values():
            self.reserved_bytes -= sum(block.size_bytes for block in pool if not (block.before or block.after))
            pool[:] = [block for block in pool if block.before or block.after]


def peak_reserved_bytes(events: Sequence[Event], limit_bytes: float = math.inf) -> int:
    """Raises OutOfMemory where the real allocator would."""
    allocator = CachingAllocator(limit_bytes)
    blocks: dict[Allocation, Block] = {}
    for allocation, is_free in events:
        if is_free:
            allocator.free(blocks.pop(allocation))
        else:
            blocks[allocation] = allocator.allocate(allocation.size_bytes, allocation.stream)
    return allocator.peak_reserved_bytes


def least_bytes(events: Sequence[Event]) -> int:
    """The least limit that the events run under. A larger one may still fail, so bisection would not find it."""
    peak_bytes = max(running_totals(events))
    unlimited_bytes = peak_reserved_bytes(events)
    for limit_bytes in range(peak_bytes, unlimited_bytes, math.ceil(peak_bytes / LIMIT_STEPS)):
        with contextlib.suppress(OutOfMemory):
            peak_reserved_bytes(events, limit_bytes)
            return limit_bytes
    return unlimited_bytes
