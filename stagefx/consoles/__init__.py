"""Outputs to desks, DMX fixtures and MIDI devices, and remote control inputs."""
