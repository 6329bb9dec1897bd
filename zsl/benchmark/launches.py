"""What a fold asks of a GPU, counted on the stand-in. Its seconds say nothing about a real one."""

from dataclasses import replace

from zsl.benchmark.measure import Measurement, measure, require_agreement
from zsl.benchmark.standin_gpu import standin_gpu
from zsl.benchmark.workload import bird_fold
from zsl.classification import SVMDT, ZeroShotClassifier


def run(quick: bool) -> list[Measurement]:
    fold = bird_fold(quick)

    def mau_on(device: str) -> float:
        model = ZeroShotClassifier(adjust=SVMDT(zeta=0.5, anchored=True), device=device)
        return fold.mau(
            model.fit(fold.features, fold.labels, fold.descriptions).predict_classifiers(fold.new)
        )

    plain, expected = measure("– the same on the CPU, with its imports", lambda: mau_on("cpu"))
    with standin_gpu() as counts:
        counted, mau = measure(
            f"a {fold.name} fold and its scores, on the stand-in GPU", lambda: mau_on("cuda")
        )
    require_agreement("the MAUs, in points,", abs(mau - expected), 1 if quick else 0.3)
    note = f"{counts.launches:,} launches, {counts.waits:,} waits, {counts.copies:,} copies; MAU {mau:.1f}%"
    return [replace(counted, note=note), replace(plain, note=f"MAU {expected:.1f}%")]
