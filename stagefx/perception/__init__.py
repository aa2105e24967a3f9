"""The path from a camera frame to a frame observation."""
