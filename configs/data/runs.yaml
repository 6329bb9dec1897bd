_target_: zsl.data.sets.runs.read_runs
table: ???  # a CSV or Excel file
conditions: ???  # column names, such as [thickness,material]
inputs: ???
outputs: ???
categories: []  # columns of numbers that are only labels
