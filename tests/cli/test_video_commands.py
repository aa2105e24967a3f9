"""Damaged, anamorphic and sideways video through the commands, with the real models."""

import cv2
import numpy as np
import pytest

from stagefx.camera.video_reader import VideoReader
from stagefx.core.joints import JOINT_NAMES
from stagefx.core.performer import PixelKeypoints, create_tracked_performer
from stagefx.demo.synthetic.kinematics import compute_world_joints
from stagefx.demo.synthetic.poses import POSES, REST
from stagefx.perception.recognizer import FrameRecognizer
from stagefx.recognition.motion_features import SAMPLE_RATE_HZ
from stagefx.recognition.pose_features import pack_body_keypoints
from stagefx.show.schema.vision import VisionSettings
from stagefx.storage.formats.pose_file import PoseExample, PoseLibrary, read_pose_file, write_pose_file
from stagefx.training.examples import iterate_observations
from support.json_rows import parse_json_rows
from support.media_files import create_rgb_frame, encode_video, zero_bytes


@pytest.fixture(scope="module")
def images(warrior_video):
    """Return every second RGB frame of `warrior_video`. At 25 fps the pose lasts from 0.9 s to 1.8 s."""
    return [frame.image[..., ::-1] for frame in VideoReader(warrior_video.path)][::2]


@pytest.fixture
def write_show(tmp_path, poses_file):
    def write_with_rotation(rotation_deg=0):
        cues = "cues: [{number: 1, when: {pose: warrior, hold: 200ms}}]"
        text = f"poses: {poses_file}\nstale_after: 60s\nvision: {{rotate: {rotation_deg}}}\n{cues}"
        (tmp_path / "show.yaml").write_text(text)
        return tmp_path / "show.yaml"

    return write_with_rotation


def write_test_video(path, images, **options):
    options = {"preset": "ultrafast", "crf": "17", "g": "5", **options}
    return encode_video(path, [*map(create_rgb_frame, images)], options=options)


def get_fire_times_s(result):
    return [row["time"] for row in parse_json_rows(result) if "cue" in row]


EXPECTED_FIRE_TIMES_S = [pytest.approx(1.15, abs=0.2)]


def test_damage_is_reported_by_each_command_and_by_cached_runs(invoke_cli, tmp_path, write_show, images):
    path = zero_bytes(write_test_video(tmp_path / "take.mp4", images), 0.1)
    first, cached = (invoke_cli("rehearse", write_show(), path, "--json") for _ in range(2))
    # An annotated run reads the tracking cache instead of the analysis cache.
    annotated = invoke_cli(
        "rehearse", write_show(), path, "--json", "--annotated", tmp_path / "annotated.mp4"
    )
    [warning] = [line for line in first.stderr.splitlines() if "take.mp4 is damaged from" in line]
    for result in (first, cached, annotated):
        assert get_fire_times_s(result) == EXPECTED_FIRE_TIMES_S
        assert warning in result.stderr

    tracked = invoke_cli("track", path, "--json")
    assert warning in tracked.stderr
    last_row = parse_json_rows(tracked)[-1]
    assert (last_row["frame"], last_row["time"]) == (59, 59 / 25)
    teaching_warnings = []
    assert list(iterate_observations([path], "body", warnings=teaching_warnings))
    assert list(map(str, teaching_warnings)) == [warning.removeprefix("warning: ")]


def test_frames_with_decoding_artifacts_are_not_taught(tmp_path, images):
    path = zero_bytes(write_test_video(tmp_path / "take.mp4", images[:20], g="100"), 0.7)
    recording = VideoReader(path)
    sampled_times_s = [frame.at_s for frame in recording if frame.index % 5 == 0]
    intact_count = sum(at_s < recording.damaged_intervals[0].start_s for at_s in sampled_times_s)
    assert len(list(iterate_observations([path], "body"))) == intact_count < len(sampled_times_s)


def test_anamorphic_video_fires_like_square_pixels(invoke_cli, tmp_path, write_show, images):
    path = write_test_video(
        tmp_path / "a.mp4", [cv2.resize(image, (320, 360)) for image in images], sar="2/1"
    )
    assert get_fire_times_s(invoke_cli("rehearse", write_show(), path, "--json")) == EXPECTED_FIRE_TIMES_S


def test_rotate_setting_corrects_sideways_video(invoke_cli, tmp_path, write_show, images):
    path = write_test_video(tmp_path / "a.mp4", map(np.rot90, images))
    assert get_fire_times_s(invoke_cli("rehearse", write_show(90), path, "--json")) == EXPECTED_FIRE_TIMES_S


def test_teach_rotates_a_choreography_and_reports_damage(invoke_cli, tmp_path, images):
    (directory := tmp_path / "examples" / "piece").mkdir(parents=True)
    zero_bytes(write_test_video(directory / "take.mp4", map(np.rot90, images + images[:40])), 0.5, 0.02)
    path = tmp_path / "a.poses"
    result = invoke_cli("teach", directory.parent, "-o", path, "--part", "choreography", "--rotate", 90)
    assert "take.mp4 is damaged from" in result.stderr
    width, height = np.ptp(read_pose_file(path).examples[0].values[0, 0, :, :2], axis=0)
    assert height > 1.5 * width


@pytest.mark.parametrize(
    ("camera_deg", "setting_deg", "is_suggested"),
    [(90, 0, True), (180, 0, True), (270, 90, True), (270, 270, False)],
)
def test_doctor_suggests_rotation(
    invoke_cli, tmp_path, write_show, images, camera_deg, setting_deg, is_suggested
):
    path = write_test_video(tmp_path / "a.mp4", [np.rot90(image, camera_deg // 90) for image in images[:8]])
    result = invoke_cli("doctor", write_show(setting_deg), "--source", path, "--headless", "--json")
    checks = parse_json_rows(result, require_success=False)
    remedies = [check["remedy"] for check in checks if check["subject"] == "orientation"]
    assert remedies == [f"write `vision: {{rotate: {camera_deg}}}` in the show"] * is_suggested


def create_performer(phase, frame_height):
    y_up_joints = compute_world_joints(REST) * (1 - phase) + compute_world_joints(POSES["star"]) * phase
    world = y_up_joints * (1, -1, 1)
    positions = (world[:, :2] * 0.3 + (0.9, 0.9)) * frame_height
    return create_tracked_performer(
        1, 1, PixelKeypoints(np.column_stack([positions, np.ones(len(JOINT_NAMES))]), world, (640, 360))
    )


def test_half_size_decoding_does_not_change_movement_scores(tmp_path):
    phases = np.sin(np.linspace(0, np.pi, 2 * SAMPLE_RATE_HZ))
    values = np.array([pack_body_keypoints(create_performer(phase, 720)) for phase in phases])
    library = PoseLibrary("movement", False, {"open": 0.6}, (PoseExample("open", "1.mp4", values),))
    write_pose_file(path := tmp_path / "movements.poses", library)

    def compute_final_score(frame_heights):
        recognizer = FrameRecognizer([path], VisionSettings())
        for index, (phase, height) in enumerate(zip(phases, frame_heights, strict=True)):
            performers, size = [create_performer(phase, height)], (height * 16 // 9, height)
            observation = recognizer.recognize_performers(performers, size, index / SAMPLE_RATE_HZ, None)
        return observation.performers[0].matches[0].score

    full_size_score = compute_final_score([720] * len(phases))
    assert full_size_score > 0.9
    assert compute_final_score([720] * SAMPLE_RATE_HZ + [360] * SAMPLE_RATE_HZ) == pytest.approx(
        full_size_score
    )
