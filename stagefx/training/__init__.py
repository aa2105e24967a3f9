"""Training the recognizers: enrollment of poses from examples, and the image CNN."""
