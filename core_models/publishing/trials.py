"""`field` on what it never saw: spoiled photos, and another crop."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageFilter
from tqdm import tqdm

from core_models.data.datasets import find_dataset, read_split
from core_models.data.examples import Example
from core_models.data.labels import crop_of, is_healthy
from core_models.data.photos import read_photo
from core_models.diagnosis import Model
from core_models.evaluation.answers import Answer
from core_models.evaluation.honesty import calibration_error, reliability
from core_models.evaluation.outcomes import photo_outcomes
from core_models.evaluation.scores import FIELD_SET
from core_models.evaluation.tables import write_study

FULL_SIDE = 1024

type Row = dict[str, Any]
type Spoil = Callable[[Image.Image], Image.Image]


def _shaded(image: Image.Image) -> Image.Image:
    light = np.ones((image.height, image.width, 3))
    light[:, : image.width // 2] = (0.35, 0.38, 0.45)  # a shadow is lit by the blue sky
    return Image.fromarray((np.asarray(image) * light).astype(np.uint8))


def _compressed(image: Image.Image) -> Image.Image:
    image.save(file := io.BytesIO(), "JPEG", quality=10)
    return Image.open(file)


def _distant(image: Image.Image) -> Image.Image:
    frame = image.filter(ImageFilter.GaussianBlur(max(image.size) / 12))
    frame.paste(image.reduce(3), (image.width // 3, image.height // 3))
    return frame


SPOILS: dict[str, Spoil] = {
    "blurred by 1/250 of the width": lambda image: image.filter(ImageFilter.GaussianBlur(image.width / 250)),
    "half in deep shade": _shaded,
    "JPEG quality 10": _compressed,
    "a ninth of the frame": _distant,
}


def store_trials() -> None:
    model, photos = Model.load("field", "cpu"), photos_to_test(FIELD_SET)
    rows = [
        trial("PlantDoc, crop given", model, photos, give_crop=True),
        trial("PlantDoc, sick only", model, [photo for photo in photos if not is_healthy(str(photo.label))]),
        *(trial(f"PlantDoc, {title}", model, photos, spoil=spoil) for title, spoil in SPOILS.items()),
        trial("Cotton, never seen", model, photos_to_test("cotton")),
    ]
    write_study("trials", pd.DataFrame(rows))


def photos_to_test(dataset: str) -> list[Example]:
    return read_split(find_dataset(dataset), "test")


def trial(
    title: str, model: Model, photos: Sequence[Example], give_crop: bool = False, spoil: Spoil | None = None
) -> Row:
    """Each figure but the calibration error is a share of all the photos."""

    def answer(model: Model, photo: Example) -> Answer:
        look = model.look(spoil(read_photo(photo.path, FULL_SIDE).image) if spoil else photo.path)
        diagnosis = model.glance(look, "", crop_of(str(photo.label)) if give_crop else None)
        return Answer(label=photo.label, diagnosis=diagnosis)

    answers = list(model.map(answer, tqdm(photos, title, leave=False)))
    rows = photo_outcomes(answers).rows
    right, sure = rows.truth == rows.predicted, rows.status == "diagnosed"
    return {
        "trial": title,
        "photos": len(rows),
        "top1": right.mean(),
        "diagnosed": sure.mean(),
        "wrongly_diagnosed": (sure & ~right).mean(),
        "sick_called_healthy": (sure & rows.predicted.map(is_healthy) & ~rows.truth.map(is_healthy)).mean(),
        "calibration_error": calibration_error(reliability(rows)) if right.any() else None,
    }
