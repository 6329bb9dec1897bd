# @package _global_
defaults:
  - /data: runs

level: 0.9  # of the band

task:
  _target_: zsl.experiments.regression.runs.run_runs
  _partial_: true
  data: ${data}
  level: ${level}
  device: ${device}
  seed: ${seed}
