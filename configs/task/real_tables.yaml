# @package _global_
tables: [yacht, airfoil, concrete, energy, theophylline]  # also arylation and amination
seeds: 3  # each deals the tasks into five folds anew, from `seed` on
updated_tasks: 2  # of each fold, get three runs of their own; each takes two more fits
level: 0.9  # of the band

task:
  _target_: zsl.experiments.regression.real_tables.run_real_tables
  _partial_: true
  tables: ${tables}
  seeds: ${seeds}
  updated_tasks: ${updated_tasks}
  level: ${level}
  device: ${device}
  seed: ${seed}
