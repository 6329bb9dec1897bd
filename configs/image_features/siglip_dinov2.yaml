_target_: zsl.features.Concatenated
parts:
  - _target_: zsl.features.SigLIP
    model: ${oc.select:model.model,google/siglip-base-patch16-224}
    device: ${device}
  - _target_: zsl.features.DINOv2
    device: ${device}
