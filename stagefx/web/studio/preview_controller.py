"""Starts, reconfigures and stops the studio's camera preview."""

import asyncio

from stagefx.core.observations import VisionRequirements
from stagefx.project.taught_names import read_taught_names
from stagefx.show.camera_source import resolve_camera_source
from stagefx.web.studio.camera_preview import CameraPreview, PreviewConfig
from stagefx.web.studio.workspace import ShowWorkspace


class PreviewController:
    """Owns at most one `CameraPreview`, configured from the show in a workspace."""

    def __init__(self, workspace: ShowWorkspace, source_override: str | None) -> None:
        self.preview: CameraPreview | None = None
        self._workspace = workspace
        self._source_override = source_override

    async def start_preview(self) -> None:
        """Open the camera, unless it is open already."""
        if not self.preview:
            self.preview = CameraPreview(await asyncio.to_thread(self._build_config))

    async def stop_preview(self) -> None:
        """Release the camera, if it is open."""
        if preview := self.preview:
            self.preview = None
            await preview.close()

    async def reload_config(self) -> None:
        """Apply the show's current camera, poses and vision settings to the preview, if there is one."""
        if preview := self.preview:
            preview.config = await asyncio.to_thread(self._build_config)

    def _build_config(self) -> PreviewConfig:
        show = self._workspace.read_show()
        return PreviewConfig(
            source=self._source_override or resolve_camera_source(show.camera, self._workspace.directory),
            mtimes_by_pose_file={path: path.stat().st_mtime_ns for path in show.poses if path.is_file()},
            settings=show.vision,
            requirements=VisionRequirements(
                hands="hand" in read_taught_names(show.poses).parts_by_name.values()
            ),
        )
