"""ONNX Runtime sessions, on CUDA if it passes a test inference and otherwise on the CPU."""

import contextlib
import ctypes
import io
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import onnxruntime

from stagefx.core.arrays import FloatArray
from stagefx.core.cpu import count_usable_cores
from stagefx.core.errors import ErrorCode, StagefxError

_CUDA_PROVIDER, _CPU_PROVIDER = "CUDAExecutionProvider", "CPUExecutionProvider"
_CUDA_OPTIONS = {
    "use_tf32": 0,  # TF32 would make keypoints differ from those that were taught on a CPU.
    "cudnn_conv_algo_search": "HEURISTIC",
}
_FATAL_LOG_SEVERITY = 4


@dataclass(frozen=True)
class SessionConfig:
    """The execution provider of a session, and its number of CPU threads if not the default."""

    provider: Literal["auto", "cpu", "cuda"] = "auto"
    thread_count: int | None = None


DEFAULT_SESSION_CONFIG = SessionConfig()


class ModelSession:
    """A loaded model with one input. Calling it with a batch returns its outputs in the file's order."""

    def __init__(self, session: onnxruntime.InferenceSession) -> None:
        self._session = session
        self._input = session.get_inputs()[0]
        self._output_names = [output.name for output in session.get_outputs()]
        self.provider = "CUDA" if _CUDA_PROVIDER in session.get_providers() else "CPU"

    def __call__(self, batch: FloatArray) -> list[FloatArray]:
        return self._session.run(self._output_names, {self._input.name: batch})

    def warm_up(self, max_batch_size: int = 1) -> None:
        """Run each batch size up to `max_batch_size` once.

        The first inference of a shape allocates memory and selects kernels, which would delay a live frame.
        """
        for batch_size in range(max_batch_size, 0, -1):
            self(np.zeros((batch_size, *self._input.shape[1:]), np.float32))


def open_session(path: Path, config: SessionConfig = DEFAULT_SESSION_CONFIG) -> ModelSession:
    """Load the ONNX model `path` with `config`. Only the provider "auto" falls back from CUDA to the CPU."""
    onnxruntime.set_default_logger_severity(_FATAL_LOG_SEVERITY)
    if config.provider != "cpu":
        try:
            return _open_cuda_session(path)
        except StagefxError:
            if config.provider == "cuda":
                raise
    options = _create_options(config.thread_count or count_usable_cores())
    try:
        return ModelSession(onnxruntime.InferenceSession(path, options, providers=[_CPU_PROVIDER]))
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise StagefxError(
            f"cannot load the model {path}: {error}",
            code=ErrorCode.FILE_DAMAGED,
            remedy="replace the file with an intact copy",
        ) from error


def _create_options(thread_count: int) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    options.log_severity_level = _FATAL_LOG_SEVERITY
    # Threads spin between the layers of one inference, and sleep between inferences.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def _open_cuda_session(path: Path) -> ModelSession:
    if reason := _find_cuda_unavailable_reason():
        raise _create_cuda_error(reason)
    providers = [(_CUDA_PROVIDER, _CUDA_OPTIONS)]
    try:
        session = ModelSession(
            onnxruntime.InferenceSession(path, _create_options(1), providers, enable_fallback=False)
        )
        if session.provider == "CUDA":
            session.warm_up()  # A missing cuDNN is detected only when a convolution runs.
            return session
    except Exception as error:
        raise _create_cuda_error(str(error)) from error
    raise _create_cuda_error("ONNX Runtime fell back to the CPU")


def _create_cuda_error(reason: str) -> StagefxError:
    return StagefxError(
        f"CUDA does not work here: {reason}",
        code=ErrorCode.DEVICE_UNAVAILABLE,
        remedy="set `provider: auto` under `vision`, or install an NVIDIA driver and stagefx's `cuda` extra",
    )


@cache
def _find_cuda_unavailable_reason() -> str | None:
    """Query the driver first, since a failed CUDA session loads hundreds of megabytes of libraries."""
    if _CUDA_PROVIDER not in onnxruntime.get_available_providers():
        return "this build of ONNX Runtime has no CUDA support"
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    if driver.cuInit(0):
        return "the NVIDIA driver finds no GPU"
    with contextlib.redirect_stdout(io.StringIO()):  # It prints its failures, and stdout is for results.
        onnxruntime.preload_dlls()
    return None
