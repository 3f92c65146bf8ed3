import numpy as np
import pytest
from PIL import Image

from core_models import load_model
from core_models.explain.confidence import confidence_map
from core_models.explain.features import as_picture
from core_models.explain.gabor import gabor_maps
from core_models.explain.overlays import draw_heatmap
from core_models.inference.registry import shipped_models


def inside(boxes, shape):
    mask = np.zeros(shape, bool)
    for box in boxes:
        left, top, right, bottom = np.multiply(box, shape[::-1] * 2).round().clip(0).astype(int)
        mask[top:bottom, left:right] = True
    return mask


@pytest.mark.parametrize("name", shipped_models())
def test_grad_cam_is_not_blank_follows_the_label_and_lies_on_the_leaves(name, plantdoc):
    model, gains, changes = load_model(name), [], []
    for example in plantdoc[::8]:
        look = model.look(example.path)
        heat, other = (model.grad_cam(look, label) for label in (example.label, "corn___rust"))
        mask = inside([box.xyxy for box in example.boxes], heat.shape)
        if heat.any():
            gains.append(heat[mask].sum() / heat.sum() - mask.mean())
            changes.append(np.abs(heat - other).mean())
    assert len(gains) >= 0.9 * len(plantdoc[::8])
    assert np.mean(gains) > 0.03
    assert np.median(changes) > 0.05


def test_grad_cam_for_a_box_marks_parts_of_that_box(field, plantdoc):
    spreads = []
    for example in [example for example in plantdoc if len(example.boxes) in (2, 3)][:8]:
        look = field.look(example.path)
        leaf = field.judge(look, "").leaves[1]
        heat = field.grad_cam(look, leaf)
        mask = inside([np.divide(leaf.xyxy, look.full_size * 2)], heat.shape)
        assert heat[mask].sum() > 0.95 * heat.sum()
        spreads.append(heat[mask].std())
    assert np.median(spreads) > 0.1


def test_grad_cam_runs_no_trunk_and_leaves_nothing_behind(field, drawing, monkeypatch):
    look = field.look(drawing)
    monkeypatch.setattr(field.network, "trunk", None)
    assert field.grad_cam(look, "apple___rust").max() == pytest.approx(1, abs=1e-3)
    assert not any(module._forward_hooks for module in field.network.modules())
    assert all(parameter.grad is None for parameter in field.network.parameters())


@pytest.mark.parametrize(
    ("direction", "dx", "dy"), [("Vertical", 1, 0), ("Horizontal", 0, 1), ("Rising", 0.7, 0.7), ("Falling", 0.7, -0.7)]
)
def test_gabor_finds_the_direction_of_stripes(direction, dx, dy):
    y, x = np.mgrid[:512, :512]
    maps = gabor_maps(Image.fromarray((128 + 100 * np.sin((dx * x + dy * y) * np.pi / 4)).astype(np.uint8)))
    assert [name for name, heat in maps.items() if heat.mean() > 0.3] == [direction]


def test_a_flat_photo_has_no_texture():
    assert max(heat.max() for heat in gabor_maps(Image.new("RGB", (99, 50), "green")).values()) < 0.01


def test_the_confidence_map_is_as_high_as_each_box_is_sure():
    heat = confidence_map(np.array([[0, 0, 0.5, 0.25], [0.5, 0.5, 1, 1]]), np.array([0.9, 0.2]))
    assert (heat[8, 16], heat[48, 48], heat[48, 8]) == pytest.approx((0.9, 0.2, 0), abs=0.01)


def test_principal_components_colour_like_areas_alike():
    features = np.eye(8)[[[0, 1, 2], [3, 0, 4]]].transpose(2, 0, 1)
    picture = as_picture(features)
    assert picture[0, 0] == pytest.approx(picture[1, 1], abs=1e-4)
    assert np.abs(picture[0, 0] - picture[0, 1]).max() > 0.3


def test_full_heat_is_yellow_not_blue():
    red, green, blue = draw_heatmap(Image.new("RGB", (8, 8)), np.ones((2, 2)), 1).getpixel((4, 4))
    assert min(red, green) > 240 > blue
