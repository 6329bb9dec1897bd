"""The growth benchmark's fit on a million images, beside that on 100,000."""

from dataclasses import replace

from zsl.benchmark.growth import time_fit
from zsl.benchmark.measure import Measurement


def run(quick: bool) -> list[Measurement]:
    time_fit(200, quick=True)  # the imports
    tenth, whole = (time_fit(images, quick) for images in ((80, 800) if quick else (100_000, 1_000_000)))
    return [
        tenth,
        replace(whole, note=f"{whole.note}; {whole.seconds / tenth.seconds:.1f} times the row above"),
    ]
