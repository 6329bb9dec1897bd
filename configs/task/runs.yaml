# @package _global_
defaults:
  - /data: runs

level: 0.9  # of the band
descriptions: null  # a table of numbers or texts for the names of a condition
bounds: null  # such as {yield: [0, 100]}

task:
  _target_: zsl.experiments.regression.runs.run_runs
  _partial_: true
  data: ${data}
  level: ${level}
  device: ${device}
  seed: ${seed}
  descriptions: ${descriptions}
  bounds: ${bounds}
