eszsl:  # as published
  _target_: zsl.classification.baselines.ESZSL
  text_features: ${text_features}
  deal_by: names
  device: ${device}
  random_state: ${seed}
eszsl_normalised:  # with our centring and standardised scores
  _target_: zsl.classification.baselines.ESZSL
  normalise: true
  text_features: ${text_features}
  deal_by: names
  device: ${device}
  random_state: ${seed}
