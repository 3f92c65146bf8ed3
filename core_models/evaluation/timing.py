"""Time several jobs against each other."""

import time
from collections.abc import Callable, Sequence

import numpy as np
import torch


def time_interleaved(
    jobs: Sequence[Callable[[], object]],
    device: torch.device,
    rounds: int,
    on_progress: Callable[[float], object] = lambda share: None,
    warm_up: int = 3,
) -> np.ndarray:
    """Milliseconds, (jobs, rounds). The jobs take turns, so that a busy or hot spell hits all alike."""

    def now() -> float:
        if device.type != "cpu":
            torch.accelerator.synchronize(device)
        return 1000 * time.perf_counter()

    times = np.empty((len(jobs), warm_up + rounds))
    for done, (turn, number) in enumerate(np.ndindex(warm_up + rounds, len(jobs))):
        on_progress(done / times.size)
        start = now()
        jobs[number]()
        times[number, turn] = now() - start
    return times[:, warm_up:]
