"""The JSON card that says what a model is. Reading one loads no torch."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from core_models.errors import LeafLensError

FORMAT_VERSION = 1
CARD_FILE = "card.json"
WEIGHTS_FILE = "model.safetensors"
FAMILIARITY_FILE = "familiarity.safetensors"
CURVE_FILE = "curve.csv"
CONFUSION_FILE = "confusion.csv"

Options = dict[str, bool | int | float | str]


class Backbone(BaseModel, frozen=True):
    """Pretrained weights that the model folder does not hold."""

    hub_id: str
    sha256: str
    megabytes: int


class Preprocessing(BaseModel, frozen=True):
    """The upright sRGB photo is squeezed, bilinearly, to `size` × `size`, scaled to 0..1 and normalised."""

    size: int
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[float, float, float] = (0.229, 0.224, 0.225)


class Calibration(BaseModel, frozen=True):
    """Fitted after training. The defaults change nothing and refuse nothing."""

    temperature: float = 1  # divides the photo's logits
    min_probability: float = 0  # an answer whose sureness is below this is `uncertain`
    leaf_weights: tuple[float, ...] = ()  # no leaf where these · the unit embedding + leaf_bias < 0
    leaf_bias: float = 0
    familiarity_sha256: str | None = None  # of that file, if the model has one


class TrainingData(BaseModel, frozen=True):
    name: str
    photos: int
    credit: str
    terms: str


class Card(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    network: str  # a name in the registry
    options: Options = {}  # passed to the network's constructor
    labels: tuple[str, ...]
    lab_only: tuple[str, ...] = ()  # labels that it learned from lab photos alone, or nearly
    preprocessing: Preprocessing
    backbone: Backbone | None = None
    data: tuple[TrainingData, ...] = ()
    recipe: dict[str, Any] = {}
    earlier_recipes: tuple[dict[str, Any], ...] = ()  # of the runs that this one started from, oldest first
    calibration: Calibration = Calibration()
    notes: str = ""  # by whoever made the model, such as what helped


def read_card(folder: Path) -> Card:
    file = folder / CARD_FILE
    try:
        fields = json.loads(file.read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise LeafLensError(
                f"{folder} is in model format {fields['format_version']}, and this LeafLens reads up to "
                f"{FORMAT_VERSION}. Upgrade LeafLens."
            )
        return Card.model_validate(fields)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise LeafLensError(f"{file} cannot be read as a model card: {error}") from None
