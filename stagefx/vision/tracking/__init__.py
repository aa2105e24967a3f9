"""Tracking performers from frame to frame."""
