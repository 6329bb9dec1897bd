linear_2013:
  _target_: zsl.classification.baselines.Linear2013
  text_features: ${text_features}
  max_dimensions: 4000  # wider features are cut to so many principal components
  deal_by: names
  device: ${device}
  random_state: ${seed}
