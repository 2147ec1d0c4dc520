import torch


def clock_and_power() -> tuple[float | None, float | None]:
    try:
        return torch.cuda.clock_rate(), torch.cuda.power_draw() / 1e3
    except Exception:  # they need nvidia-ml-py or amdsmi, whose own errors say that a sensor is hidden
        return None, None
