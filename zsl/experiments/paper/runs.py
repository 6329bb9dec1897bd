"""The runs behind the results page, as `zsl train` overrides."""

# The paper's "rbf" is the exponential kernel, on both sides.
_RBF = ("image_kernel=exponential", "text_kernel=exponential", "selected=svm_dt")
_TABLE_1 = (*_RBF, "image_features=logits", "text_features=tfidf_clsi", "baselines=[linear_dt,linear_2013]")
_DEFAULT_MODEL = ("split=random", "selected=dt", "baselines=eszsl")

# As in the paper, its tables use one split of the birds.
_PAPER = {
    "table1_birds": ("+experiment=birds_tfidf", *_TABLE_1, "fold=0"),
    "table1_flowers": ("+experiment=flowers_tfidf", *_TABLE_1, "image_features.model=timm/resnet18.a1_in1k"),
    "table2": ("+experiment=birds_mkl", "selected=svm_dt", "fold=0"),
    "table3_tfidf": (
        *("+experiment=birds_tfidf", *_RBF, "image_features=resnet50"),
        *("baselines=[linear_2013,conse]", "fold=0"),
    ),
    "table3_ds": (
        *("+experiment=birds_ds", "image_kernel=exponential", "selected=svm_dt", "image_features=resnet50"),
        *("baselines=none", "fold=0"),
    ),
    "table4": ("+experiment=birds_attributes", *_RBF, "image_features=logits", "baselines=dap", "fold=0"),
}
_MAIN = {
    "birds_tfidf": ("+experiment=birds_tfidf",),
    "flowers_tfidf": ("+experiment=flowers_tfidf",),
    "birds_attributes": ("+experiment=birds_attributes",),
    # Of the baselines, only ConSE reads the DS kernel. The rest would repeat the TF-IDF runs' figures.
    "birds_ds": ("+experiment=birds_ds", "baselines=conse"),
    "flowers_ds": ("+experiment=flowers_ds", "baselines=conse"),
    "birds_easy": ("+experiment=birds_tfidf", "split=easy"),
    "birds_hard": ("+experiment=birds_tfidf", "split=hard"),
    "birds_random": ("+experiment=birds_tfidf", *_DEFAULT_MODEL),
    "flowers_random": ("+experiment=flowers_tfidf", *_DEFAULT_MODEL),
    "birds_best": ("+experiment=birds_best", "explain=0"),
    "flowers_best": ("+experiment=flowers_best", "explain=0"),
    "birds_best_easy": ("+experiment=birds_best", "explain=0", "split=easy"),
    "birds_best_hard": ("+experiment=birds_best", "explain=0", "split=hard"),
    "birds_best_random": ("+experiment=birds_best", "explain=0", "split=random"),
    "flowers_best_random": ("+experiment=flowers_best", "explain=0", "split=random"),
}
_PHOTOGRAPHS = {"birds_ds_photographs": ("+experiment=birds_ds", "baselines=none")}

RUN_NAMES = (*_MAIN, *_PHOTOGRAPHS, *_PAPER)
GENERALISED_RUNS = ("birds_best", "flowers_best")  # U, S and H cost a second fit, so only these have them


def paper_runs(precomputed: bool) -> dict[str, tuple[str, ...]]:
    """With `precomputed` the main runs read stored features, and one more checks those against our own."""
    stored = {name: (*overrides, "image_features=precomputed") for name, overrides in _MAIN.items()}
    runs = {**stored, **_PHOTOGRAPHS, **_PAPER} if precomputed else {**_MAIN, **_PAPER}
    return {name: (*given, f"generalised={name in GENERALISED_RUNS}") for name, given in runs.items()}
