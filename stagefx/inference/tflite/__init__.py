"""Converting TFLite models to ONNX."""
