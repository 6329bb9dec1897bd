"""Count what a bird fold asks of a GPU, on the stand-in: `python -m scripts.count_launches`."""

from scripts.standin_gpu import standin_gpu
from zsl.benchmark.measure import require_agreement
from zsl.benchmark.workload import Workload, bird_fold
from zsl.classification import SVMDT, ZeroShotClassifier


def mau_on(device: str, fold: Workload) -> float:
    model = ZeroShotClassifier(adjust=SVMDT(zeta=0.5, anchored=True), device=device)
    return fold.mau(model.fit(fold.features, fold.labels, fold.descriptions).predict_classifiers(fold.new))


if __name__ == "__main__":
    fold = bird_fold(quick=False)
    with standin_gpu() as counts:
        mau = mau_on("cuda", fold)
    require_agreement("the MAUs, in points,", abs(mau - mau_on("cpu", fold)), 0.3)
    print(f"{counts.launches:,} launches, {counts.waits:,} waits, {counts.copies:,} copies; MAU {mau:.1f}%")
