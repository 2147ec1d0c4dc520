"""The allocator's model, on sequences worked out by hand from CUDACachingAllocator.cpp."""

import random
import unittest

from validation.oracle.allocator import MIB, CachingAllocator, OutOfMemory, least_bytes, peak_reserved_bytes
from validation.oracle.events import Allocation, Event, running_totals, with_step_repeated


def events_of(script: str) -> list[Event]:
    """'a=30 b=4@1 -a' allocates 30 MiB, then 4 MiB on stream 1, and frees the first."""
    made: dict[str, Allocation] = {}
    events = []
    for word in script.split():
        name, _, request = word.removeprefix("-").partition("=")
        if request:
            size, _, stream = request.partition("@")
            made[name] = Allocation(int(float(size) * MIB), int(stream or 0))
        events.append(Event(made[name], is_free=not request))
    return events


class AllocatorTest(unittest.TestCase):
    def assert_reserves(self, script: str, mib: int) -> None:
        self.assertEqual(peak_reserved_bytes(events_of(script)), mib * MIB, script)

    def test_a_segment_has_the_size_of_its_class(self) -> None:
        for request, segment in [(0.001, 2), (1, 2), (1.001, 20), (9.9, 20), (10, 10), (10.1, 12)]:
            self.assert_reserves(f"a={request}", segment)

    def test_requests_are_rounded_to_512_bytes(self) -> None:
        allocator = CachingAllocator()
        for _ in range(2 * MIB // 512):
            allocator.allocate(1)
        self.assertEqual(allocator.reserved_bytes, 2 * MIB)
        allocator.allocate(1)
        self.assertEqual(allocator.reserved_bytes, 4 * MIB)

    def test_streams_and_size_classes_share_nothing(self) -> None:
        self.assert_reserves("a=30 -a b=30", 30)
        self.assert_reserves("a=30 -a b=30@1", 60)
        self.assert_reserves("a=30 -a b=1", 32)

    def test_the_smallest_block_that_fits_is_taken(self) -> None:
        self.assert_reserves("a=40 b=20 -a -b c=16 d=40", 60)

    def test_a_large_block_is_split_only_to_leave_over_one_mib(self) -> None:
        allocator = CachingAllocator()
        self.assertEqual(allocator.allocate(11 * MIB).size_bytes, 12 * MIB)
        self.assertEqual(allocator.allocate(11 * MIB - 512).size_bytes, 11 * MIB - 512)

    def test_neighbours_join_only_within_a_segment(self) -> None:
        self.assert_reserves("a=60 -a b=20 c=20 d=20 -b -d -c e=60", 60)
        self.assert_reserves("a=60 -a b=20 c=20 d=20 -b -d e=40", 100)
        self.assert_reserves("a=30 b=30 -a -b c=60", 120)

    def test_unused_segments_of_every_stream_are_released_before_failing(self) -> None:
        self.assertEqual(peak_reserved_bytes(events_of("a=30 b=30@1 -a -b c=60"), 60 * MIB), 60 * MIB)

    def test_one_tensor_pins_its_whole_segment(self) -> None:
        events = events_of("a=100 -a b=2 c=100")
        with self.assertRaises(OutOfMemory):
            peak_reserved_bytes(events, 199 * MIB)
        self.assertEqual(least_bytes(events), 200 * MIB)

    def test_a_repeated_step_frees_what_the_first_left(self) -> None:
        events = events_of("weights=10 activations=30 gradients=20 -activations")
        totals = running_totals(with_step_repeated(events, 1))
        self.assertEqual([total // MIB for total in totals], [10, 40, 60, 30, 10, 40, 60, 30])

    def test_blocks_never_overlap_and_freed_ones_become_whole_segments(self) -> None:
        draws = random.Random(1)
        allocator = CachingAllocator()
        blocks = []
        for _ in range(2000):
            blocks.append(allocator.allocate(int(2 ** draws.uniform(0, 27)), draws.randrange(2)))
            if draws.random() < 0.8:
                allocator.free(blocks.pop(draws.randrange(len(blocks))))
        blocks.sort(key=lambda block: block.address)
        for block, following in zip(blocks, blocks[1:], strict=False):
            self.assertLessEqual(block.address + block.size_bytes, following.address)
        for block in blocks:
            allocator.free(block)
        allocator.limit_bytes = allocator.reserved_bytes
        self.assertEqual(allocator.allocate(allocator.limit_bytes, stream=2).size_bytes, allocator.limit_bytes)
