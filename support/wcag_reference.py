"""A reference checker for WCAG 2.3.1 that tests every pixel and shares no code with the limiter."""

import numpy as np

FPS = 60
VIEWING_DISTANCE = 2
"""The viewing distance in screen widths, as the manual states."""
RGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def find_transitions(frame_count, series_count, get_directions):
    """Return a (`frame_count`, `series_count`) mask of alternating transitions.

    `get_directions(index)` gives +1, -1 or 0 for the change from each earlier frame to frame `index`.
    """
    transitions = np.zeros((frame_count, series_count), bool)
    last_index, last_direction = np.zeros((2, series_count), int)
    for index in range(1, frame_count):
        directions = get_directions(index) * (np.arange(index)[:, None] >= last_index)
        rises = (directions > 0).any(axis=0) & (last_direction <= 0)
        falls = (directions < 0).any(axis=0) & (last_direction >= 0)
        transitions[index] = rises | falls
        last_index[transitions[index]] = index
        last_direction[falls], last_direction[rises] = -1, 1
    return transitions


def count_transitions_per_second(series):
    """Return the maximum transition count of any kind per one-second window and per 0xRRGGBB `series`."""
    encoded = np.stack([series >> shift & 255 for shift in (16, 8, 0)], axis=-1) / 255
    linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    luminance, red_level = linear @ RGB_TO_XYZ[1], 320 * (linear @ (1, -1, -1)).clip(0)
    is_red = (linear[..., 0] >= 0.8 * linear.sum(axis=-1)) & (series >> 16 >= 10)
    xyz = np.where(series[..., None] == 0, 1, linear) @ RGB_TO_XYZ.T
    chromaticity = (4 * xyz[..., 0] + 9j * xyz[..., 1]) / (xyz @ (1, 15, 3))

    def get_general_directions(index):
        change, darker = luminance[index] - luminance[:index], np.minimum(luminance[index], luminance[:index])
        return np.sign(change) * ((abs(change) >= 0.1) & (darker < 0.8))

    def get_red_level_directions(index):
        change = red_level[index] - red_level[:index]
        return np.sign(change) * ((abs(change) > 20) & (is_red[index] | is_red[:index]))

    def get_red_chromaticity_directions(index):
        is_distant = abs(chromaticity[index] - chromaticity[:index]) > 0.2
        return (is_red[index].astype(int) - is_red[:index]) * is_distant

    counts = []
    for get_directions in (get_general_directions, get_red_level_directions, get_red_chromaticity_directions):
        totals = find_transitions(*series.shape, get_directions).cumsum(axis=0)
        counts.append(totals[FPS:] - totals[:-FPS])
    return np.max(counts, axis=0)


def measure_flashing_area(frames):
    """Return the largest area with over three flashes in a second, as a multiple of WCAG's limit.

    `frames` is a list of over `FPS` arrays of 0xRRGGBB pixels. A result above 1 is a violation.
    """
    height, width = frames[0].shape
    # Pixels with identical time series are analysed once.
    hashes = np.zeros(height * width, np.uint64)
    for frame in frames:
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes += frame.ravel()
    _, representatives, series_indices = np.unique(hashes, return_index=True, return_inverse=True)
    counts = count_transitions_per_second(np.array([frame.ravel()[representatives] for frame in frames]))

    distance_px = VIEWING_DISTANCE * width
    field_px = round(2 * distance_px * np.tan(np.radians(5)))
    limits = [
        (min(field_px, height), field_px, 0.006 * distance_px**2),
        (height // 3, width // 3, 0.25 * (height // 3) * (width // 3)),
    ]
    max_ratio = 0
    for is_flashing in np.unique(counts > 6, axis=0):
        sums = np.pad(is_flashing[series_indices].reshape(height, width), (1, 0)).cumsum(0).cumsum(1)
        for rows, columns, max_area in limits:
            bands = sums[rows:] - sums[:-rows]
            max_ratio = max(max_ratio, (bands[:, columns:] - bands[:, :-columns]).max() / max_area)
    return max_ratio
