"""Whether a photo is good enough to judge, from its pixels at the network's input size."""

import cv2
import numpy as np

MIN_BRIGHTNESS = 60  # of 255, in the photo's brightest parts; `valid` has none under 120
MIN_SHARPNESS = 0.14  # a blur of about two pixels; `valid` has none under 0.17
MIN_CHROMA = 8  # of 255; `valid` has none under 30


def flaw_of(pixels: np.ndarray, full_size: tuple[int, int]) -> str | None:
    """What is wrong with the photo and what to do about it, if anything is."""
    if min(full_size) < len(pixels) / 4:
        return "The photo is too small. Use the original, not a thumbnail."
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    if _peak(grey) < MIN_BRIGHTNESS:
        return "The photo is too dark. Take it again in daylight."
    fine, coarse = (_peak(np.abs(grey - cv2.GaussianBlur(grey, (0, 0), sigma))) for sigma in (1, 4))
    if fine < MIN_SHARPNESS * coarse or coarse < 1:
        return "The photo is blurred. Hold the leaf still, focus on it and take it again."
    return None


def is_grey(pixels: np.ndarray) -> bool:
    return _peak(np.ptp(pixels[::4, ::4].transpose(2, 0, 1).copy(), axis=0)) < MIN_CHROMA


def _peak(values: np.ndarray) -> float:
    """The 99th percentile."""
    some = values[::2, ::2].ravel()
    return float(np.partition(some, rank := len(some) * 99 // 100)[rank])
