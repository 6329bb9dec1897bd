_target_: zsl.data.sets.own.load_own
# docs/reference/data.md has an example of each form.
descriptions: ???  # texts or attributes: a folder, a table, JSON or a matrix
images: null  # a folder of class folders, or a table of paths and labels
features: null  # in place of images: .npz, .npy, .pt, .mat, .h5, .csv or .parquet
labels: null  # a table or an array, for images or features that have none
class_column: null  # where two columns of a table could name the class
class_names: null  # a list that names class numbers, or the rows of a bare matrix
skip_unreadable: false  # go on without a listed image that is absent or has two labels
texts_optional: false  # for a model that reads names: a class may lack a description
