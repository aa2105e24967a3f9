"""Training the image CNN."""
