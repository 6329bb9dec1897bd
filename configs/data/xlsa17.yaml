_target_: zsl.data.sets.xlsa17.load_xlsa17
folder: ???  # holds res101.mat and att_splits.mat
descriptions: null  # texts to use in place of the attributes
splits_file: null  # such as sent_splits.mat; null is att_splits.mat, or else the only one there
class_names: null  # a list of the classes in the order of their numbers, where the file has no names
