siglip_alone:
  _target_: zsl.classification.methods.vision_language.alone.VisionLanguageAlone
  model: ${oc.select:model.model,google/siglip-base-patch16-224}
  subject: null  # unlike our model, it is told
  named: ${named}
  device: ${device}
