"""The optimizer and the learning-rate schedule that a recipe names."""

import math

import torch
from torch import nn

from core_models.training.muon import Muon
from core_models.training.recipe import Recipe


def make_optimizer(learner: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    """Each group has a "peak" rate, which `schedule` scales. Only matrices and kernels decay."""
    members: dict[tuple[float, bool], list[nn.Parameter]] = {}
    for name, parameter in learner.named_parameters():
        if parameter.requires_grad:
            rate = recipe.backbone_rate if name.startswith("network.backbone.") else recipe.rate
            members.setdefault((rate, name.endswith("weight") and parameter.ndim > 1), []).append(parameter)
    groups = [
        {"params": parameters, "peak": rate, "weight_decay": recipe.weight_decay * matrix, "matrix": matrix}
        for (rate, matrix), parameters in members.items()
    ]
    if recipe.optimizer == "muon":
        return Muon(groups, betas=(0.9, 0.95))
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=recipe.momentum)
    return torch.optim.AdamW(groups, fused=True)


def schedule(step: int, recipe: Recipe) -> float:
    """The share of the peak rate: a linear warm-up, times a cosine or a decay by the epoch."""
    warm = min(1, (step + 1) / max(1, recipe.warm_up * recipe.steps))
    if recipe.epoch_decay and recipe.epochs:
        return warm * recipe.epoch_decay ** (step * recipe.epochs // recipe.steps)
    return warm * (1 + math.cos(math.pi * step / recipe.steps)) / 2
