"""Wrappers of the detection, pose, hand and classification models."""
