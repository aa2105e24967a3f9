"""The FFmpeg filters that convert HDR and wide-gamut video to the colours of an SDR display.

libswscale can do this too, but it takes seconds to build its 3D table, which would delay a cue.
"""

import av
from av.video.reformatter import ColorPrimaries, ColorTrc

FilterSpec = tuple[str, str]
"""A filter's name and its arguments."""

_UNSPECIFIED_MATRIX, _BT709_MATRIX = 2, 1
_MIN_HD_LONG_SIDE_PX, _MAX_SD_SHORT_SIDE_PX = 1280, 576
_SIGNAL = "(val/maxval)"
_PQ_POWER = f"pow({_SIGNAL},1/78.84375)"
# For each transfer function: the expression for linear light from 0 to 1, the light of reference white
# (ITU-R BT.2408), and the exponent that encodes it for a BT.1886 display. The constants are from BT.2100.
_HDR_TRANSFERS: dict[int, tuple[str, float, float]] = {
    ColorTrc.ARIB_STD_B67: (
        f"if(lte({_SIGNAL},0.5),pow({_SIGNAL},2)/3,(exp(({_SIGNAL}-0.55991073)/0.17883277)+0.28466892)/12)",
        0.265,
        1.2 / 2.4,
    ),
    # Scaled so that 1 is 1,000 cd/m², which leaves the shadows enough of the 16 bits.
    ColorTrc.SMPTE2084: (
        f"10*pow(max({_PQ_POWER}-0.8359375,0)/(18.8515625-18.6875*{_PQ_POWER}),1/0.1593017578)",
        0.203,
        1 / 2.4,
    ),
}
_HIGHLIGHT_KNEE = 0.9
"""HDR signal levels above this are compressed instead of clipped."""
_TO_BT709_PRIMARIES: dict[int, str] = {
    ColorPrimaries.BT2020: "1.6605:-0.5876:-0.0728:0:-0.1246:1.1329:-0.0083:0:-0.0182:-0.1006:1.1187",
    ColorPrimaries.SMPTE432: "1.2249:-0.2249:0:0:-0.0421:1.0421:0:0:-0.0196:-0.0786:1.0983",
}


def infer_color_matrix(frame: av.VideoFrame) -> int:
    """Return the YUV matrix of `frame`. Untagged HD video is BT.709; FFmpeg would assume BT.601."""
    short_side_px, long_side_px = sorted((frame.width, frame.height))
    is_hd = long_side_px >= _MIN_HD_LONG_SIDE_PX or short_side_px > _MAX_SD_SHORT_SIDE_PX
    is_untagged_yuv = frame.colorspace == _UNSPECIFIED_MATRIX and not frame.format.is_rgb
    return _BT709_MATRIX if is_hd and is_untagged_yuv else frame.colorspace


def build_color_filters(frame: av.VideoFrame) -> list[FilterSpec]:
    """Return the filters that convert `frame` to SDR with BT.709 primaries; none if it already is."""
    matrix = _TO_BT709_PRIMARIES.get(frame.color_primaries)
    if transfer := _HDR_TRANSFERS.get(frame.color_trc):
        to_linear, white, exponent = transfer
        level, knee = f"pow({_SIGNAL}/{white},{exponent})", _HIGHLIGHT_KNEE
        to_display = f"if(lte(st(0,{level}),{knee}),ld(0),{knee}+(1-{knee})*tanh((ld(0)-{knee})/(1-{knee})))"
    elif matrix:
        to_linear, to_display = f"pow({_SIGNAL},2.4)", f"pow({_SIGNAL},1/2.4)"
    else:
        return []
    has_alpha = any(component.is_alpha for component in frame.format.components)
    return [
        ("format", "gbrap16le" if has_alpha else "gbrp16le"),
        _build_lookup_filter(to_linear),
        *([("colorchannelmixer", matrix)] if matrix else []),
        _build_lookup_filter(to_display),
    ]


def _build_lookup_filter(expression: str) -> FilterSpec:
    return "lutrgb", ":".join(f"{channel}='maxval*({expression})'" for channel in "rgb")
