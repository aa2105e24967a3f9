"""Naming the poses in image files, as `stagefx recognize` does."""

from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.evaluation.prediction import predict_poses


def predict_pose_names(poses_file, image_paths):
    """Return the name in `poses_file` that each of `image_paths` is accepted as, or None."""
    matches = [match for _, match, _ in predict_poses(poses_file, image_paths)]
    return [match.name if match and match.score >= ACCEPTANCE_THRESHOLD else None for match in matches]
