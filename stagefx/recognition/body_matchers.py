"""Creating the matchers that read a tracked performer's body keypoints."""

from collections.abc import Sequence
from pathlib import Path

from stagefx.recognition.motion_gate import MotionGatedMatcher
from stagefx.recognition.movement_matcher import MovementMatcher
from stagefx.recognition.pose_matcher import PoseMatcher
from stagefx.storage.formats.pose_file import read_pose_files


def create_body_matchers(pose_files: Sequence[Path]) -> list[MotionGatedMatcher | MovementMatcher]:
    """Return one matcher for all held poses in `pose_files`, and one for each file of movements.

    The shapes that a taught choreography holds are negative examples of the held poses.
    """
    matchers: list[MotionGatedMatcher | MovementMatcher] = []
    if libraries := read_pose_files(pose_files, "body"):
        choreographies = read_pose_files(pose_files, "choreography")
        run_throughs = [shapes for library in choreographies for shapes in library.held_shapes]
        matchers.append(MotionGatedMatcher(PoseMatcher(*libraries, run_throughs=run_throughs)))
    return [*matchers, *map(MovementMatcher, read_pose_files(pose_files, "movement"))]
