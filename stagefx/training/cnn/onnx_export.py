"""Exporting a trained CNN to ONNX with its metadata, after checking ONNX Runtime's output against torch."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import override

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from stagefx.core.arrays import FloatArray
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.inference.sessions import ModelSession
from stagefx.storage.formats.model_metadata import (
    CNN_FILE_TYPE,
    METADATA_KEY,
    ModelMetadata,
    encode_model_metadata,
)
from stagefx.storage.output_files import write_output
from stagefx.training.cnn.backbone import FrozenBackbone
from stagefx.training.cnn.model import CropNetwork, merge_mirrored_logits

_MAX_CONFIDENCE_DIFFERENCE = 1e-3
_OPSET_VERSION = 18
_BOX_SHARPNESS = 4
"""The factor on the cells' logits. It keeps a second candidate from shifting the box."""


class ExportWrapper(nn.Module):
    """Wraps `model` to output each pose's confidence from 0 to 1, the subject's box and the feature maps."""

    def __init__(self, model: CropNetwork) -> None:
        super().__init__()
        self.model = model

    @override
    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        logits, cell_logits, cell_boxes, feature_maps = self.model(*inputs)
        box = (cell_boxes * (_BOX_SHARPNESS * cell_logits).softmax(1)[:, None]).sum(2)
        return merge_mirrored_logits(logits).softmax(1)[:, :-1], box, *feature_maps


def export_onnx(
    model: CropNetwork,
    backbone: FrozenBackbone | None,
    metadata: ModelMetadata,
    test_planes: Sequence[FloatArray],
    path: Path,
) -> float:
    """Write `model`, after `backbone` if there is one, and `metadata` to `path`.

    Raise StagefxError unless torch and ONNX Runtime agree on `test_planes`. Return the largest difference
    between their confidences.
    """
    wrapper = ExportWrapper(model).eval()
    inputs_by_image = [backbone.run_model(planes) if backbone else [planes[None]] for planes in test_planes]
    graph = _convert_to_onnx(wrapper, inputs_by_image[0])
    if backbone:
        graph = _prepend_backbone(backbone.model, graph)
    onnx.helper.set_model_props(graph, {METADATA_KEY: encode_model_metadata(metadata)})
    content = graph.SerializeToString()
    session = ModelSession(onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"]))
    with torch.no_grad():
        expected = [wrapper(*map(torch.from_numpy, inputs))[0].numpy() for inputs in inputs_by_image]
    actual = [session(planes[None])[0] for planes in test_planes]
    difference = float(np.abs(np.subtract(actual, expected)).max())
    if not difference <= _MAX_CONFIDENCE_DIFFERENCE:  # NaN must fail too.
        raise StagefxError(
            f"the exported model differs from the trained one by {difference:.2g}, so {path} was not written",
            code=ErrorCode.INTERNAL,
            remedy="train again with another --seed",
        )
    write_output(path, CNN_FILE_TYPE, content)
    return difference


def _convert_to_onnx(wrapper: ExportWrapper, example_inputs: Sequence[FloatArray]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            wrapper,
            tuple(map(torch.from_numpy, example_inputs)),
            opset_version=_OPSET_VERSION,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # It holds stack traces, which reveal the user's directories.
    return model


def _prepend_backbone(backbone: onnx.ModelProto, head: onnx.ModelProto) -> onnx.ModelProto:
    """Return the model in which the outputs of `backbone` feed the inputs of `head`."""
    backbone = onnx.version_converter.convert_version(backbone, _OPSET_VERSION)
    backbone.ir_version = head.ir_version
    connections = [
        (source.name, target.name)
        for source, target in zip(backbone.graph.output, head.graph.input, strict=True)
    ]
    return onnx.compose.merge_models(backbone, head, connections)
