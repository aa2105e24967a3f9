"""Frame sources: attached cameras, network streams and video files."""
