"""People in a projected background fire no cue, and performers in front of it still do."""

import asyncio
import json

import cv2
import numpy as np
import pytest

from stagefx.core.normalized_rect import FULL_FRAME, NormalizedRect
from stagefx.core.projector_state import UNIT_SQUARE, BackgroundImage
from stagefx.demo.synthetic.dancer_renderer import DancerView
from stagefx.demo.synthetic.frames import render_frame, render_studio_backdrop
from stagefx.demo.synthetic.poses import REST, DanceStep
from stagefx.show.schema.root import Show
from stagefx.vision.preprocessing.crops import RotatedCrop
from stagefx.vision.projected_people.content import ProjectedContent, collect_projected_content
from stagefx.vision.projected_people.person_filter import ProjectedPersonConfig, ProjectedPersonFilter
from stagefx.vision.projected_people.rejection_history import RejectionHistory, RejectionHistoryConfig
from stagefx.vision.projected_people.scanner import BackgroundScanner
from stagefx.vision.projected_people.screen_geometry import ScreenPolygon
from stagefx.vision.tracking.tracker import PerformerTracker
from support.engine_harness import has_log_message, start_engine
from support.polling import wait_until_async
from support.synthetic_dancers import create_dancer, render_frames, write_video

FRAME_SIZE = (960, 540)
FPS = 15
WALL = ((0.16, 0.04), (0.84, 0.06), (0.83, 0.74), (0.17, 0.76))
MIRRORED_WALL = (WALL[1], WALL[0], WALL[3], WALL[2])
FLOOR = ((0.2, 0.3), (0.8, 0.3), (0.97, 0.98), (0.03, 0.98))
PERFORMER_VIEW = DancerView(0.72, 0.93, 0.55)


def render_background(pose="warrior", positions=(0.35,), height=0.7):
    """Return an image with a dancer in `pose` at each of the horizontal `positions`."""
    views = [DancerView(x, 0.9, height) for x in positions]
    dancers = [create_dancer(DanceStep(pose, 0, 9), view=view, costume="teal") for view in views]
    return render_frame(render_studio_backdrop(*FRAME_SIZE), dancers, 1)[0]


def simulate_camera_frame(background, corners, dancers=(), at_s=1.0):
    """Return a frame of `dancers` in front of `background`, projected at `corners` with reduced contrast."""
    homography = cv2.getPerspectiveTransform(
        np.float32(UNIT_SQUARE) * np.float32(background.shape[1::-1]),
        np.float32(corners) * np.float32(FRAME_SIZE),
    )
    projection = cv2.GaussianBlur(cv2.warpPerspective(background, homography, FRAME_SIZE), (0, 0), 0.8)
    return render_frame((0.7 * projection + 50).astype(np.uint8), dancers, at_s)[0]


def track_positions(frames, content=None, stage=FULL_FRAME):
    """Return each tracked performer's x in each of `frames`, given the projected `content` and `stage`."""
    person_filter = ProjectedPersonFilter(content or ProjectedContent(), stage)
    assert person_filter.wait_for_scan(timeout_s=120)
    tracker = PerformerTracker(1, stage, is_projected=person_filter.is_projected)
    return [
        [performer.position[0] for performer in tracker.track_frame(frame, index / FPS)]
        for index, frame in enumerate(frames)
    ]


@pytest.fixture(scope="module")
def background_path(tmp_path_factory):
    cv2.imwrite(path := tmp_path_factory.mktemp("backgrounds") / "dancer.png", render_background())
    return path


parametrize_screens = pytest.mark.parametrize(
    ("corners", "is_calibrated"),
    [(WALL, True), (WALL, False), (MIRRORED_WALL, False), (FLOOR, True), (FLOOR, False)],
    ids=["wall", "uncalibrated wall", "uncalibrated mirrored wall", "floor", "uncalibrated floor"],
)


@parametrize_screens
def test_person_in_projected_image_is_not_tracked(background_path, corners, is_calibrated):
    frames = [simulate_camera_frame(render_background(), corners, at_s=index / FPS) for index in range(10)]
    assert any(track_positions(frames))
    assert not any(
        track_positions(frames, ProjectedContent((background_path,), corners if is_calibrated else None))
    )


@pytest.mark.parametrize(("corners", "is_calibrated"), [(WALL, True), (WALL, False), (FLOOR, True)])
def test_performer_is_tracked_beside_projected_person(background_path, corners, is_calibrated):
    dancer = create_dancer(DanceStep("warrior", 0, 9), view=PERFORMER_VIEW)
    frames = [
        simulate_camera_frame(render_background(), corners, [dancer], index / FPS) for index in range(12)
    ]
    positions = track_positions(
        frames, ProjectedContent((background_path,), corners if is_calibrated else None)
    )
    assert positions[-1] == [pytest.approx(PERFORMER_VIEW.x, abs=0.05)]
    assert all(x > 0.6 for frame_positions in positions for x in frame_positions)


def test_performer_is_tracked_beside_several_projected_people(tmp_path):
    background = render_background("tree", positions=(0.14, 0.32, 0.5, 0.68), height=0.62)
    cv2.imwrite(path := tmp_path / "ensemble.png", background)
    dancer = create_dancer(DanceStep("star", 0, 9), view=DancerView(0.86, 0.95, 0.45))
    frames = [simulate_camera_frame(background, WALL, [dancer], index / FPS) for index in range(FPS)]
    assert track_positions(frames, ProjectedContent((path,), WALL))[-1] == [pytest.approx(0.86, abs=0.05)]


@pytest.mark.parametrize("corners", [WALL, None], ids=["calibrated", "uncalibrated"])
def test_person_in_projected_video_is_not_tracked(tmp_path, corners):
    dancer = create_dancer(DanceStep("star", 0.6, 0.2), DanceStep("tree", 0.6, 0.2), costume="teal")
    images = [image for _, image, _ in render_frames([dancer], fps=FPS)]
    path = write_video(tmp_path / "dancer.mp4", images, FPS)
    frames = [simulate_camera_frame(image, WALL, at_s=index / FPS) for index, image in enumerate(images)]
    assert any(track_positions(frames))
    assert not any(track_positions(frames, ProjectedContent((path,), corners)))


def test_performer_on_platform_is_tracked_unless_backgrounds_contain_people(background_path, tmp_path):
    cv2.imwrite(empty_path := tmp_path / "empty.png", backdrop := render_studio_backdrop(*FRAME_SIZE))
    dancer = create_dancer(DanceStep("star", 0, 9), view=DancerView(0.5, 0.62, 0.45))
    frames = [simulate_camera_frame(backdrop, WALL, [dancer], index / FPS) for index in range(8)]
    assert track_positions(frames, ProjectedContent((empty_path,), WALL))[-1]
    assert not track_positions(frames, ProjectedContent((background_path,), WALL))[-1]
    platform_area = NormalizedRect(0, 0.5, 1, 1)
    assert track_positions(frames, ProjectedContent((background_path,), WALL), platform_area)[-1]


@pytest.mark.parametrize(
    ("corners", "expected"),
    [
        (WALL, True),
        (MIRRORED_WALL, True),
        (((0.2, 0.0), (0.7, 0.2), (0.7, 0.7), (0.2, 0.9)), True),
        (FLOOR, False),
        (FLOOR[2:] + FLOOR[:2], False),
        (((0.22, 0.7), (0.78, 0.7), (0.8, 0.9), (0.2, 0.9)), False),
    ],
    ids=["wall", "mirrored", "oblique wall", "floor", "inverted floor", "distant floor"],
)
def test_screen_orientation_is_inferred_from_perspective(corners, expected):
    config = ProjectedPersonConfig()
    assert (
        ScreenPolygon(corners, FRAME_SIZE).is_upright(config.max_taper_ratio, config.min_height_ratio)
        == expected
    )


def test_rejection_covers_same_position_at_any_decode_scale_until_it_expires():
    history, crop = RejectionHistory(RejectionHistoryConfig(lifetime_frames=3)), RotatedCrop(100, 100, 80)
    history.record_rejection(np.zeros((200, 400, 3)), crop)
    assert history.contains_crop(np.zeros((100, 200, 3)), RotatedCrop(52, 50, 42))
    assert not history.contains_crop(np.zeros((200, 400, 3)), RotatedCrop(140, 100, 80))
    assert not history.contains_crop(np.zeros((200, 400, 3)), RotatedCrop(100, 100, 160))
    assert not history.contains_crop(np.zeros((200, 400, 3)), crop)


def test_set_content_replaces_backgrounds_and_skips_unreadable_files(background_path, tmp_path):
    (broken_path := tmp_path / "broken.jpg").write_bytes(b"not an image")
    person_filter = ProjectedPersonFilter(ProjectedContent())
    for files, expected in (
        ((broken_path, tmp_path / "missing.mp4", background_path), True),
        ((broken_path,), False),
    ):
        person_filter.set_content(ProjectedContent(files))
        assert person_filter.wait_for_scan(timeout_s=120)
        assert person_filter.has_people == expected


def test_second_scan_reads_cache_without_loading_models(background_path, monkeypatch):
    expected = BackgroundScanner().scan_file(background_path)
    monkeypatch.delattr("stagefx.vision.projected_people.scanner.SingleShotDetector")
    assert BackgroundScanner().scan_file(background_path).tobytes() == expected.tobytes() != b""


def test_background_that_is_also_the_camera_source_is_omitted(tmp_path):
    backgrounds = [BackgroundImage(tmp_path / name) for name in ("take.mp4", "sea.jpg", "sea.jpg")]
    content = collect_projected_content(Show(), backgrounds, str(tmp_path / "take.mp4"))
    assert content == ProjectedContent((tmp_path / "sea.jpg",), None)


@pytest.fixture(scope="module")
def stage_video_path(tmp_path_factory):
    """The screen shows a warrior from 0.6 s, and a performer enters at 2.6 s and strikes a star at 3.4 s."""
    dancer = create_dancer(DanceStep(REST, 0, 3), DanceStep("star", 0.4, 9), view=PERFORMER_VIEW)
    backgrounds = render_studio_backdrop(*FRAME_SIZE), render_background()
    frames = (
        simulate_camera_frame(backgrounds[at_s >= 0.6], WALL, [dancer] if at_s >= 2.6 else [], at_s)
        for at_s in (np.arange(5 * FPS) / FPS).tolist()
    )
    return write_video(tmp_path_factory.mktemp("stage") / "stage.mp4", frames, FPS)


def write_trigger_show(directory, poses_file, projector_settings):
    """Write a show to `directory` with `poses_file` and `projector_settings`.

    It has a trigger for the projected pose, and one for the performer's pose.
    """
    triggers = [
        {"name": pose, "when": {"pose": pose}, "do": {"effect": "spot"}} for pose in ("warrior", "star")
    ]
    show = {
        "poses": str(poses_file),
        "stale_after": "5s",
        "projector": projector_settings,
        "triggers": triggers,
    }
    (path := directory / "show.yaml").write_text(json.dumps(show))
    return path


def list_fired_triggers(output):
    return [name for name in ("warrior", "star") if f"trigger {name}: fired" in output]


def test_rehearsal_fires_on_projected_person_who_is_not_in_the_show(
    invoke_cli, tmp_path, poses_file, stage_video_path
):
    result = invoke_cli("rehearse", write_trigger_show(tmp_path, poses_file, {}), stage_video_path)
    assert "warrior" in list_fired_triggers(result.stdout), result.stderr


@pytest.mark.parametrize("calibration", [{}, {"seen_by_camera": WALL}], ids=["uncalibrated", "calibrated"])
def test_rehearsal_fires_only_on_performer(
    invoke_cli, tmp_path, poses_file, background_path, stage_video_path, calibration
):
    show_path = write_trigger_show(tmp_path, poses_file, {"preshow": str(background_path), **calibration})
    result = invoke_cli("rehearse", show_path, stage_video_path)
    assert list_fired_triggers(result.stdout) == ["star"], result.stdout + result.stderr


@pytest.mark.parametrize("calibration", [{}, {"seen_by_camera": WALL}], ids=["uncalibrated", "calibrated"])
async def test_live_show_fires_only_on_performer(
    tmp_path, poses_file, background_path, stage_video_path, calibration
):
    # A cached scan keeps the result independent of the machine's load.
    BackgroundScanner().scan_file(background_path)
    show_path = write_trigger_show(tmp_path, poses_file, {"preshow": str(background_path), **calibration})
    async with start_engine(show_path, source=str(stage_video_path), arm_when_ready=True) as engine:
        await wait_until_async(lambda: has_log_message(engine, "star"))
        assert not has_log_message(engine, "warrior")


async def test_background_added_by_live_edit_stops_its_person_being_tracked(
    tmp_path, poses_file, background_path
):
    background = render_background()
    frames = [simulate_camera_frame(background, WALL, at_s=index / FPS) for index in range(FPS)]
    video_path = write_video(tmp_path / "screen.mp4", frames * 40, FPS)
    async with start_engine(write_trigger_show(tmp_path, poses_file, {}), source=str(video_path)) as engine:
        assert await wait_until_async(lambda: engine.get_snapshot().performers)
        write_trigger_show(tmp_path, poses_file, {"preshow": str(background_path)})
        await wait_until_async(lambda: not engine.get_snapshot().performers, timeout_s=20)
        await asyncio.sleep(1)
        assert engine.get_snapshot().camera.state != "starting"
        assert not engine.get_snapshot().performers
