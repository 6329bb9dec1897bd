_target_: zsl.data.sets.runs.read_runs
table: ???  # a CSV or Excel file
conditions: []  # column names, such as [thickness,material]; with none, the table is one task
inputs: null  # null takes the other columns that look like settings
outputs: ???
categories: []  # columns of numbers that are only labels
decimal: ""  # "." or ",", where the table leaves open what 1.500 is
