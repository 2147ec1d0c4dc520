"""The training loop of a framework that updates its weights with PyTorch's fused AdamW."""

from collections.abc import Callable, Sequence

import torch

from .tracker import Tracker


def backward(tracker: Tracker, loss: torch.Tensor) -> None:
    tracker.phase = "backward"
    loss.backward()
    tracker.phase = "forward"


def train(tracker: Tracker, models: Sequence[torch.nn.Module], run_batch: Callable[[], None], steps: int = 1) -> None:
    """`run_batch` runs the forward and backward passes of one step.

    The moments exist from the start, so one step stands for any later one, unless the first sets up lasting state.
    The update is left out: it works in place.
    """
    for model in models:
        tracker.origins.name_modules(model)
        tracker.label(list(model.parameters()), "weights")
        tracker.label(list(model.buffers()), "buffers")
    trained = [weight for model in models for weight in model.parameters() if weight.requires_grad]
    moments = [torch.zeros_like(weight) for weight in trained for _ in range(2)]
    tracker.label(moments, "optimizer")
    for _ in range(steps):
        for weight in trained:
            weight.grad = None
        tracker.start_step()
        tracker.phase = "forward"
        run_batch()
        tracker.phase = "update"
        tracker.label([weight.grad for weight in trained], "gradients")
        tracker.end_step()
