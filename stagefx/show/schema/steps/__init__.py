"""The models of a cue's steps."""
