"""LeafLens: diagnose plant disease from leaf photos.

>>> from core_models import load_model
>>> load_model("field").diagnose("leaf.jpg", crop="tomato")
"""

import os
import sys
from typing import TYPE_CHECKING

from core_models.errors import LeafLensError

if TYPE_CHECKING:
    from core_models.diagnosis import Model

__all__ = ["LeafLensError", "load_model"]

# The hub's client reads this when it is first imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# OpenVINO reports each import unless this module is missing, and has no switch for one process.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]


# `Model` stays quoted, or `inspect.signature` would fail on a name that is imported late.
def load_model(name: str | os.PathLike[str] = "field", device: str | None = None) -> "Model":  # noqa: UP037
    """Load a shipped model by name, or a folder written by `leaflens train`.

    `device` is a torch device such as "cpu" or "cuda:1"; the default is the best one present.
    """
    from core_models.diagnosis import Model  # loads torch, so not before it is needed

    return Model.load(name, device)
