"""The followers that one show needs, updated with the performers of each frame."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stagefx.choreography.follower import ChoreographyFollower
from stagefx.choreography.reference import ChoreographyReference, build_reference
from stagefx.choreography.sampling import stack_performers
from stagefx.core.choreography import FollowerKey, PositionEstimate, PositionHint
from stagefx.core.performer import Performer
from stagefx.storage.formats.model_metadata import is_cnn_path
from stagefx.storage.formats.pose_file import read_pose_file, read_pose_index


def load_references(pose_files: Sequence[Path], names: set[str]) -> dict[str, ChoreographyReference]:
    """Return the reference of each of the choreographies `names`, which are in `pose_files`."""
    references = {}
    for path in pose_files if names else ():
        if not is_cnn_path(path) and (matches := names & read_pose_index(path).durations_s.keys()):
            examples = read_pose_file(path).examples
            for name in matches:
                recordings = (example.values for example in examples if example.name == name)
                marked = [
                    np.where(recording.any(axis=(2, 3), keepdims=True), recording, np.nan)
                    for recording in recordings
                ]
                references[name] = build_reference(*marked)
    return references


class FollowerGroup:
    """A follower for each of a show's keys. Keys of one choreography share its reference."""

    def __init__(self, pose_files: Sequence[Path], keys: Sequence[FollowerKey], performer_count: int) -> None:
        self.references = load_references(pose_files, {key.choreography for key in keys})
        # A pose file that was just rewritten may lack a name; its cues then wait for GO.
        self._followers = [
            ChoreographyFollower(key, self.references[key.choreography])
            for key in keys
            if key.choreography in self.references
        ]
        self._performer_count = performer_count

    def process_frame(
        self,
        performers: Sequence[Performer],
        aspect_ratio: float,
        at_s: float,
        hint: PositionHint | None = None,
    ) -> tuple[PositionEstimate, ...]:
        """Return each follower's estimate for the `performers` at `at_s`, after applying `hint`.

        `aspect_ratio` is the frame's width divided by its height.
        """
        if not self._followers:
            return ()
        joints = stack_performers(performers, aspect_ratio, self._performer_count)
        for follower in self._followers:
            follower.apply_hint(hint)
        return tuple(follower.process_frame(joints, at_s) for follower in self._followers)
