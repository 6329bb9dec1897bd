# @package _global_
defaults:
  - /data: task_table
  - /head: auto
  - /model: hpm
  - /baselines: regression

level: 0.9  # of the error band
bounds: auto  # the inputs' range: shared, per_task (HPM2), or auto
folds: null  # null leaves out one task at a time; a number is quicker where there are many

task:
  _target_: zsl.experiments.regression.table.run_table
  _partial_: true
  data: ${data}
  model: ${model}
  baselines: ${baselines}
  level: ${level}
  bounds: ${bounds}
  folds: ${folds}
  seed: ${seed}
