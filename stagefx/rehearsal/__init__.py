"""Running a show against a recording, and scoring the result."""
