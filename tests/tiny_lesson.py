"""A notebook that trains a small model with `fit`, for the tests of running and resuming."""

import json

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
SET_UP = """import json, os, pathlib, time, torch
from sentx_utils.profiles import Schedule
from sentx_utils.training import fit, harness

RANK = os.environ.get("RANK", "alone")
torch.manual_seed(0)
x, seen = torch.randn(40, 3), []

def batch(rows):
    seen.extend(rows)
    return {"x": x[rows]}

def loss(model, batch):
    during_step(batch["step"])
    return {"loss": (model(batch["x"]) - batch["x"].sum(1, keepdim=True)).square().mean()}

def during_step(step):
    pass

def make_model():
    return torch.nn.Linear(3, 1)
"""
TRAIN = "model = fit(make_model(), loss, batch, [1] * 40, Schedule(1, None, 4, 0.2), 'Toy')"
REPORT = """weights = [weight.tolist() for weight in model.parameters()]
result = {"seen": seen, "weights": weights, "losses": [step["loss"] for step in model.history]}
pathlib.Path(f"{RANK}.json").write_text(json.dumps(result))
# fit( is named here, so that train_course.py goes this far"""


def write_lesson(path, *code, prose="# A lesson"):
    parameters = new_code_cell('PROFILE = ""\nDATASET = ""', metadata={"tags": ["parameters"]})
    cells = [new_markdown_cell(prose), parameters, *map(new_code_cell, code)]
    nbformat.write(new_notebook(cells=cells, metadata=KERNEL), path)
    return path


def write_training(path, changes=""):
    return write_lesson(path, SET_UP, changes, TRAIN, REPORT)


def report(folder, rank="alone"):
    return json.loads((folder / f"{rank}.json").read_text(encoding="utf-8"))
