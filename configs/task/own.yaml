# @package _global_
defaults:
  - /data: own
  - /image_features: dinov2_small
  - /image_kernel: gaussian
  - /text_features: tfidf
  - /text_kernel: linear
  - /solver: lbfgs
  - /adjust: svm_dt_anchored
  - /model: classifier
  - /trainer: default

folds: 5  # of classes, for metrics.json; few classes make fewer, and 0 skips them and the estimate
fold: null  # one fold, from 0; null runs them all

task:
  _target_: zsl.experiments.classification.own.run_own
  _partial_: true
  data: ${data}
  image_features: ${image_features}
  model: ${model}
  folds: ${folds}
  fold: ${fold}
