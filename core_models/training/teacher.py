"""What a trained model sees in each training photo, worked out once and kept in the user's cache."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, layer_norm
from tqdm import tqdm

from core_models.data.examples import Example, TrueBox
from core_models.diagnosis import Model
from core_models.files import write_whole
from core_models.inference.boxes import select_boxes
from core_models.inference.card import WEIGHTS_FILE
from core_models.inference.look import Look
from core_models.inference.registry import model_folder
from core_models.paths import cache_folder

CHANNELS = 96  # principal components of the teacher's features
GRID = 16
BOXES = 4  # at most, on a photo that has none of its own
SURE_LEAF = 0.4


@dataclass(frozen=True)
class Lessons:
    """A row for each training photo."""

    maps: Tensor  # (N, CHANNELS, GRID, GRID) in fp16, with a variance of about 1
    boxes: Tensor  # (N, BOXES, 4), best first; zeros pad

    def with_boxes(self, number: int, example: Example) -> Example:
        """A photo that has no boxes gets the teacher's, named with the photo's own label."""
        found = (TrueBox(str(example.label), tuple(box)) for box in self.boxes[number].tolist() if any(box))
        return example if example.boxes else replace(example, boxes=tuple(found))


def lessons_from(teacher: str, examples: list[Example]) -> Lessons:
    key = hashlib.sha256((model_folder(teacher) / WEIGHTS_FILE).read_bytes())
    for example in examples:
        key.update(example.path.read_bytes())
    file = cache_folder() / "lessons" / f"{key.hexdigest()[:16]}.safetensors"
    if not file.exists():
        write_whole(file, save(vars(_teach(Model.load(teacher), examples))))
    return Lessons(**load_file(file))


def _teach(teacher: Model, examples: list[Example]) -> Lessons:
    def look(example: Example) -> tuple[Tensor, Look]:
        """The teacher's Grad-CAM layer as (GRID × GRID, C), and its whole look."""
        seen = teacher.look(example.path)
        patches = adaptive_avg_pool2d(torch.from_numpy(seen.features[teacher.network.cam_features[0]][0]), GRID)
        return layer_norm(patches.flatten(1).T, [len(patches)]), seen

    sample = torch.cat([look(example)[0] for example in examples[:: 1 + len(examples) // 200]])
    variances, directions = (part[..., -CHANNELS:] for part in torch.linalg.eigh(sample.T.cov()))
    # Half-whitened: the few components that tell leaf from ground must not drown those that tell diseases apart.
    basis = directions * (variances.clamp(min=1e-6) ** -0.25 / variances.clamp(min=0).sqrt().mean().sqrt())
    mean = sample.mean(0)

    lessons = Lessons(torch.empty(len(examples), CHANNELS, GRID, GRID).half(), torch.zeros(len(examples), BOXES, 4))
    for number, example in enumerate(tqdm(examples, "Asking the teacher", unit="photo")):
        patches, seen = look(example)
        lessons.maps[number] = ((patches - mean) @ basis).T.unflatten(1, (GRID, GRID))
        boxes, leafness = seen.outputs.boxes, seen.outputs.leafness
        sure = select_boxes(boxes, leafness, np.ones((len(boxes), 1)), SURE_LEAF).candidates[:BOXES]
        lessons.boxes[number, : len(sure)] = torch.from_numpy(boxes[sure])
    return lessons
