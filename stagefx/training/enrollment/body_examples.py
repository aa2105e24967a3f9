"""Collecting the examples of held poses from images and from tracked videos."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from stagefx.core.arrays import FloatArray
from stagefx.core.errors import Diagnostic, StagefxError
from stagefx.core.progress import ProgressCallback
from stagefx.show.schema.vision import VisionSettings
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseExample
from stagefx.storage.media.containers import MediaError
from stagefx.storage.media.file_types import is_video
from stagefx.training.diagnostics import create_exclusion_warning
from stagefx.training.enrollment.held_frames import select_negative_examples, select_pose_examples
from stagefx.training.example_clips import ExampleClip, ExampleClipSet
from stagefx.training.example_video import FilteredVideo, filter_example_video
from stagefx.training.examples import UNREADABLE_VIDEO_REASON, iterate_observations


def collect_body_examples(
    example_set: ExampleClipSet,
    settings: VisionSettings,
    dancer_index: int | None,
    progress: ProgressCallback,
    diagnostics: list[Diagnostic],
) -> tuple[list[PoseExample], list[FloatArray]]:
    """Return the examples in `example_set`, and the held shapes of each video that has marked times.

    Videos are tracked with `settings`, and `dancer_index` is as in `select_dancer`. Progress is reported to
    `progress`, and warnings are appended to `diagnostics`.
    """
    image_paths = [clip.path for clip in example_set.clips if not (clip.span or is_video(clip.path))]
    observations = iterate_observations(image_paths, "body", progress, dancer_index=dancer_index)
    observations_by_path = {observation.path: observation for observation in observations}
    examples, held_shapes = [], []
    for path, path_clips in groupby(example_set.clips, key=lambda clip: clip.path):
        clips = list(path_clips)
        label, source = clips[0].label, example_set.get_source(clips[0])
        if observation := observations_by_path.get(path):
            # Whoever is selected, no pose is shown by an image of `NO_POSE_LABEL`.
            if observation.values is None or (observation.rejection_reason and label != NO_POSE_LABEL):
                diagnostics.append(create_exclusion_warning(path, label, observation.rejection_reason))
            else:
                examples.append(PoseExample(label, source, observation.values))
            continue
        try:
            video = filter_example_video(path, settings, progress)
        except MediaError:
            diagnostics.append(create_exclusion_warning(path, label, UNREADABLE_VIDEO_REASON))
            continue
        diagnostics += video.diagnostics
        examples += _iterate_video_examples(video, clips, source, dancer_index, diagnostics)
        if clips[0].span:
            held_shapes.append(video.held_shapes)
    return examples, held_shapes


def _iterate_video_examples(
    video: FilteredVideo,
    clips: Sequence[ExampleClip],
    source: str,
    dancer_index: int | None,
    diagnostics: list[Diagnostic],
) -> Iterator[PoseExample]:
    for label, path, span in clips:
        try:
            if label == NO_POSE_LABEL:
                frames = select_negative_examples(video.samples, span)
            else:
                frames = select_pose_examples(video.samples, span, dancer_index)
        except StagefxError as error:
            diagnostics.append(create_exclusion_warning(path, label, error, span))
        else:
            yield from (PoseExample(label, source, keypoints) for keypoints in frames)
