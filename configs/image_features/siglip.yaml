_target_: zsl.features.SigLIP
model: ${oc.select:model.model,google/siglip-base-patch16-224}
batch_size: null
device: ${device}
