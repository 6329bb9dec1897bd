# @package _global_
tables: [yacht, airfoil, concrete, energy, theophylline]  # in regression/ of ZSL_DATA_DIR
level: 0.9  # of the band

task:
  _target_: zsl.experiments.regression.real_tables.run_real_tables
  _partial_: true
  tables: ${tables}
  level: ${level}
  device: ${device}
  seed: ${seed}
