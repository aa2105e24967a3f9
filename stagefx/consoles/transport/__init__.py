"""Sockets, connections, stream framing and the OSC codec."""
