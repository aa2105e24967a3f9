"""A minimal RTSP camera on loopback that supports one transport and sends MPEG-TS over RTP."""

import io
import itertools
import re
import socket
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress
from typing import override

import av
import numpy as np

from support.media_files import create_rgb_frame

_MPEG_TS_PAYLOAD_TYPE = 33
_PAYLOAD_BYTES = 7 * 188
_SDP = f"v=0\r\ns=camera\r\nc=IN IP4 127.0.0.1\r\nm=video 0 RTP/AVP {_MPEG_TS_PAYLOAD_TYPE}\r\n"


def _encode_transport_stream(rgb):
    content = io.BytesIO()
    with av.open(content, "w", "mpegts") as container:
        stream = container.add_stream("h264", 30, {"tune": "zerolatency", "g": "5"}, width=64, height=48)
        for _ in range(300):
            container.mux(stream.encode(create_rgb_frame(np.full((48, 64, 3), rgb))))
    return content.getvalue()


class _RtspRequestHandler(socketserver.StreamRequestHandler):
    @override
    def handle(self):
        with suppress(OSError):
            while request := b"".join(itertools.takewhile(bytes.strip, self.rfile)).decode():
                self._send_response(request)
                if request.startswith("PLAY"):
                    self._send_packets()

    def _send_response(self, request):
        status, body = "200 OK", _SDP if request.startswith("DESCRIBE") else ""
        headers = [re.search(r"CSeq: \d+", request)[0], "Session: 1", f"Content-Length: {len(body)}"]
        if request.startswith("SETUP"):
            self.port_match = re.search(r"client_port=(\d+)", request)
            if ("udp" if self.port_match else "tcp") == self.server.transport:
                headers.append(re.search(r"Transport: [^\r]+", request)[0])
            else:
                status = "461 Unsupported Transport"
        self.wfile.write("\r\n".join([f"RTSP/1.0 {status}", *headers, "", body]).encode())

    def _send_packets(self):
        with socket.socket(type=socket.SOCK_DGRAM) as udp_socket:
            for index, payload in enumerate(
                itertools.batched(self.server.content, _PAYLOAD_BYTES, strict=False)
            ):
                header = struct.pack("!BBHII", 0x80, _MPEG_TS_PAYLOAD_TYPE, index, 3000 * index, 1)
                packet = header + bytes(payload)
                if self.port_match:
                    udp_socket.sendto(packet, ("127.0.0.1", int(self.port_match[1])))
                else:
                    self.wfile.write(b"$\0" + struct.pack("!H", len(packet)) + packet)
                if self.server.stop_event.wait(0.005):
                    return


@contextmanager
def run_rtsp_camera(transport, rgb):
    """Yield the URL of a camera that accepts only `transport`, "udp" or "tcp", and shows the colour `rgb`."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _RtspRequestHandler) as server:
        server.daemon_threads, server.stop_event = True, threading.Event()
        server.transport, server.content = transport, _encode_transport_stream(rgb)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"rtsp://127.0.0.1:{server.server_address[1]}/camera"
        finally:
            server.stop_event.set()
            server.shutdown()
