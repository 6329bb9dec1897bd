"""Published baselines. `zsl.classification.baselines` is their public home."""
