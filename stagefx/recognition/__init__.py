"""Matching of keypoints against taught poses, mudras and movements."""
