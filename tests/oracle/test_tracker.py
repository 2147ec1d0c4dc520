"""The tracker, against the CPU allocator's own record and against hand-counted collectives."""

import unittest

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from torch._C._profiler import _EventType
from torch.profiler import ProfilerActivity, profile
from torch.profiler._utils import traverse_dfs
from transformers import LlamaConfig, LlamaForCausalLM

from validation.oracle.collectives import Collective
from validation.oracle.events import running_totals
from validation.oracle.fake_gpu import fake_tensors, materialize, start_world
from validation.oracle.measure import in_fork
from validation.oracle.tracker import Tracker


def small_llama(recomputes: bool) -> torch.nn.Module:
    config = LlamaConfig(
        num_hidden_layers=3, hidden_size=128, intermediate_size=512, num_attention_heads=4, vocab_size=512
    )
    config.use_cache = False
    config._attn_implementation = "eager"  # the CPU's fused attention has scratch memory
    model = LlamaForCausalLM(config).train()
    if recomputes:
        model.activation_checkpointing_enable()
    return model


def run_passes(model: torch.nn.Module) -> None:
    tokens = torch.zeros(4, 256, dtype=torch.long)
    model(input_ids=tokens, labels=tokens).loss.backward()


def real_peak_bytes(recomputes: bool) -> int:
    model = small_llama(recomputes)
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        run_passes(model)
    events = traverse_dfs(profiler.profiler.kineto_results.experimental_event_tree())
    return max(event.extra_fields.total_allocated for event in events if event.tag == _EventType.Allocation)


def tracked_peak_bytes(recomputes: bool) -> int:
    with torch.device("meta"):
        model = small_llama(recomputes)
    tracker = Tracker()
    with fake_tensors():
        materialize(model)
        with tracker.tracking():
            run_passes(model)
    return max(running_totals(tracker.events))


def tracked_collectives() -> dict[Collective, int]:
    start_world(8)
    pair = dist.new_group([0, 1])
    tracker = Tracker()
    with fake_tensors(), tracker.tracking():
        shard, whole = torch.empty(10), torch.empty(80)
        dist.all_gather_single(whole, shard)
        functional.all_gather_single(shard, 0, dist.group.WORLD)
        dist.reduce_scatter_single(shard, whole)
        dist.all_reduce(shard, group=pair)
        dist.all_to_all_single(torch.empty(80), whole)
        functional.permute_tensor(whole, [1, 0], pair)
        dist.send(shard, 1)
        dist.recv(shard, 1)
    return dict(tracker.collectives)


def totals_around_a_wait() -> list[int]:
    start_world(4)
    tracker = Tracker()
    with fake_tensors(), tracker.tracking():
        gathered = torch.ops._c10d_functional.all_gather_into_tensor(torch.empty(10), 4, dist.group.WORLD.group_name)
        torch.empty(1)
        torch.ops._c10d_functional.wait_tensor(gathered)
        return running_totals(tracker.events)


class TrackerTest(unittest.TestCase):
    def test_a_fake_step_has_the_peak_of_a_real_one(self) -> None:
        for recomputes in (False, True):
            with self.subTest(recomputes=recomputes):
                real_bytes = in_fork(real_peak_bytes, recomputes)
                self.assertAlmostEqual(in_fork(tracked_peak_bytes, recomputes) / real_bytes, 1, delta=0.001)

    def test_storages_are_counted_once_and_followed_through_resizing(self) -> None:
        tracker = Tracker()
        with fake_tensors(), tracker.tracking():
            view = torch.empty(100)[:10].add_(1)
            view.untyped_storage().resize_(0)
            view.untyped_storage().resize_(400)
            with torch.cpu.stream(torch.cpu.Stream()):
                torch.empty(1)
            del view
        self.assertEqual(running_totals(tracker.events), [400, 0, 400, 404, 400, 0])
        self.assertEqual([event.allocation.stream for event in tracker.events], [0, 0, 0, 1, 1, 0])

    def test_collectives_have_their_groups_and_bytes(self) -> None:
        expected = {
            ("all_gather", 8, 320): 2,
            ("reduce_scatter", 8, 320): 1,
            ("all_reduce", 2, 40): 1,
            ("all_to_all", 8, 320): 1,
            ("send", 2, 320): 1,
            ("send", 8, 40): 1,
        }
        self.assertEqual(in_fork(tracked_collectives), expected)

    def test_a_collective_holds_its_input_until_the_wait(self) -> None:
        self.assertEqual(in_fork(totals_around_a_wait), [40, 200, 204, 200, 160])
