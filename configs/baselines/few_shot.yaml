zero_shot:
  _target_: zsl.classification.methods.few_shot.NearestText
  device: ${device}
linear_probe:
  _target_: zsl.classification.methods.few_shot.LinearProbe
  first_width: 768  # the first backbone's columns, which are scaled to unit length by themselves
tip_adapter:
  _target_: zsl.classification.methods.few_shot.TipAdapter
  device: ${device}
gda:
  _target_: zsl.classification.methods.few_shot.GDA
  device: ${device}
transclip:
  _target_: zsl.classification.methods.few_shot.TransCLIP
  device: ${device}
coop:
  _target_: zsl.classification.methods.few_shot.CoOp
  context: 16
  epochs: null  # null is the paper's 50 to 200, by the number of shots
  device: ${device}
