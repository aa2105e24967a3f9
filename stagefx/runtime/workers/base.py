"""The base class of the engine's clients of the vision, projector and music workers."""

from abc import ABC, abstractmethod

from stagefx.ipc.supervisor import WorkerSupervisor
from stagefx.runtime.operator_log import ActiveFaults


class WorkerClient(ABC):
    """The engine's end of a worker. It keeps the state that a restarted process needs."""

    @property
    @abstractmethod
    def supervisors(self) -> tuple[WorkerSupervisor, ...]:
        """The supervisor of each of its processes. There is none until a show needs the worker."""

    @abstractmethod
    def get_faults(self) -> ActiveFaults:
        """Return the worker's current faults, for the operator."""

    @abstractmethod
    async def close(self) -> None:
        """Stop the worker's processes."""


def get_overload_faults(supervisor: WorkerSupervisor | None) -> dict[str, str]:
    """Return a fault while the worker of `supervisor` is short of CPU time, and none otherwise."""
    if not (supervisor and supervisor.is_slow):
        return {}
    text = f"The {supervisor.role} process is slow because the CPU is overloaded; close other programs"
    return {f"{supervisor.role} slow": text}
