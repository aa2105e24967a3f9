"""Decoding images, video and audio."""
