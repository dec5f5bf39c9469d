"""100 model-written reviews in everyday spelling: a development set, never trained on."""

from pathlib import Path


def everyday_reviews() -> dict[str, str]:
    """{raw text: its label}"""
    lines = Path(__file__).with_suffix(".tsv").read_text(encoding="utf-8").splitlines()
    return {text: label for label, text in (line.split("\t") for line in lines[1:])}
