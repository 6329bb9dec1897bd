# @package _global_
defaults:
  - /data: birds
  - /image_features: dinov2_small
  - /image_kernel: gaussian
  - /model: cv

split: folds  # folds, random, or a published split such as easy or hard
fold: null  # one fold, from 0; null runs them all

task:
  _target_: zsl.experiments.classification.ablation.run_ablation
  _partial_: true
  data: ${data}
  image_features: ${image_features}
  model: ${model}
  split: ${split}
  fold: ${fold}
  seed: ${seed}
