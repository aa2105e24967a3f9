"""Decides whether a body in a camera frame is a person in a projected background."""

import logging
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stagefx.core.arrays import ImageArray
from stagefx.core.errors import StagefxError
from stagefx.core.joints import JOINT_INDEX
from stagefx.core.normalized_rect import FULL_FRAME, NormalizedRect
from stagefx.storage.media.file_types import is_moving_background
from stagefx.vision.estimators.pose import PoseEstimate
from stagefx.vision.projected_people.content import NO_PROJECTED_CONTENT, ProjectedContent
from stagefx.vision.projected_people.figure_filter import ProjectedFigureFilter
from stagefx.vision.projected_people.rejection_history import RejectionHistory
from stagefx.vision.projected_people.scanner import BackgroundScanner
from stagefx.vision.projected_people.screen_geometry import ScreenPolygon
from stagefx.vision.projected_people.templates import TemplateMatcher, Templates

_ANKLES = [JOINT_INDEX["left_ankle"], JOINT_INDEX["right_ankle"]]

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ProjectedPersonConfig:
    """Tuning values for telling projected people from performers."""

    startup_timeout_s: float = 3.0
    """The timeout for the first scan of a live show's backgrounds. Later starts read the cache."""
    min_ankle_score: float = 0.4
    """Confidence times heatmap score. The legs of a cropped portrait are extrapolated, and score less."""
    foot_margin_ratio: float = 0.03
    """How far above the screen's bottom edge a performer's lowest joint may be, in crop sides."""
    max_taper_ratio: float = 1.12
    min_height_ratio: float = 0.3
    """With `max_taper_ratio`, distinguishes a wall from a floor; see `ScreenPolygon.is_upright`."""


class ProjectedPersonFilter:
    """Rejects the people in the backgrounds `content`, which it scans on a thread of its own.

    `figure_filter` first rejects the projector's copies of the performers. Beyond that, if no background
    contains a person, nobody is rejected. Otherwise the first rule that applies decides:

    1. A body with a clearly visible ankle outside the calibrated screen is a performer.
    2. A body whose feet are on an upright calibrated screen is projected. This also holds during the scan.
       A `stage` with a top edge disables this rule, since it states where performers' feet can be.
    3. A body whose pixels match a person in a background is projected. This needs no calibration, and
       covers floor projection.
    4. A body that coincides with one that rule 2 or 3 rejected in the last few frames is projected.
    """

    def __init__(
        self,
        content: ProjectedContent,
        stage: NormalizedRect = FULL_FRAME,
        config: ProjectedPersonConfig | None = None,
    ) -> None:
        self._config = config or ProjectedPersonConfig()
        self._has_floor_area = stage.top > 0
        self._content = NO_PROJECTED_CONTENT
        self._matcher: TemplateMatcher | None = None
        self._templates_by_file: dict[Path, Templates] = {}
        self._history = RejectionHistory()
        self.figure_filter = ProjectedFigureFilter()
        """The frame loop must report each frame's time and performers to this."""
        self._scanner = BackgroundScanner()
        self._scan_lock = threading.Lock()
        self._scan_finished = threading.Event()
        self.set_content(content)

    @property
    def has_people(self) -> bool:
        """Whether a background that has been scanned contains a person."""
        return self._matcher is not None

    def set_content(self, content: ProjectedContent) -> None:
        """Replace the backgrounds and calibration with `content`, and start scanning. Does not block."""
        self._content = content
        self._scan_finished = scan_finished = threading.Event()
        if not content.files:
            self._matcher = None
            scan_finished.set()
            return
        threading.Thread(
            target=self._scan_content, args=(content, scan_finished), name="background-scan", daemon=True
        ).start()

    def wait_for_scan(self, timeout_s: float | None = None) -> bool:
        """Block until every background is scanned, and return False if `timeout_s` passes first."""
        return self._scan_finished.wait(timeout_s)

    def wait_for_startup_scan(self) -> None:
        """Block until the scan ends or `startup_timeout_s` passes, unless the screen is calibrated.

        With calibration, projected people are rejected by position during the scan.
        """
        if self._content.screen_corners is None:
            self.wait_for_scan(self._config.startup_timeout_s)

    def is_projected(self, image: ImageArray, body: PoseEstimate, jump_height_px: float = 0.0) -> bool:
        """Return whether `body` in `image` is projected. Its feet may be `jump_height_px` above the floor."""
        if self.figure_filter.is_active and self.figure_filter.is_copy(image, body, self._get_screen(image)):
            return True
        # Read in this order, because the scan thread publishes the matcher before it sets the event.
        is_scanned, matcher = self._scan_finished.is_set(), self._matcher
        if is_scanned and matcher is None:
            return False
        is_on_wall = False
        if screen := self._get_screen(image):
            if self._has_ankle_outside(screen, body):
                return False
            is_on_wall = self._has_feet_on_wall(screen, body, jump_height_px)
        was_rejected = self._history.contains_crop(image, body.next_crop)
        if is_on_wall or (matcher is not None and matcher.matches_body(image, body.keypoints)):
            self._history.record_rejection(image, body.next_crop)
            return True
        return was_rejected

    def _get_screen(self, image: ImageArray) -> ScreenPolygon | None:
        corners = self._content.screen_corners
        return ScreenPolygon(corners, (image.shape[1], image.shape[0])) if corners else None

    def _has_ankle_outside(self, screen: ScreenPolygon, body: PoseEstimate) -> bool:
        return any(
            confidence * body.heatmap_scores[joint] >= self._config.min_ankle_score
            and not screen.contains_point((x, y))
            for joint, (x, y, confidence) in zip(_ANKLES, body.keypoints[_ANKLES].tolist(), strict=True)
        )

    def _has_feet_on_wall(self, screen: ScreenPolygon, body: PoseEstimate, jump_height_px: float) -> bool:
        config = self._config
        if self._has_floor_area or not screen.is_upright(config.max_taper_ratio, config.min_height_ratio):
            return False
        x, y, _ = body.keypoints[body.keypoints[:, 1].argmax()].tolist()
        floor_y = y + jump_height_px + config.foot_margin_ratio * body.next_crop.side_px
        return screen.contains_point((x, y)) and screen.contains_point((x, floor_y))

    def _scan_content(self, content: ProjectedContent, scan_finished: threading.Event) -> None:
        """Scan the files of `content`, publish the matcher as templates are found, and set `scan_finished`.

        Images are scanned before videos, since they are faster.
        """
        with self._scan_lock:
            try:
                for path in sorted(content.files, key=is_moving_background):
                    if self._content is not content:
                        return
                    previous = self._templates_by_file.get(path, ())
                    self._scan_file(path)
                    if len(previous) or len(self._templates_by_file.get(path, ())):
                        self._publish_matcher(content)
                self._publish_matcher(content)
            except Exception:
                logger.exception("The scan for people in backgrounds failed")
            finally:
                scan_finished.set()

    def _scan_file(self, path: Path) -> None:
        try:
            self._templates_by_file[path] = self._scanner.scan_file(path)
        except (StagefxError, OSError) as error:
            # The projector cannot show the file either, and reports that to the operator.
            logger.warning("Cannot scan %s for people: %s", path, error)

    def _publish_matcher(self, content: ProjectedContent) -> None:
        parts = [self._templates_by_file.get(path, ()) for path in content.files]
        non_empty = [part for part in parts if len(part)]
        self._matcher = TemplateMatcher(np.concatenate(non_empty)) if non_empty else None
