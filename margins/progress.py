"""A progress bar that appears only if the work turns out to be long."""

from tqdm import tqdm

DELAY = 2.0  # seconds


def progress(total: int | None, label: str, unit: str) -> tqdm:
    return tqdm(total=total, desc=label, unit=f" {unit}", delay=DELAY, mininterval=DELAY / 4, leave=False)
