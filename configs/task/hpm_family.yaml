# @package _global_
defaults:
  - /data: family
  - /head: auto
  - /model: hpm
  - /baselines: regression

level: 0.9  # of the error band

task:
  _target_: zsl.experiments.regression.family.run_family
  _partial_: true
  data: ${data}
  model: ${model}
  baselines: ${baselines}
  level: ${level}
  published: {}
