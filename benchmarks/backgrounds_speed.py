"""Measures a whole build, the indexing rate, and the cost of ranking a library as large as Wen et al.'s.

python -m benchmarks.backgrounds_speed [DATA]
"""

import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from stagefx.backgrounds.embedding.cache import quantize_embeddings
from stagefx.backgrounds.embedding.extractors import SIGLIP_EXTRACTOR
from stagefx.backgrounds.embedding.image_index import ImageIndex, index_files
from stagefx.backgrounds.ranking.diverse_selection import select_diverse_candidates
from stagefx.backgrounds.ranking.relevance import PreferenceVectors, build_shortlist
from stagefx.core.progress import ignore_progress
from stagefx.storage.media.images import find_media_files

LIBRARY_SIZES = (40_000, 120_000, 437_000)
_BLOCK_ROW_COUNT = 23_000


def benchmark_indexing(image_paths: list[Path]) -> None:
    """Print the rate at which `image_paths` are embedded, uncached and then cached."""
    index_files(image_paths[:1], SIGLIP_EXTRACTOR, "", [], ignore_progress)
    for label in ("new", "cached"):
        start_s = time.perf_counter()
        index_files(image_paths[1:], SIGLIP_EXTRACTOR, "", [], ignore_progress)
        print(
            f"{label} photos: {len(image_paths[1:]) / (time.perf_counter() - start_s):.1f} a second",
            flush=True,
        )


def benchmark_build(dancer_paths: list[Path], library_paths: list[Path], *options: str) -> None:
    """Time `recommend` with `options` and an empty cache, for `dancer_paths` and `library_paths`."""
    with tempfile.TemporaryDirectory() as directory:
        for name, paths in (("dancer", dancer_paths), ("library", library_paths)):
            Path(directory, name).mkdir()
            for index, path in enumerate(paths):
                shutil.copy(path, Path(directory, name, f"{index}{path.suffix}"))
        command = [
            sys.executable,
            "-m",
            "stagefx",
            "recommend",
            "--dancer=dancer",
            "--library=library",
            "-o",
            "set",
        ]
        environment = os.environ | {"STAGEFX_PHOTO_CACHE": str(Path(directory, "cache"))}
        start = os.times()
        subprocess.run([*command, *options], cwd=directory, env=environment, check=True, capture_output=True)
        end = os.times()
    cpu_s = end.children_user + end.children_system - start.children_user - start.children_system
    label = f"{len(library_paths)} new photos from {library_paths[0].parent.name} {' '.join(options)}"
    print(f"{label}: {end.elapsed - start.elapsed:.0f} s, {cpu_s:.0f} s of CPU time", flush=True)


def write_synthetic_embeddings(path: Path) -> None:
    """Write random embeddings to `path`, in 808 clusters: one for each of the paper's dancers."""
    rng = np.random.default_rng(0)
    centers = rng.standard_normal((808, SIGLIP_EXTRACTOR.dimension), np.float32)
    with path.open("wb") as file:
        for _ in range(max(LIBRARY_SIZES) // _BLOCK_ROW_COUNT):
            noise = rng.standard_normal((_BLOCK_ROW_COUNT, SIGLIP_EXTRACTOR.dimension), np.float32)
            file.write(
                quantize_embeddings(centers[rng.integers(808, size=_BLOCK_ROW_COUNT)] + noise).tobytes()
            )


def benchmark_ranking(path: Path, size: int) -> None:
    """Print the time and memory to rank the first `size` embeddings at `path`."""
    start_s = time.perf_counter()
    library = ImageIndex(
        (), np.arange(size), np.memmap(path, np.int8, "r", shape=(size, SIGLIP_EXTRACTOR.dimension))
    )
    own_embeddings = library.get_embeddings(slice(10))
    candidates = build_shortlist(
        "styles", library, PreferenceVectors(own_embeddings, np.ones(len(own_embeddings)), own_embeddings[:0])
    )
    selections = list(
        select_diverse_candidates(
            candidates, 10, own_embeddings, SIGLIP_EXTRACTOR.duplicate_similarity, lambda _: 0
        )
    )
    elapsed_s, resident_mb = time.perf_counter() - start_s, psutil.Process().memory_info().rss / 1e6
    print(
        f"best {len(selections)} of {size:7,}: {elapsed_s:.2f} s, "
        f"{resident_mb:.0f} MB resident, table included",
        flush=True,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["STAGEFX_PHOTO_CACHE"] = temporary_directory
        write_synthetic_embeddings(Path(temporary_directory, "table"))
        for library_size in LIBRARY_SIZES:
            process = multiprocessing.get_context("spawn").Process(
                target=benchmark_ranking, args=(Path(temporary_directory, "table"), library_size)
            )
            process.start()
            process.join()
        for data_directory in sys.argv[1:]:
            dance_paths = find_media_files(next(Path(data_directory).glob("dance-*")))
            scene_paths = find_media_files(Path(data_directory, "scenes5"))
            # At the smaller size, the photos are large enough to be cleaned instead of being passed over.
            benchmark_build(dance_paths[:10], dance_paths[10::3][:100])
            benchmark_build(dance_paths[:10], dance_paths[10::3][:100], "--size=320x180")
            benchmark_build(dance_paths[:10], scene_paths[::4][:100], "--size=320x180", "--theme=high peaks")
            benchmark_indexing(dance_paths[:49])
