_target_: zsl.data.sets.torchvision_sets.load_torchvision
name: dtd
root: null  # torchvision's `root`; null looks in the data folders, and downloads what is absent
prompt: "{} texture."
