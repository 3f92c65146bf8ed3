"""What this machine's processor can do, found without torch, which takes seconds to import."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from threading import RLock

import cv2
import openvino as ov
import psutil
from threadpoolctl import ThreadpoolController

_pools, _narrowing = cache(ThreadpoolController), RLock()


def may_have_gpu() -> bool:
    """If not, torch need not be asked."""
    builds = ("rocm", "xpu")
    return sys.platform == "darwin" or bool(shutil.which("nvidia-smi")) or any(b in version("torch") for b in builds)


def _threads() -> int:
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    return min(os.process_cpu_count() or 1, psutil.cpu_count(logical=False) or 1)


THREADS = _threads()  # as many as torch would use


@cache
def instruction_sets() -> tuple[str, ...]:
    return tuple(cv2.getHardwareFeatureName(number) for number in range(512) if cv2.checkHardwareSupport(number))


def precisions() -> list[str]:
    """Those that the hardware computes in itself, the preferred first."""
    bf16 = ov.Core().get_property("CPU", "INFERENCE_PRECISION_HINT") == ov.Type.bf16
    vnni = not {"AVX_VNNI", "AVX512VNNI"}.isdisjoint(instruction_sets())
    return [*["bf16"] * bf16, *["int8"] * vnni, "fp32"]


@contextmanager
def on_one_thread() -> Iterator[None]:
    """For NumPy's small matrix products. Its other threads would spin on after them, and slow the network."""
    with _narrowing, _pools().limit(limits=1, user_api="blas"):
        yield
