"""Teaches each held shape of the real clips from its middle, and times its fires at default settings.

python -m benchmarks.held_shapes DATA OUTPUT

OUTPUT keeps the mirrored copies, and a show for each clip to open with `stagefx rehearse --annotated`.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import yaml

from benchmarks.harness.frame_sequences import read_video_frames
from benchmarks.harness.held_shape_labels import LABELED_CLIPS, LabeledClip
from benchmarks.harness.table import print_table
from stagefx.camera.video_reader import VideoReader
from stagefx.core.errors import StagefxError
from stagefx.core.observations import VisionRequirements
from stagefx.core.progress import ignore_progress
from stagefx.perception.frame_loop import FrameLoop
from stagefx.rehearsal.example_check import find_trigger_fires
from stagefx.show.schema.vision import VisionSettings
from stagefx.storage.formats.pose_file import write_pose_file
from stagefx.training.dancer_selection import parse_dancer_choice
from stagefx.training.enrollment.poses import EnrollmentOptions, enroll_examples
from stagefx.vision.tracking.video_tracking import VideoTracker
from support.synthetic_dancers import write_video

MAX_LATENESS_S = 0.7
MAX_EARLINESS_S = 1.5
"""A label starts when the dancer is still, and a slow dancer is in the shape this much earlier."""
COPY_TEMPO = 0.85
OUTCOMES = ("on time", "late", "missed", "repeated", "unlabelled")


def teach_clip(clip: LabeledClip, names: Sequence[str], data_directory: Path, poses_path: Path) -> None:
    """Teach `names` of `clip` from the middle of their first holds, and write `poses_path` and its show."""
    marks = [f"{name}={sum(clip.holds_s[name][0]) / 2:.2f}s" for name in names]
    options = EnrollmentOptions(marks, parse_dancer_choice(clip.dancer) if clip.dancer else None)
    write_pose_file(poses_path, enroll_examples(data_directory / clip.path, options=options).poses)
    triggers = [{"name": name, "when": {"pose": name}} for name in names]
    show = {"poses": poses_path.name, "vision": {"performers": clip.performer_count}, "triggers": triggers}
    poses_path.with_suffix(".yaml").write_text(yaml.safe_dump(show))


def iterate_enrollments(
    clip: LabeledClip, data_directory: Path, poses_path: Path
) -> Iterator[tuple[list[str], str]]:
    """Teach each shape of `clip` alone, then all together, to `poses_path`; yield the names and the grouping.

    A shape that `teach` refuses is printed, and has no trials. `data_directory` holds the clip.
    """
    taught_names = []
    for name in clip.holds_s:
        try:
            teach_clip(clip, [name], data_directory, poses_path)
        except StagefxError as error:
            print(f"refused: {error}", flush=True)
        else:
            taught_names.append(name)
            yield [name], "alone"
    if taught_names:
        teach_clip(clip, taught_names, data_directory, poses_path)
        yield taught_names, "together"


def write_mirrored_copy(video_path: Path, copy_path: Path) -> None:
    """Encode `video_path` again as `copy_path`, mirrored and at `COPY_TEMPO`, unless that file exists."""
    if not copy_path.exists():
        images = (image for _, image in read_video_frames(video_path, mirrored=True))
        write_video(
            copy_path, images, Fraction(VideoReader(video_path).fps * COPY_TEMPO).limit_denominator(100)
        )


def iterate_outcomes(
    clip: LabeledClip, names: Sequence[str], poses_path: Path, video_path: Path, tempo: float
) -> Iterator[tuple[str, bool, str]]:
    """Yield the outcome of each hold of `names` in `clip`, whether it is a later hold, and a description.

    `video_path` is the clip at `tempo`, and `poses_path` has the taught shapes.
    """
    settings = VisionSettings(performers=clip.performer_count)
    frames = FrameLoop([poses_path], settings, VisionRequirements()).process_video(
        VideoTracker(VideoReader(video_path), settings), ignore_progress, ""
    )
    fires = find_trigger_fires(names, "body", (observation for _, observation in frames))
    for name in names:
        times_s = [fire.at_s * tempo for fire in fires if fire.name == name]
        for index, (start_s, end_s) in enumerate(clip.holds_s[name]):
            delays_s = [
                (at_s - start_s) / tempo for at_s in times_s if start_s - MAX_EARLINESS_S <= at_s <= end_s
            ]
            times_s = [at_s for at_s in times_s if not start_s - MAX_EARLINESS_S <= at_s <= end_s]
            outcome = "repeated" if delays_s[1:] else "missed"
            if len(delays_s) == 1:
                outcome = "on time" if delays_s[0] <= MAX_LATENESS_S else "late"
            yield outcome, index > 0, f"{name} at {start_s} s {[round(delay_s, 2) for delay_s in delays_s]}"
        yield from (("unlabelled", False, f"{name} at {at_s:.1f} s") for at_s in times_s)


def main(data_directory: Path, output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for clip in LABELED_CLIPS:
        video_path = data_directory / clip.path
        write_mirrored_copy(video_path, copy_path := output_directory / f"{video_path.stem}_mirrored.mp4")
        poses_path = output_directory / f"{video_path.stem}.poses"
        for names, grouping in iterate_enrollments(clip, data_directory, poses_path):
            for path, tempo, version in ((video_path, 1.0, "original"), (copy_path, COPY_TEMPO, "mirrored")):
                for outcome, is_later, description in iterate_outcomes(clip, names, poses_path, path, tempo):
                    trial = f"{grouping}, {version}, {'later' if is_later else 'taught'} hold"
                    counts[trial][outcome] += 1
                    if outcome != "on time":
                        print(f"{video_path.stem}, {trial}: {outcome}: {description}", flush=True)
    print_table(
        ("", *OUTCOMES), [(trial, *(counts[trial][key] for key in OUTCOMES)) for trial in sorted(counts)]
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
