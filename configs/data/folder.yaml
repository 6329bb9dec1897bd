_target_: zsl.data.sets.folder.load_folder
root: ???  # a folder of class folders, with or without train/, val/ and test/ above them
split_file: null  # one of CoOp's split_zhou_*.json, whose paths start at root
descriptions: null  # a text for each class; null goes by the names alone
prompt: null  # such as "a satellite photo of {}"; null is "a photo of a {}."
