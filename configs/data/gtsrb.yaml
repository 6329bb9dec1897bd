_target_: zsl.data.sets.torchvision_sets.load_torchvision
name: gtsrb
root: null  # torchvision's `root`; null looks in the data folders, and downloads what is absent
prompt: 'a zoomed in photo of a "{}" traffic sign.'
