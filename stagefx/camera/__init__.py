"""Reading frames from cameras, streams and video files, and monitoring their health."""
