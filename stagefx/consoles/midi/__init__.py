"""MIDI ports and MIDI output."""
