"""The frozen backbone of the pretrained architecture: the first layers of the pose or the hand model."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from onnx.utils import Extractor

from stagefx.core.arrays import FloatArray
from stagefx.core.cpu import count_usable_cores
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.inference.model_store import fetch_model
from stagefx.storage.formats.model_metadata import CnnPart


@dataclass(frozen=True)
class BackboneSpec:
    """The layers to take from a model that the show already uses."""

    model_name: str
    output_names: tuple[str, ...]
    """The ONNX values of feature maps, finest first. They precede the layers that discard all but joints."""
    default_size_px: int


_BODY_SPEC = BackboneSpec("pose", ("Add60", "Add83"), 192)
BACKBONE_SPECS: dict[CnnPart, BackboneSpec] = {
    "body": _BODY_SPEC,
    "hand": BackboneSpec("hand", ("Add62", "Add85", "GlobalAveragePool90"), 224),
    "stage": _BODY_SPEC,
}


class FrozenBackbone:
    """Computes the feature maps of inputs of `part` that are `size_px` wide, a multiple of 32."""

    def __init__(self, part: CnnPart, size_px: int) -> None:
        spec = BACKBONE_SPECS[part]
        model = onnx.load(fetch_model(spec.model_name))
        [model_input] = model.graph.input
        for dimension, length in zip(
            model_input.type.tensor_type.shape.dim, (1, 3, size_px, size_px), strict=True
        ):
            dimension.dim_value = length
        model.graph.ClearField("output")
        extractor = Extractor(onnx.shape_inference.infer_shapes(model))
        self.model = extractor.extract_model([model_input.name], list(spec.output_names))
        self._input_name = model_input.name
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # `compute_features` runs several inputs in parallel instead.
        self._session = onnxruntime.InferenceSession(
            self.model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        self.output_shapes = [tuple(output.shape[1:]) for output in self._session.get_outputs()]
        """The channel count, height and width of each feature map."""

    def run_model(self, planes: FloatArray) -> list[FloatArray]:
        """Return each feature map of `planes`, as a batch of one."""
        return self._session.run(None, {self._input_name: planes[None]})

    def compute_features(
        self,
        get_planes: Callable[[int], FloatArray],
        count: int,
        progress: ProgressCallback = ignore_progress,
    ) -> list[FloatArray]:
        """Return each feature map of the `count` inputs from `get_planes`, stacked, at half precision.

        `get_planes` takes an index, and is called from several threads. Progress is reported to `progress`.
        """
        features: list[FloatArray] = [np.empty((count, *shape), np.float16) for shape in self.output_shapes]

        def fill_row(index: int) -> None:
            for rows, output in zip(features, self.run_model(get_planes(index)), strict=True):
                rows[index] = output[0]

        worker_count = count_usable_cores()
        with ThreadPoolExecutor(worker_count) as executor:
            for index, _ in enumerate(executor.map(fill_row, range(count), buffersize=4 * worker_count)):
                progress("Computing features", index, count)
        return features
