_target_: zsl.data.sets.tasks.load_deep_drawing
new: null  # conditions to predict: a table's path, or rows such as [[1.8,150,250]]
