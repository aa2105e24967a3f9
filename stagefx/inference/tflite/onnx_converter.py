"""Conversion of a TFLite model to an ONNX model that takes a batch of NCHW images."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import tflite
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from stagefx.inference.tflite.reader import TfliteGraph, TfliteOperator

_TO_NCHW = [0, 3, 1, 2]
_TO_NHWC = [0, 2, 3, 1]
_INPUT_NAME = "image"
_OPSET_VERSION, _IR_VERSION = 17, 8


def convert_to_onnx(content: bytes, outputs: Mapping[str, int]) -> bytes:
    """Return the TFLite file `content` as an ONNX file.

    `outputs` maps each output's name to its TFLite tensor index. Operators that feed none of them are pruned.
    """
    graph = TfliteGraph(content)
    builder = _OnnxGraphBuilder(graph)
    for name, tensor_index in outputs.items():
        builder.nodes.append(helper.make_node("Identity", [builder.convert_tensor(tensor_index)], [name]))
    input_infos = [_create_value_info(_INPUT_NAME, graph.get_shape(graph.input_index))]
    output_infos = [_create_value_info(name, graph.get_shape(index)) for name, index in outputs.items()]
    onnx_graph = helper.make_graph(builder.nodes, "net", input_infos, output_infos, builder.initializers)
    opsets = [helper.make_opsetid("", _OPSET_VERSION)]
    return helper.make_model(onnx_graph, opset_imports=opsets, ir_version=_IR_VERSION).SerializeToString()


def add_outputs(content: bytes, value_names: Mapping[str, str]) -> bytes:
    """Return the ONNX file `content` with more outputs. `value_names` maps each to a value of its graph."""
    model = onnx.load_from_string(content)
    for name, value_name in value_names.items():
        model.graph.node.append(helper.make_node("Identity", [value_name], [name]))
        model.graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
    return model.SerializeToString()


def _create_value_info(name: str, tflite_shape: list[int]) -> onnx.ValueInfoProto:
    shape = [tflite_shape[axis] for axis in _TO_NCHW] if len(tflite_shape) == 4 else tflite_shape
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape[1:]])


class _OnnxGraphBuilder:
    """Each `_convert_<opcode>` method adds the nodes of one TFLite operator and returns its output's name."""

    def __init__(self, graph: TfliteGraph) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self._graph = graph
        self._value_names = {graph.input_index: _INPUT_NAME}

    def convert_tensor(self, tensor_index: int) -> str:
        """Convert every operator that `tensor_index` depends on, and return the name of its ONNX value."""
        # An explicit stack replaces recursion, since the models are hundreds of operators deep.
        stack = [tensor_index]
        while stack:
            operator = self._graph.get_producer(stack[-1])
            if operator is None or stack[-1] in self._value_names:
                stack.pop()
            elif missing := [i for i in self._list_data_inputs(operator) if i not in self._value_names]:
                stack += missing
            else:
                output_name = getattr(self, f"_convert_{operator.opcode.lower()}")(operator)
                self._value_names[stack.pop()] = self._add_fused_activation(output_name, operator.options)
        return self._value_names[tensor_index]

    def _list_data_inputs(self, operator: TfliteOperator) -> list[int]:
        """Return the inputs of `operator` that are not constants, bypassing a fused PAD."""
        if operator.opcode in ("ADD", "CONCATENATION"):
            return operator.inputs
        return (self._find_fusable_pad(operator) or operator).inputs[:1]

    def _find_fusable_pad(self, operator: TfliteOperator) -> TfliteOperator | None:
        """Return the spatial PAD before the convolution `operator`. Fusing it saves a copy of the tensor."""
        producer = self._graph.get_producer(operator.inputs[0])
        if "CONV" in operator.opcode and producer and producer.opcode == "PAD":
            has_channel_padding = self._graph.read_constant(producer.inputs[1])[3].any()
            return None if has_channel_padding else producer
        return None

    def _get_input_name(self, operator: TfliteOperator) -> str:
        return self._value_names[self._list_data_inputs(operator)[0]]

    def _add_node(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op_type}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [name], name, **attributes))
        return name

    def _add_initializer(self, values: ArrayLike) -> str:
        self.initializers.append(
            numpy_helper.from_array(np.asarray(values), f"weight{len(self.initializers)}")
        )
        return self.initializers[-1].name

    def _add_fused_activation(self, input_name: str, options: Any) -> str:
        match options.FusedActivationFunction() if hasattr(options, "FusedActivationFunction") else None:
            case tflite.ActivationFunctionType.RELU:
                return self._add_node("Relu", input_name)
            case tflite.ActivationFunctionType.RELU6:
                bounds = [self._add_initializer(np.float32(bound)) for bound in (0, 6)]
                return self._add_node("Clip", input_name, *bounds)
        return input_name

    def _compute_window_attributes(
        self, operator: TfliteOperator, kernel_shape: tuple[int, ...]
    ) -> dict[str, Any]:
        strides = [operator.options.StrideH(), operator.options.StrideW()]
        pads = np.zeros((2, 2), np.int64)
        if operator.options.Padding() == tflite.Padding.SAME:
            input_size = self._graph.get_shape(operator.inputs[0])[1:3]
            output_size = self._graph.get_shape(operator.output)[1:3]
            total_padding = np.maximum((np.array(output_size) - 1) * strides + kernel_shape - input_size, 0)
            pads += [total_padding // 2, total_padding - total_padding // 2]
        if pad := self._find_fusable_pad(operator):
            pads += self._graph.read_constant(pad.inputs[1])[1:3].T
        return {"kernel_shape": kernel_shape, "strides": strides, "pads": pads.ravel().tolist()}

    def _convert_conv_2d(self, operator: TfliteOperator) -> str:
        kernel, bias = map(self._graph.read_constant, operator.inputs[1:])
        is_depthwise = operator.opcode == "DEPTHWISE_CONV_2D"
        kernel = kernel.transpose([3, 0, 1, 2] if is_depthwise else _TO_NCHW)
        inputs = self._get_input_name(operator), self._add_initializer(kernel), self._add_initializer(bias)
        attributes = self._compute_window_attributes(operator, kernel.shape[2:])
        return self._add_node("Conv", *inputs, group=len(kernel) if is_depthwise else 1, **attributes)

    _convert_depthwise_conv_2d = _convert_conv_2d

    def _convert_max_pool_2d(self, operator: TfliteOperator) -> str:
        kernel_shape = operator.options.FilterHeight(), operator.options.FilterWidth()
        attributes = self._compute_window_attributes(operator, kernel_shape)
        return self._add_node("MaxPool", self._get_input_name(operator), **attributes)

    def _convert_pad(self, operator: TfliteOperator) -> str:
        pads = self._graph.read_constant(operator.inputs[1])[_TO_NCHW].T.ravel()
        return self._add_node("Pad", self._get_input_name(operator), self._add_initializer(pads))

    def _convert_add(self, operator: TfliteOperator) -> str:
        return self._add_node("Add", *(self._value_names[index] for index in operator.inputs))

    def _convert_concatenation(self, operator: TfliteOperator) -> str:
        input_names = [self._value_names[index] for index in operator.inputs]
        return self._add_node("Concat", *input_names, axis=operator.options.Axis())

    def _convert_resize_bilinear(self, operator: TfliteOperator) -> str:
        scale = self._graph.get_shape(operator.output)[1] / self._graph.get_shape(operator.inputs[0])[1]
        scales_name = self._add_initializer(np.array([1, 1, scale, scale], np.float32))
        inputs = self._get_input_name(operator), "", scales_name
        transformation = "half_pixel" if operator.options.HalfPixelCenters() else "asymmetric"
        return self._add_node("Resize", *inputs, mode="linear", coordinate_transformation_mode=transformation)

    def _convert_reshape(self, operator: TfliteOperator) -> str:
        nhwc_name = self._add_node("Transpose", self._get_input_name(operator), perm=_TO_NHWC)
        shape_name = self._add_initializer([-1, *self._graph.get_shape(operator.output)[1:]])
        return self._add_node("Reshape", nhwc_name, shape_name)

    def _convert_logistic(self, operator: TfliteOperator) -> str:
        return self._add_node("Sigmoid", self._get_input_name(operator))

    def _convert_depth_to_space(self, operator: TfliteOperator) -> str:
        return self._add_node(
            "DepthToSpace", self._get_input_name(operator), blocksize=operator.options.BlockSize()
        )

    def _convert_mean(self, operator: TfliteOperator) -> str:
        return self._add_node("Flatten", self._add_node("GlobalAveragePool", self._get_input_name(operator)))

    def _convert_fully_connected(self, operator: TfliteOperator) -> str:
        weight_names = [
            self._add_initializer(self._graph.read_constant(index)) for index in operator.inputs[1:]
        ]
        return self._add_node("Gemm", self._get_input_name(operator), *weight_names, transB=1)

    def _convert_prelu(self, operator: TfliteOperator) -> str:
        slopes = self._graph.read_constant(operator.inputs[1]).reshape(-1, 1, 1)
        return self._add_node("PRelu", self._get_input_name(operator), self._add_initializer(slopes))
