"""Choose a device, and put photos on it."""

import platform

import numpy as np
import torch
from torch import Tensor

from core_models.errors import LeafLensError
from core_models.inference.card import Preprocessing


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def find_device(name: str | None) -> torch.device:
    """The device that a user named, or the best one."""
    try:
        return torch.empty(0, device=name or best_device()).device
    except RuntimeError, AssertionError:
        raise LeafLensError(f"There is no device '{name}' here. The best one is {best_device()}.") from None


def describe_hardware(name: str, precision: str) -> str:
    device = torch.device(name)
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)}, {precision}"
    threads = torch.get_num_threads()
    unit = f"{threads} thread{'s' * (threads > 1)}" if device.type == "cpu" else device.type.upper()
    return f"{torch.cpu.get_capabilities().get('cpu_name') or platform.machine()}, {unit}, {precision}"


def has_fast_bf16(device: torch.device) -> bool:
    """Whether the hardware computes in bf16 itself. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)


def to_input(pixels: np.ndarray | Tensor, preprocessing: Preprocessing, device: torch.device) -> Tensor:
    """Bytes (B, H, W, 3) to a network's input (B, 3, H, W)."""
    mean, std = (255 * torch.tensor(values, device=device) for values in (preprocessing.mean, preprocessing.std))
    return ((torch.as_tensor(pixels, device=device) - mean) / std).permute(0, 3, 1, 2)
