_target_: zsl.data.sets.torchvision_sets.load_torchvision
name: food101
root: null  # torchvision's `root`; null looks in the data folders, and downloads what is absent
prompt: "a photo of {}, a type of food."
