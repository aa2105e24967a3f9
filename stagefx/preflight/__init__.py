"""Pre-show checks of the venue, and camera-to-screen calibration."""
