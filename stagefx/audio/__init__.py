"""Music decoding and playback."""
