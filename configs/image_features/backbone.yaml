_target_: zsl.features.Backbone
model: ???  # a name on the Hugging Face hub, a name of timm's, or a folder
batch_size: null
device: ${device}
