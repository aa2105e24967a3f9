"""Remote control input over OSC and MIDI."""
