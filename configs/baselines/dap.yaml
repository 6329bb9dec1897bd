dap:
  _target_: zsl.classification.baselines.DAP
  deal_by: names
  device: ${device}
  random_state: ${seed}
