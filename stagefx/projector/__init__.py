"""Rendering and displaying the projector's output."""
