"""Measures a running show's recovery time from each fault, with a 720p camera and a 1080p screen.

python -m benchmarks.recovery
"""

import time
from collections import defaultdict
from contextlib import closing

from benchmarks.harness.live_show import create_show_environment, render_moving_dancer
from benchmarks.harness.table import print_table
from stagefx.runtime.workers.projector.messages import FALLBACK_ROLE
from support.cli_runner import start_show_process
from support.fake_cameras import run_mjpeg_camera
from support.fake_consoles import FakeTcpConsole, find_free_udp_port

ROUND_COUNT = 3
SETTLING_S = 1.0


def main() -> None:
    durations_s: dict[str, list[float]] = defaultdict(list)
    with (
        create_show_environment() as directory,
        run_mjpeg_camera(jpeg_frames := render_moving_dancer()) as camera,
        closing(FakeTcpConsole()) as desk,
    ):
        (show := directory / "show.yaml").write_text(f"""
camera: {camera.url}
poses: drawn.poses
remote: {{port: {(remote_port := find_free_udp_port())}}}
outputs: {{desk: {{type: osc, transport: tcp, framing: length, port: {desk.port}}}}}
cues: [{{number: 1, do: [{{background: 0.jpg}}, {{music: track.wav, loop: true}}]}}, {{number: 2}}]
""")
        for _ in range(ROUND_COUNT):
            with start_show_process(show, remote_port=remote_port, ready_text="Projector on") as show_process:
                show_process.wait_for_log("camera ok")
                show_process.send_remote_command("go")

                def measure_until_log(name: str, text: str, line_count: int) -> None:
                    start_s = time.perf_counter()
                    show_process.wait_for_log(text, line_count)
                    durations_s[name].append(show_process.get_log_time_s(text, line_count) - start_s)

                for method_name, fault_name in (("kill", "killed"), ("suspend", "frozen")):
                    for role in ("vision", "projector", FALLBACK_ROLE, "music"):
                        time.sleep(SETTLING_S)
                        line_count = len(show_process.log_lines)
                        getattr(show_process.find_worker(role), method_name)()
                        measure_until_log(
                            f"{role} {fault_name}, to running again",
                            f"Cleared: {role} restarting",
                            line_count,
                        )
                line_count, camera.jpeg_frames = len(show_process.log_lines), []
                measure_until_log("camera silent, to the warning", "Camera lost", line_count)
                time.sleep(2)
                camera.jpeg_frames = jpeg_frames
                measure_until_log("camera back, to frames", "Cleared: camera lost", line_count)
                desk.close()
                measure_until_log("desk gone, to the warning", "desk: ", line_count)
                desk.start_listening()
                measure_until_log("desk back, to connected", "Cleared: desk down", line_count)

                show_process.kill_engine()
                start_s = time.perf_counter()
                with start_show_process(show, ready_text="Back after a crash") as restarted_process:
                    for name, text in (("GO working", "Back after a crash"), ("ready to arm", "Ready")):
                        restarted_process.wait_for_log(text)
                        durations_s[f"engine killed and run again, to {name}"].append(
                            restarted_process.get_log_time_s(text) - start_s
                        )
                    restarted_process.stop()
    rows = [(name, sorted(times)[len(times) // 2], max(times)) for name, times in durations_s.items()]
    print_table((f"seconds, over {ROUND_COUNT} rounds; the target is 2", "median", "worst"), rows)


if __name__ == "__main__":
    main()
