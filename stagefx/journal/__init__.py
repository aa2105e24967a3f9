"""The journal of a run: its format, writer, reader and replay."""
