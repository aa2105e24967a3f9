"""The diagnostic log, redaction of secrets, and monitoring of background tasks."""
