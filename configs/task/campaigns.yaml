# @package _global_
tables: [arylation, amination]  # in campaigns/ of ZSL_DATA_DIR
histories: 3  # each has its own seed, from `seed` on
history_runs: 20  # of every other task
rounds: 4
batch: 3
described: false  # true gives the model campaigns/arylation_ligands.csv
at_most: {}  # limits on other outputs, such as +at_most.cost=0.05

task:
  _target_: zsl.experiments.regression.campaigns.run_campaigns
  _partial_: true
  tables: ${tables}
  histories: ${histories}
  history_runs: ${history_runs}
  rounds: ${rounds}
  batch: ${batch}
  described: ${described}
  at_most: ${at_most}
  device: ${device}
  seed: ${seed}
