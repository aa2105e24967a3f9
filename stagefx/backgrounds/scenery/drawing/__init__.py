"""The canvas, noise, shapes and light that all scenery families use."""
