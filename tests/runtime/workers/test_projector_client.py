"""The projector client with real window processes."""

from functools import partial

from stagefx.core.projector_state import ProjectorState
from stagefx.ipc.supervisor import RestartPolicy, WorkerSupervisor
from stagefx.ipc.watchdog import WatchdogConfig
from stagefx.project.loader import load_project
from stagefx.runtime.workers.projector import client
from stagefx.runtime.workers.projector.messages import HANDOVER_FILE_NAME, PROJECTOR_MODULE
from support.polling import wait_until_async


async def test_projector_opens_while_fallback_process_hangs(monkeypatch, write_show, tmp_path, xvfb):
    (tmp_path / "hung_worker.py").write_text("import time\ntime.sleep(600)\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(client, "PROJECTOR_MODULE", "hung_worker")  # Only the fallback reads this name.
    policy = RestartPolicy(WatchdogConfig(startup_idle_timeout_s=0.5))
    monkeypatch.setattr(client, "WorkerSupervisor", partial(WorkerSupervisor, policy=policy))
    open_messages, stop_errors = [], []
    projector = client.ProjectorClient(
        ProjectorState(),
        tmp_path / HANDOVER_FILE_NAME,
        on_open=open_messages.append,
        on_health_change=lambda: None,
        on_stop=stop_errors.append,
        module=PROJECTOR_MODULE,
    )
    projector.apply_show(load_project(write_show("projector: {display: 1}")))
    try:
        await wait_until_async(lambda: open_messages)
        assert "hung while starting" in projector.get_faults()["fallback restarting"]
    finally:
        await projector.close()
    assert stop_errors == []
