"""The options and hyperparameters of a training run. Importing this module loads no torch."""

from dataclasses import dataclass

from stagefx.storage.formats.model_metadata import CnnArchitecture, PoolingMethod

DEFAULT_EPOCH_COUNTS: dict[CnnArchitecture, int] = {"pretrained": 30, "paper": 100}


@dataclass(frozen=True)
class TrainingConfig:
    """The options and hyperparameters of a training run."""

    architecture: CnnArchitecture = "pretrained"
    pooling: PoolingMethod = "stochastic"
    """It applies only to the paper's architecture."""
    epoch_count: int = DEFAULT_EPOCH_COUNTS["pretrained"]
    size_px: int | None = None
    """The input's width, before rounding. None selects the architecture's default."""
    is_sided: bool = False
    """A mirror image is a different pose, so no sample is flipped."""
    swap_backgrounds: bool = True
    searches_stage: bool | None = None
    """Whether the CNN locates its subject while nobody is tracked. None decides from the examples."""
    seed: int = 0
    batches_per_epoch: int = 32
    """Independent of the dataset's size, since augmentation generates any number of views."""
    batch_size: int = 64
    learning_rate: float = 4e-3
    """The peak of a linear warm-up followed by cosine decay."""
    warm_up_fraction: float = 0.05
    weight_decay: float = 0.05
    label_smoothing: float = 0.05
    cached_view_range: tuple[int, int] = (3000, 20_000)
    """The limits on the number of views whose backbone features are computed, at about 37 kB each."""
    cached_views_per_class: int = 80
    cached_views_per_sample: int = 3
