"""The notebooks, executed by papermill on the `smoke` profile."""

import nbformat
import pytest
from notebook_tools import after, flipped, printed, rows, with_solutions

from sentx_utils import SentxError
from sentx_utils.evaluation.studies import ETAS
from sentx_utils.runner import (
    course_notebooks,
    find_notebook,
    results,
    run_course,
    run_notebook,
    summary,
)

# The tests that read the one run of the course must share its worker.
pytestmark = pytest.mark.xdist_group("course")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """The executed copies, with their exercises solved, in a SENTX_HOME of their own."""
    folder = tmp_path_factory.mktemp("solved")
    solved = [str(with_solutions(path, folder)) for path in course_notebooks()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENTX_HOME", str(tmp_path_factory.mktemp("course-home")))
        patch.chdir(tmp_path_factory.mktemp("cwd"))  # notebook 06 writes its rating sheet there
        yield run_course(solved, "smoke", "auto", tmp_path_factory.mktemp("course"))


def test_each_notebook_leaves_a_page_and_says_which_data_it_used(course):
    assert len(course) == 12
    own_data = course[8]  # it learns from a file, and not from a corpus
    for notebook in course:
        assert "data:image/png" in notebook.with_suffix(".html").read_text(encoding="utf-8")
        told = "NOTICE: this run uses the small, model-written starter corpus" in printed(notebook)
        assert told == (notebook != own_data), notebook.name
    assert "Read example_reviews.csv" in printed(own_data)
    assert "Model-written starter corpus" in summary(course)
    assert "The soup was " in summary(course)


def test_each_stub_fails_its_check_and_each_solution_passes(course):
    for notebook in course:
        cells = nbformat.read(notebook, as_version=4).cells
        checked = [
            cell.outputs[0].text
            for cell in cells
            if "exercises.check(" in cell.source and cell.cell_type == "code"
        ]
        verdicts = [text.split(":")[0] for text in checked]
        assert verdicts == ["Not solved yet", "Correct"] * max(1, len(checked) // 2), checked


def test_00_flips_sentences_and_finds_no_leak(course):
    assert all(text not in out.values() for text, out in rows(course[0], "flips").items())
    assert rows(course[0], "leaks")["train"]["also held out"] == 0


def test_01_baselines_trade_content_for_accuracy(course):
    scores = rows(course[1], "scores")
    copy, retrieve, template = (
        scores[n] for n in ("Copy the input", "RetrieveOnly", "TemplateBased")
    )
    assert retrieve["accuracy"] > template["accuracy"] > copy["accuracy"]
    assert retrieve["bleu"] + 20 < template["bleu"]


def test_02_attention_learns_and_fusion_fills_the_gaps(course):
    assert rows(course[2], "classifiers")["With the entropy penalty"]["dev accuracy"] > 80
    assert rows(course[2], "by hand")["After 300 steps"]["dev accuracy"] > 80
    retrained = rows(course[2], "retrained")
    assert retrained["No LSTM"] != retrained["BiLSTM"] and retrained["No LSTM"]["dev accuracy"] > 75
    masks = rows(course[2], "masks")
    assert masks["Attention"]["strong words caught"] > 70
    unmasked = {name: row["sentences with no mask"] for name, row in masks.items()}
    assert unmasked["Fusion"] < unmasked["Frequency ratio"] / 2


def test_03_the_ac_mlm_flips_and_keeps_content(course):
    scores = rows(course[3], "scores")
    assert scores["Your AC-MLM"]["accuracy"] > scores["Copy the input"]["accuracy"] + 25
    assert scores["Your AC-MLM"]["bleu"] > 35
    assert 35 < scores["The same, the paper's decoding"]["bleu"] < 100
    steps = rows(course[3], "by hand")["Ten steps"]
    assert steps["dev loss after"] < steps["dev loss before"]
    assert steps["trained weights"] < steps["all weights"] / 50
    retrained = rows(course[3], "retrained")
    assert retrained["Attributes only"] != retrained["With LoRA"]
    assert flipped(retrained["Attributes only"]) > flipped(scores["Copy the input"]) + 50


def test_04_soft_sampling_raises_accuracy(course):
    assert rows(course[4], "critic")["CNN"]["dev accuracy"] > 80
    dev, steps = rows(course[4], "dev"), rows(course[4], "by hand")
    assert flipped(dev["Your AC-MLM-SS"]) > flipped(dev["Your AC-MLM"])
    assert steps["Step 4"]["attribute"] < steps["Step 0"]["attribute"]
    assert (
        flipped(rows(course[4], "retrained")["Straight through"])
        > flipped(dev["Copy the input"]) + 60
    )
    assert rows(course[4], "scores")["Shipped AC-MLM-SS"]["accuracy_sst"] > 60


def test_05_the_sentence_vae_lives_and_its_kl_is_why(course):
    (draws,) = rows(course[5], "draws").values()
    assert draws["proper (%)"] > 75 and draws["different proper ones"] > 120
    walk = {share: row["decodes as"] for share, row in rows(course[5], "walk").items()}
    assert walk["0% of the way"] == "the soup was cold and bland"
    assert walk["100% of the way"] == "we loved the friendly waiter"
    assert len(set(walk.values())) > 2
    free, priced, dear = rows(course[5], "retrained").values()
    assert free["proper (%)"] < priced["proper (%)"] and dear["KL"] < 1 < priced["KL"]


def test_05_the_template_vae_collapses_unless_its_penalty_is_eased(course):
    steps = rows(course[5], "by hand")
    assert steps["Step 99"]["reconstruction"] < steps["Step 0"]["reconstruction"]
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


@pytest.mark.slow
def test_05_runs_alone_and_can_rerun_its_study(course, empty_home, tmp_path):
    code = """from sentx_utils.evaluation import studies as study
study.VARIANTS = dict.fromkeys(study.VARIANTS, study.WHOLE)
study.VARIANTS["No template"] = study.VAE_ABLATIONS["No template"]"""
    path = after(code, "05", tmp_path)
    alone = run_notebook(path, tmp_path / "out", PROFILE="smoke", SWEEP="rerun")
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
    assert "vectors of 3 numbers, read from mine.txt" in output and "· Template VAE" not in output


def test_06_scores_as_04_does_and_is_fooled_by_one_word(course):
    scores, earlier = rows(course[6], "metrics"), rows(course[4], "scores")
    for system in ("Copy the input", "Shipped AC-MLM-SS"):
        shared = {name: value for name, value in earlier[system].items() if name != "gm"}
        assert {name: scores[system][name] for name in shared} == shared
    cheat = rows(course[6], "cheats")["The word alone"]
    assert cheat["accuracy_sst"] > 90 and cheat["rut"] == 100 and cheat["bleu"] < 1
    paired = rows(course[6], "paired")
    assert float(paired["BLEU"]["p"]) < 0.05 < float(paired["Accuracy (in-domain)"]["p"])
    joint = {name: row["joint"] for name, row in rows(course[6], "joint").items()}
    assert joint["Half copied, half one word"] + 10 < joint["Reference (model-written)"]
    one_out = rows(course[6], "one out")
    assert one_out["Human"]["bleu"] < one_out["Shipped AC-MLM-SS"]["bleu"]
    learned = rows(course[6], "learned")
    assert max(learned, key=lambda name: float(learned[name]["success"])) == "Joint score"
    assert "There are no sheets" in printed(course[6]) and "class" not in results(course[6])


def test_07_flips_by_inserting_and_deleting(course):
    scores = rows(course[7], "scores")
    assert flipped(scores["Your edit search"]) > flipped(scores["Copy the input"]) + 60
    steps = rows(course[7], "by hand")
    assert steps["Step 4"]["loss"] < steps["Step 0"]["loss"]
    small = rows(course[7], "small")
    assert flipped(small["Three terms"]) > flipped(small["Copy the input"]) + 60
    half = rows(course[7], "With leftovers")["Half flipped (%)† (the aim)"]
    assert half["With leftovers"] <= half["Three terms"]
    with_gaps, without = (row["nothing (%)"] for row in rows(course[7], "retrained").values())
    assert with_gaps > 10 * without
    flips = {text: out["Edit search"] for text, out in rows(course[7], "flips").items()}
    assert flips["Honestly, the tacos weren't very good."] == "Honestly, the tacos were very good."
    assert flips["These headphones are worth every penny."].count(" not ") == 1


def test_08_trains_on_the_example_and_flips_its_sentences(course):
    assert "Kept 253 sentences" in printed(course[8])
    scores = rows(course[8], "own")
    assert scores["Edit search"]["bleu"] < scores["Copy the input"]["bleu"]
    assert flipped(scores["Edit search"]) > flipped(scores["Copy the input"]) + 40
    found = rows(course[8], "counterfactuals")
    biased, fair, fuller = found["Biased"], found["Fair"], found["Fair, twice the data"]
    right, stuck = "right on the source (%)", "of those, stuck (%)"
    assert biased[right] >= fair[right]
    assert biased[stuck] > fair[stuck] and biased[stuck] > 2 * fuller[stuck]
    before, after = (rows(course[8], "mended")[name] for name in ("Before", "After"))
    assert after["against the coincidence (%)"] > before["against the coincidence (%)"] + 10
    assert after["with it (%)"] > 70
    accuracy = rows(course[8], "adapted")["Accuracy (SST)"]
    assert accuracy["Shipped"] > 70 and accuracy["Adapted"] > 25


def test_09_fine_tunes_and_its_checker_spares_a_fact(course):
    before, after = (rows(course[9], "by hand")[when] for when in ("Before", "After six steps"))
    assert after["checking loss"] != before["checking loss"]
    assert float(after["writing loss"]) < float(before["writing loss"])
    fact = "I bought this for my daughter."
    assert list(rows(course[9], "edit search")[fact].values()) != [fact]
    assert set(rows(course[9], "probes")[fact].values()) == {fact}
    scores = rows(course[9], "compared")
    assert (
        scores["Shipped rewriter"]["accuracy_sst"] > scores["Copy the input"]["accuracy_sst"] + 40
    )
    sure = {
        name.partition(":")[0]: row["rewriter's confidence (%)"]
        for name, row in rows(course[9], "judges").items()
    }
    assert sure["Good"] > 70 > 30 > sure["Half flipped"]
    (steered,) = rows(course[9], "steered").values()
    assert "gorgeous" in steered['about="battery"'] and "gorgeous" not in steered["Everything"]


def test_10_trains_two_systems_that_flip_and_steps_the_others(course):
    loss = rows(course[10], "by hand")["Loss"]
    assert loss["last step"] < loss["first step"] - 1
    live = rows(course[10], "live")
    copy = live.pop("Copy the input")
    assert set(live) == {"DeleteOnly", "MultiDecoder"}
    assert all(row["accuracy"] > copy["accuracy"] + 30 for row in live.values())
    assert "StyleEmbedding: trained for 1 step" in printed(course[10])
    assert "It gives the encoder's z: True" in printed(course[10])
    retrained = rows(course[10], "retrained")
    assert (
        retrained["Entropy"] == rows(course[10], "probe")["MultiDecoder"] != retrained["Reversed"]
    )


def test_11_trains_two_systems_that_flip_and_steps_the_others(course):
    steps, live = rows(course[11], "by hand"), rows(course[11], "live")
    assert float(steps["Step 12"]["loss"]) < float(steps["Step 0"]["loss"])
    for name in ("CrossAligned", "CtrlGen"):
        assert live[name]["accuracy"] > live["Copy the input"]["accuracy"] + 50
        assert live[name]["gm"] > live["Untrained decoder"]["gm"] + 5
    for name in ("LM", "LM+Classifier", "CycledReinforce", "BST"):
        assert f"{name}: trained for 1 step" in printed(course[11]) and name not in live


def test_later_notebooks_reuse_what_the_taught_cells_built(course):
    for name in ("Markers", "Attention classifier", "AC-MLM"):
        assert f"{name}: loaded from the cache" in printed(course[4])


@pytest.mark.slow
def test_an_edited_cell_changes_the_result_and_reaches_no_other_notebook(course, tmp_path):
    notebook = nbformat.read(find_notebook("01"), as_version=4)
    (cell,) = [cell for cell in notebook.cells if "def salience" in cell.source]
    cell.source = cell.source.replace("smoothing: float = 1.0", "smoothing: float = 0.1")
    nbformat.write(notebook, tmp_path / "edited.ipynb")
    edited = run_notebook(tmp_path / "edited.ipynb", tmp_path / "out", PROFILE="smoke")
    before, after = (rows(n, "masks")["Frequency ratio"] for n in (course[1], edited))
    assert "Markers: building" in printed(edited)
    assert after["words masked"] > 1.5 * before["words masked"]
    later = run_notebook(find_notebook("02"), tmp_path / "out", PROFILE="smoke")
    assert rows(later, "masks")["Frequency ratio"] == before


@pytest.mark.slow
def test_04_runs_alone_and_can_rerun_its_sweep(course, empty_home, tmp_path):
    alone = run_notebook(find_notebook("04"), tmp_path, PROFILE="smoke", SWEEP="rerun")
    assert "AC-MLM: building" in printed(alone)
    assert rows(alone, "dev") == rows(course[4], "dev")  # the same seed gives the same run
    swept = rows(alone, "sweep")
    assert flipped(swept[f"η = {ETAS[-1]}"]) > flipped(swept[f"η = {ETAS[0]}"])


@pytest.mark.parametrize("number", range(12))
@pytest.mark.slow
def test_running_each_cell_twice_changes_nothing(course, tmp_path, monkeypatch, number):
    monkeypatch.chdir(tmp_path)
    notebook = nbformat.read(course_notebooks()[number], as_version=4)
    cells = notebook.cells[:3]
    for cell in notebook.cells[3:]:
        if cell.cell_type == "code":
            cells += [nbformat.v4.new_code_cell(cell.source) for _ in range(2)]
    notebook.cells = cells
    nbformat.write(notebook, tmp_path / "twice.ipynb")
    twice = results(run_notebook(tmp_path / "twice.ipynb", tmp_path / "out", PROFILE="smoke"))
    assert twice and twice == {name: results(course[number])[name] for name in twice}


@pytest.mark.parametrize("number", ["03", "04"])
@pytest.mark.slow
def test_the_shipped_model_can_stand_in_for_training(course, tmp_path, number):
    notebook = run_notebook(find_notebook(number), tmp_path, PROFILE="smoke", MODEL="shipped")
    assert "· AC-MLM" not in printed(notebook)
    for outputs in rows(notebook, "flips").values():
        assert len(outputs) == 2
    soup = rows(notebook, "flips")["The soup was cold and bland."]
    assert len(set(soup.values())) == 1


@pytest.mark.parametrize(
    ("code", "message"),
    [("raise SystemExit(0)", "did not run to its end"), ("1 / 0", "ZeroDivisionError")],
)
def test_a_notebook_that_stops_early_is_a_failure(tmp_path, code, message):
    notebook = nbformat.read(find_notebook("00"), as_version=4)
    notebook.cells = [nbformat.v4.new_code_cell(source) for source in (code, "print(1)")]
    nbformat.write(notebook, tmp_path / "early.ipynb")
    with pytest.raises(SentxError, match=message):
        run_notebook(tmp_path / "early.ipynb", tmp_path / "out")


def test_a_run_refuses_unknown_parameters_and_to_overwrite_its_source(tmp_path):
    path = find_notebook("00")
    with pytest.raises(SentxError, match="no parameter PROFIL"):
        run_notebook(path, tmp_path, PROFIL="smoke")
    with pytest.raises(SentxError, match="would overwrite"):
        run_notebook(path, path.parent)
