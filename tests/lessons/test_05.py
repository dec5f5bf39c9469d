"""Notebook 05, executed by papermill on the `smoke` profile."""

import ast
from dataclasses import replace

import nbformat
import pytest
import torch
from notebook_tools import group_of, printed, rows

from sentx_utils.commands.run import find_notebook, run_notebook
from sentx_utils.lessons.course import flip, load
from sentx_utils.methods import template_vae
from sentx_utils.profiles import PROFILES, Schedule

pytestmark = group_of(5)


def test_05_the_sentence_vae_lives_and_its_kl_is_why(course):
    (draws,) = rows(course[5], "draws").values()
    assert draws["proper (%)"] > 75 and draws["different proper ones"] > 120
    walk = {share: row["decodes as"] for share, row in rows(course[5], "walk").items()}
    assert walk["0% of the way"] == "the soup was cold and bland"
    assert walk["100% of the way"] == "we loved the friendly waiter"
    assert len(set(walk.values())) > 2
    free, priced, dear = rows(course[5], "retrained").values()
    assert free["proper (%)"] < priced["proper (%)"] and dear["KL"] < 1 < priced["KL"]
    assert 2 * free["different proper ones"] < priced["different proper ones"]


def test_05_the_template_vae_collapses_unless_its_penalty_is_eased(course):
    annealed, free_bits, none = (row["KL (nats)"] for row in rows(course[5], "latent").values())
    assert annealed < 1 and 4 < free_bits < none


def test_05_the_vae_flips_and_shows_its_limits(course):
    scores = rows(course[5], "vae")
    plain, light = (scores[f"Your VAE, {n}"] for n in ("the paper's decoding", "lightest touch"))
    assert plain["accuracy"] > scores["Copy the input"]["accuracy"] + 25
    assert light["accuracy"] > scores["Copy the input"]["accuracy"] + 25
    assert min(light["bleu"], plain["bleu"]) > 20  # 16 sentences are too few to rank the two
    (both,) = rows(course[5], "no slot").values()
    assert both["To positive"] == both["To negative"]
    unknown = "The soup was execrable."
    assert rows(course[5], "limits")[unknown] == {"Shipped VAE": unknown}


def test_05_saves_the_model_that_it_trained_and_scored(course, smoke):
    works = rows(course[5], "works")
    assert "Saved your template-vae" in printed(course[5])
    saved = load(smoke, "template-vae")
    history = saved.decode.vae.history
    assert len(history) == smoke.profile.vae.schedule.max_steps
    assert history[-1]["reconstruction"] < history[0]["reconstruction"]
    text = "The service was terrible at lunch on Tuesday."
    assert flip(saved, text, "negative") == works[text]["Your VAE"] != text


def test_05_trains_as_the_package_does_with_the_papers_settings_on_a_small_corpus(smoke):
    cut_short = Schedule(epochs=1, max_steps=1000, batch_size=512, learning_rate=1e-3)
    settings = replace(PROFILES["paper"].vae, schedule=cut_short, critic=cut_short, hidden=8)
    run = replace(smoke, profile=replace(smoke.profile, vae=settings))
    vectors = template_vae.word_vectors(smoke.corpus, smoke.profile.vae)
    page = vars(template_vae) | {"corpus": smoke.corpus, "settings": settings, "vectors": vectors}
    cells = nbformat.read(find_notebook("05"), as_version=4).cells
    for node in ast.parse("\n".join(c.source for c in cells if c.cell_type == "code")).body:
        if isinstance(node, ast.FunctionDef) and node.name in ("fit_classifier", "fit_vae"):
            exec(ast.unparse(node), page)

    ours = page["fit_vae"](page["fit_classifier"](run.seed), run.seed).vae
    theirs = template_vae.train_vae(run, vectors, template_vae.train_word_cnn(run, vectors)).vae
    assert all(map(torch.equal, ours.parameters(), theirs.parameters()))
    assert ours.history == theirs.history


@pytest.mark.slow
def test_05_runs_alone_and_can_rerun_its_study(course, empty_home, tmp_path):
    alone = run_notebook(find_notebook("05"), tmp_path / "out", PROFILE="smoke", SWEEP="rerun")
    assert rows(alone, "vae") == rows(course[5], "vae")
    bleu = {name: float(row["bleu_one"]) for name, row in rows(alone, "ablations").items()}
    assert bleu["No template"] + 10 < bleu["Whole method"]
    wmd = {name: float(row["wmd"]) for name, row in rows(alone, "ablations").items()}
    assert wmd["No template"] > wmd["Whole method"]


@pytest.mark.slow
def test_05_can_use_the_shipped_model_and_a_users_vectors(course, tmp_path):
    (tmp_path / "mine.txt").write_text("soup 1 2 3\nbland 3 2 1\n", encoding="utf-8")
    options = {"PROFILE": "smoke", "MODEL": "shipped", "VECTORS": str(tmp_path / "mine.txt")}
    output = printed(run_notebook(find_notebook("05"), tmp_path, **options))
    assert "vectors of 3 numbers, read from mine.txt" in output
    assert not any(x in output for x in ("· Template VAE", "· Sentiment classifier", "Saved your"))
