"""A rectangle within the camera's frame."""

from typing import NamedTuple


class NormalizedRect(NamedTuple):
    """A rectangle in fractions of the frame, from its top left."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    def contains_point(self, x: float, y: float) -> bool:
        """Return whether (`x`, `y`) is inside.

        A side on the frame's edge is unbounded, since a performer's feet may be out of frame.
        """
        return (
            (x >= self.left or self.left <= 0)
            and (x <= self.right or self.right >= 1)
            and (y >= self.top or self.top <= 0)
            and (y <= self.bottom or self.bottom >= 1)
        )


FULL_FRAME = NormalizedRect()
