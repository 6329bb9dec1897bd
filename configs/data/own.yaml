_target_: zsl.data.sets.own.load_own
descriptions: ???  # a folder of texts, CSV, Excel, JSON or JSON Lines; or a table of attributes
images: null  # a folder of class folders, or a table of paths and labels
features: null  # in place of images: an .npz with `features` and `labels`, or an .npy
labels: null  # for features that have none: an .npy, or a table
