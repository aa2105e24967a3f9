"""The setting of torch's OpenMP threads. Importing this module loads no torch."""

import os


def disable_openmp_spinning() -> None:
    """Default OpenMP's idle threads to sleeping. This has no effect once torch has been imported.

    They otherwise spin at each barrier, which stalls training while another process occupies a core.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
