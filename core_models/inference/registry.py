"""The networks that LeafLens knows, and where their trained models are. Loads no torch."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from core_models.errors import LeafLensError
from core_models.inference.card import CARD_FILE, Backbone
from core_models.paths import shipped

DEFAULT_MODEL = "field"
TIMM = "timm/"  # with this before it, the name of any classifier in timm is a network's name

DINOV2_SMALL = Backbone(
    hub_id="timm/vit_small_patch14_dinov2.lvd142m",
    sha256="04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    megabytes=88,
)


@dataclass(frozen=True)
class Entry:
    family: str  # names the module in `networks` and the file in `training/recipes`
    build: str  # in that module; takes the number of labels and the card's options
    loss: str  # "module:class" in `training/losses`
    stride: int  # the input's size is a multiple of this
    summary: str
    finds_boxes: bool = False
    backbone: Backbone | None = None
    outlines_leaves: bool = False  # its trunk's first features tell leaf from ground well enough to estimate severity
    precisions: tuple[str, ...] = ("bf16", "fp32")  # fp32, and the lower ones that are quicker and keep its verdicts


def _convtransnet(preset: str) -> Entry:
    summary = "Convolutions with attention. Names one leaf that fills the frame; needs no download."
    return Entry("convtransnet", preset, "classifier:ClassifierLoss", 32, summary)


NETWORKS = {
    "field": Entry(
        "field",
        "Field",
        "field:FieldLoss",
        14,
        "Finds the leaves and names each. The best choice for field photos.",
        finds_boxes=True,
        backbone=DINOV2_SMALL,
        outlines_leaves=True,
        precisions=("bf16", "int8", "fp32"),
    ),
    "tomformer": Entry(
        "tomformer",
        "on_dinov2",
        "tomformer:SetLoss",
        14,
        "A transformer that finds up to 20 leaves. A second opinion on field photos.",
        finds_boxes=True,
        backbone=DINOV2_SMALL,
    ),
    "tomformer-scratch": Entry(
        "tomformer", "from_scratch", "tomformer:SetLoss", 14, "TomFormer with nothing pretrained.", finds_boxes=True
    ),
    "atd-net": Entry(
        "atd_net",
        "ATDNet",
        "atd_net:ATDLoss",
        32,
        "A small, quick detector with texture filters; needs no download.",
        finds_boxes=True,
        precisions=("fp32",),
    ),
    "convtransnet-t": _convtransnet("tiny"),
    "convtransnet-xs": _convtransnet("extra_small"),
    "convtransnet-s": _convtransnet("small"),
    "convtransnet-b": _convtransnet("base"),
    "tssc": Entry(
        "tssc",
        "TSSC",
        "classifier:ClassifierLoss",
        16,
        "The quickest. For a leaf on a plain ground; no download.",
    ),
}


def is_network(name: str) -> bool:
    return name in NETWORKS or re.fullmatch(rf"{TIMM}[\w.-]+", name) is not None


def network_entry(name: str) -> Entry:
    if not is_network(name):
        raise LeafLensError(f"There is no network '{name}'. The networks are: {', '.join(NETWORKS)}, {TIMM}NAME.")
    return NETWORKS.get(name) or Entry("baseline", "Baseline", "classifier:ClassifierLoss", 1, "A network from timm.")


def published_weights(name: str) -> str | None:
    """The hub id that training starts from: a timm name with its weights' tag, as in timm/resnet50.a1_in1k."""
    return name if name.startswith(TIMM) and "." in name else None


def shipped_models() -> list[str]:
    return [name for name in NETWORKS if (shipped("weights") / name / CARD_FILE).is_file()]


def models_in(folder: Path) -> list[str]:
    return sorted(str(card.parent) for card in folder.glob(f"*/{CARD_FILE}"))


def model_folder(name: str | os.PathLike[str]) -> Path:
    """The folder of a shipped model, or a folder written by `leaflens train`."""
    if name in shipped_models():
        return shipped("weights") / name
    if (Path(name) / CARD_FILE).is_file():
        return Path(name)
    raise LeafLensError(
        f"There is no model '{name}'. Give one of {', '.join(shipped_models())}, "
        "or a folder written by `leaflens train`."
    )
