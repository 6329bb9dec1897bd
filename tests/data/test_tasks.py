import numpy as np
import pandas as pd
import pytest

from zsl import ZslError
from zsl.data.sets.tasks import load_deep_drawing, read_tasks

RUNS = pd.DataFrame(
    [(thickness, force, thickness * force) for thickness in (0.5, 1.5) for force in (1.0, 2.5, 4.0)],
    columns=["Épaisseur", "Force (N)", "depth"],
)


def read(path, new=None):
    return read_tasks(path, "Épaisseur", "[Force (N)]", ["depth"], new)


@pytest.mark.parametrize("form", ["plain", "european", "shuffled", "excel"])
def test_a_table_as_people_save_it(tmp_path, form):
    path = tmp_path / ("runs.xlsx" if form == "excel" else "runs.csv")
    if form == "excel":
        RUNS.to_excel(path, startrow=2, index=False)
    elif form == "european":
        text = RUNS.rename(columns=lambda name: f" {name.upper()} ").to_csv(sep=";", decimal=",", index=False)
        path.write_text("Press line 2\n\n" + text.replace("\n", "\n;;\n"), "utf-8-sig")
    else:
        (RUNS if form == "plain" else RUNS.iloc[[4, 2, 5, 0, 3, 1], ::-1]).to_csv(path)
    tasks = read(path).tasks
    assert [task.condition.tolist() for task in tasks] == [[0.5], [1.5]]
    assert np.hstack([tasks[1].x, tasks[1].y]).tolist() == [[1, 1.5], [2.5, 3.75], [4, 6]]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (RUNS.rename(columns={"depth": "deep"}), "no column 'depth'"),
        (RUNS.replace(2.5, np.nan), r"row 3, column 'Force \(N\)': the cell is empty"),
        (RUNS[:5], "row 5: the task Épaisseur=1.5 has 2 distinct input rows"),
        (RUNS.assign(**{"Force (N)": 1}), "never changes"),
    ],
)
def test_a_faulty_table(tmp_path, table, cause):
    table.to_csv(tmp_path / "runs.csv", index=False)
    with pytest.raises(ZslError, match=cause):
        read(tmp_path / "runs.csv")


def test_the_roles_of_columns(tmp_path):
    RUNS.assign(speed=3).to_csv(path := tmp_path / "runs.csv")
    assert read_tasks(path, "épaisseur", ["speed", "force (n)"], "depth").columns.inputs == ["Force (N)"]
    with pytest.raises(ZslError, match="'depth' is named twice"):
        read_tasks(path, "Épaisseur", "DEPTH", "depth")


def test_new_conditions_from_rows_or_a_table(tmp_path):
    RUNS.to_csv(path := tmp_path / "runs.csv")
    (tmp_path / "new.csv").write_text("force (n);épaisseur\n3;1,2\n2;0,7\n1;1,2\n", "utf-8")
    requests = read(path, tmp_path / "new.csv").requests
    assert [(each.condition.tolist(), each.x.tolist()) for each in requests] == [
        ([1.2], [[3], [1]]),
        ([0.7], [[2]]),
    ]
    assert [(each.condition.tolist(), each.x) for each in read(path, [1.2, 0.7]).requests] == [
        ([1.2], None),
        ([0.7], None),
    ]
    with pytest.raises(ZslError, match="rows of numbers for 'Épaisseur'"):
        read(path, [["thick"]])


def test_deep_drawing(data_dir):
    tasks = load_deep_drawing().tasks
    assert (len(tasks), sum(len(task.x) for task in tasks), tasks[0].y.shape[1]) == (27, 2690, 4)
