"""Arithmetic on the last axis, in NumPy for a diagnosis and in torch for an export, which traces the same rules."""

import sys
from types import ModuleType
from typing import Any

import numpy as np

type Array = Any  # NumPy's or torch's


def library_of(array: Array) -> ModuleType:
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]


def unit(vectors: Array) -> Array:
    return vectors / (vectors * vectors).sum(-1)[..., None].clip(min=1e-24) ** 0.5


def sigmoid(odds: Array) -> Array:
    return (1 + library_of(odds).tanh(odds / 2)) / 2


def logit(chances: Array) -> Array:
    chances = chances.clip(1e-6, 1 - 1e-6)
    return library_of(chances).log(chances / (1 - chances))


def softmax(logits: Array) -> Array:
    library = library_of(logits)
    weights = library.exp(logits - library.amax(logits, -1)[..., None])
    return weights / weights.sum(-1)[..., None]


def margin(embedding: Array, weights: Array, bias: Array) -> Array:
    """A linear rule's log odds for each embedding (..., D), of which only the direction counts."""
    return (unit(embedding) * weights).sum(-1) + bias
