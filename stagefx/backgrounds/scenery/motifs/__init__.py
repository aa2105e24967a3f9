"""Subjects that several scenery families share, such as the sky, water and plants."""
