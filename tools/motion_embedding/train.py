"""Train the motion embedding by contrastive learning, on the output of `prepare`, and write it as ONNX."""

import argparse
from pathlib import Path

import numpy as np
import onnx
import torch

from tools.motion_embedding.augmentation import GROUP_SIZE, AugmentationConfig, PairSampler
from tools.motion_embedding.network import MotionEmbedding
from tools.motion_embedding.skeleton import JOINT_COUNT

STEP_COUNT = 5000
GROUPS_PER_BATCH = 128
LEARNING_RATE = 3e-3
TEMPERATURE = 0.08


def train_model(
    captures_path: Path,
    config: AugmentationConfig,
    step_count: int = STEP_COUNT,
    temperature: float = TEMPERATURE,
) -> MotionEmbedding:
    """Return a model trained for `step_count` batches of pairs sampled from `captures_path`.

    `config` sets the augmentation, and `temperature` scales the contrastive loss.
    """
    torch.manual_seed(0)
    with np.load(captures_path) as captures:
        positions_m, clip_lengths = (
            torch.tensor(captures["positions_mm"]) / 1000,
            torch.tensor(captures["clip_lengths"]),
        )
    sampler, model = PairSampler(positions_m, clip_lengths, config), MotionEmbedding(len(config.lags))
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, step_count, pct_start=0.1)
    for step in range(step_count):
        first, second = model(torch.cat(sampler.sample_pairs(GROUPS_PER_BATCH))).chunk(2)
        logits = first @ second.T / temperature
        loss = torch.nn.functional.cross_entropy(logits, torch.arange(len(logits)))
        # Cue timing depends on distinguishing adjacent windows, so they have a separate loss term.
        grouped_first, grouped_second = (batch.unflatten(0, (-1, GROUP_SIZE)) for batch in (first, second))
        local_logits = grouped_first @ grouped_second.mT / (2 * temperature)
        loss -= local_logits.log_softmax(dim=2).diagonal(dim1=1, dim2=2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 1000 == 0 or step == step_count - 1:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    return model


def export_model(model: MotionEmbedding, lag_count: int, path: Path) -> None:
    """Write `model` to `path` as ONNX for windows of `lag_count` samples, without source locations."""
    program = torch.onnx.export(
        model.cpu().eval(),
        (torch.rand(2, lag_count, JOINT_COUNT, 3, device="cpu"),),
        input_names=["windows"],
        output_names=["embeddings"],
        dynamic_shapes=({0: "batch"},),
        verbose=False,
    )
    onnx_model = program.model_proto
    graph = onnx_model.graph
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        item.ClearField("metadata_props")
    onnx.save(onnx_model, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captures", type=Path, help="the .npz file from `prepare`")
    parser.add_argument("output", type=Path, help="the .onnx file to write")
    arguments = parser.parse_args()
    config = AugmentationConfig()
    torch.set_float32_matmul_precision("high")
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        model = train_model(arguments.captures, config)
    export_model(model, len(config.lags), arguments.output)


if __name__ == "__main__":
    main()
