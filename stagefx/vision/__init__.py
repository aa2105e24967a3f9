"""Model inference on frames: detection, pose estimation and tracking."""
