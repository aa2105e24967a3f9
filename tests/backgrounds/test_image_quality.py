"""The pixel measurements that reject a background, and the crop that avoids a defect. No model is used."""

import cv2
import numpy as np
import pytest

from stagefx.backgrounds.imaging.costume_contrast import compute_color_penalty
from stagefx.backgrounds.imaging.cropping import (
    CropConstraints,
    compute_saliency,
    create_box_mask,
    downscale_image,
    find_best_crop,
    get_image_size,
    resize_image,
)
from stagefx.backgrounds.imaging.quality_metrics import (
    THUMBNAIL_SIDE_PX,
    has_plain_backdrop,
    is_bare,
    is_near_duplicate,
)
from stagefx.backgrounds.imaging.text_detection import detect_text_boxes
from stagefx.backgrounds.scenery.renderer import SceneryRequest, render_still

SIZE = (640, 360)


@pytest.fixture(scope="module")
def scene():
    return render_still(SceneryRequest("snow_peaks", 1), SIZE)


def create_thumbnail(image):
    return downscale_image(np.ascontiguousarray(image), THUMBNAIL_SIDE_PX)


def create_solid_image(color):
    return np.full((90, 160, 3), color, np.uint8)


@pytest.mark.parametrize("opacity", [0.5, 1])
def test_crop_avoids_watermark(scene, opacity):
    marked = cv2.putText(
        scene.copy(), "Photo: Anita Rao", (430, 345), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3
    )
    marked = cv2.addWeighted(marked, opacity, scene, 1 - opacity, 0)
    assert not len(detect_text_boxes(scene))
    text_mask = create_box_mask(detect_text_boxes(marked), SIZE)
    window = find_best_crop(compute_saliency(marked), SIZE, CropConstraints(SIZE, 320, (text_mask,)))
    assert np.array_equal(marked[window], scene[window])
    width, height = get_image_size(marked[window])
    assert width > 500
    assert width / height == pytest.approx(16 / 9, abs=0.01)


def test_no_crop_exists_beside_central_exclusion_at_minimum_width(scene):
    mask = create_box_mask(np.array([[0.4, 0.4, 0.6, 0.6]]), SIZE)
    assert find_best_crop(compute_saliency(scene), SIZE, CropConstraints(SIZE, 320, (mask,))) is None
    assert not mask[find_best_crop(compute_saliency(scene), SIZE, CropConstraints(SIZE, 100, (mask,)))].any()


@pytest.mark.parametrize("image_size", [(17, 900), (900, 17), (333, 333), (1601, 900)])
def test_unconstrained_crop_spans_one_side_of_any_image(scene, image_size):
    image = resize_image(scene, image_size)
    crop_size = get_image_size(
        image[find_best_crop(compute_saliency(image), image_size, CropConstraints(SIZE))]
    )
    assert crop_size[0] == image_size[0] or crop_size[1] == image_size[1]
    assert crop_size[0] == pytest.approx(crop_size[1] * 16 / 9, abs=1.5)


def test_wall_is_bare_and_scene_is_not(scene):
    wall = create_solid_image((200, 190, 170))
    wall[70:] = (120, 80, 50)
    assert is_bare(wall)
    assert has_plain_backdrop(wall)
    assert not is_bare(create_thumbnail(scene))


@pytest.mark.parametrize(
    "index", [np.s_[30:320, 60:576], np.s_[:, ::-1], np.s_[..., ::-1]], ids=["crop", "mirror", "recolour"]
)
def test_altered_copy_is_near_duplicate(scene, index):
    assert is_near_duplicate(create_thumbnail(scene[index]), create_thumbnail(scene))


def test_another_scene_of_same_kind_is_not_near_duplicate(scene):
    other_scene = render_still(SceneryRequest("snow_peaks", 2), SIZE)
    assert not is_near_duplicate(create_thumbnail(other_scene), create_thumbnail(scene))


def test_camouflage_glare_and_clutter_are_penalized():
    costume_pixels = np.full((64, 3), (200, 40, 30), np.uint8)
    red, blue, white = map(create_solid_image, [(190, 45, 35), (20, 70, 110), (250, 250, 250)])
    striped = blue.copy()
    striped[:, ::3] = 255
    for background in (red, white, striped):
        assert (
            compute_color_penalty(background, costume_pixels)
            > compute_color_penalty(blue, costume_pixels) + 2
        )
