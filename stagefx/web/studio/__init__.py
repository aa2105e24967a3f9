"""The studio: a web application that edits, rehearses and runs one show."""
