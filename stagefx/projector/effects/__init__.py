"""Visual effects that follow the performers."""
