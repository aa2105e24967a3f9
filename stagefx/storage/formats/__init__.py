"""The versioned formats of poses, trained CNNs and background sets."""
