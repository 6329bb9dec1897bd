_target_: zsl.data.sets.folder.load_features
file: ???  # features and labels; the first columns are the vision-language model's image embedding
columns: null  # use only so many of the first columns
descriptions: null  # a text for each class; null goes by the names alone
prompt: null  # null is the file's `template`, or else "a photo of a {}."
