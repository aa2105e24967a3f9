"""Parsing of a TFLite file into operators and dense constants."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tflite
from numpy.typing import NDArray

_DTYPES = {
    tflite.TensorType.FLOAT32: np.float32,
    tflite.TensorType.FLOAT16: np.float16,
    tflite.TensorType.INT32: np.int32,
}
_OPTIONS_CLASS_NAMES = {
    code: name for name, code in vars(tflite.BuiltinOptions).items() if isinstance(code, int)
}
_INDEX_VECTOR_CLASSES = {
    tflite.SparseIndexVector.Int32Vector: tflite.Int32Vector,
    tflite.SparseIndexVector.Uint16Vector: tflite.Uint16Vector,
    tflite.SparseIndexVector.Uint8Vector: tflite.Uint8Vector,
}


@dataclass(frozen=True)
class TfliteOperator:
    """One node of a TFLite graph. `inputs` and `output` are tensor indexes."""

    opcode: str
    inputs: list[int]
    output: int
    options: Any


class TfliteGraph:
    """The first subgraph of the TFLite file `content`. Tensors are identified by their index in it."""

    def __init__(self, content: bytes) -> None:
        self._model = tflite.Model.GetRootAs(content)
        self._graph = self._model.Subgraphs(0)
        self.input_index: int = self._graph.Inputs(0)
        self._producers = {operator.output: operator for operator in self._read_operators()}

    def get_shape(self, tensor_index: int) -> list[int]:
        """Return the shape of the tensor at `tensor_index`."""
        tensor = self._graph.Tensors(tensor_index)
        return [tensor.Shape(axis) for axis in range(tensor.ShapeLength())]

    def get_producer(self, tensor_index: int) -> TfliteOperator | None:
        """Return the operator that outputs `tensor_index`, or None for a constant or the graph's input."""
        return self._producers.get(tensor_index)

    def read_constant(self, tensor_index: int) -> NDArray[Any]:
        """Return the constant at `tensor_index` as a dense float32 or int64 array."""
        while operator := self.get_producer(tensor_index):  # DEQUANTIZE and DENSIFY only unpack their input.
            tensor_index = operator.inputs[0]
        tensor, shape = self._graph.Tensors(tensor_index), self.get_shape(tensor_index)
        values = self._model.Buffers(tensor.Buffer()).DataAsNumpy().view(_DTYPES[tensor.Type()])
        if sparsity := tensor.Sparsity():
            values = _densify_values(values, sparsity, shape)
        return values.reshape(shape).astype(np.float32 if values.dtype.kind == "f" else np.int64)

    def _read_operators(self) -> Iterator[TfliteOperator]:
        for index in range(self._graph.OperatorsLength()):
            operator = self._graph.Operators(index)
            opcode = tflite.opcode2name(self._model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
            options = None
            if table := operator.BuiltinOptions():
                options = getattr(tflite, _OPTIONS_CLASS_NAMES[operator.BuiltinOptionsType()])()
                options.Init(table.Bytes, table.Pos)
            yield TfliteOperator(opcode, operator.InputsAsNumpy().tolist(), operator.Outputs(0), options)


def _densify_values(values: NDArray[Any], sparsity: Any, shape: list[int]) -> NDArray[Any]:
    """Return the dense form of `values`, whose last axis `sparsity` describes as compressed sparse rows."""
    last_axis = sparsity.DimMetadata(len(shape) - 1)
    row_starts = _read_indexes(last_axis.ArraySegments(), last_axis.ArraySegmentsType())
    rows = np.repeat(np.arange(len(row_starts) - 1), np.diff(row_starts))
    dense = np.zeros((len(row_starts) - 1, shape[-1]), values.dtype)
    dense[rows, _read_indexes(last_axis.ArrayIndices(), last_axis.ArrayIndicesType())] = values
    return dense


def _read_indexes(table: Any, vector_type: int) -> NDArray[np.int64]:
    vector = _INDEX_VECTOR_CLASSES[vector_type]()
    vector.Init(table.Bytes, table.Pos)
    return vector.ValuesAsNumpy().astype(np.int64)
