_target_: zsl.data.sets.tasks.read_tasks
table: ???  # a CSV or Excel file
conditions: ???  # column names, such as [thickness,hardness]
inputs: ???
outputs: ???
new: null  # conditions to predict: a table's path, or rows such as [[1.8,150]]
