"""The training package, on synthetic pages."""

from pathlib import Path

import numpy as np
import pytest

from pagegate.extraction.selection.model import load_model


@pytest.fixture(scope="module")
def training():
    pytest.importorskip("lightgbm")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.syspath_prepend(Path(__file__).parents[2])
        import training.fit
        import training.labels

    return training


@pytest.fixture(scope="module")
def examples(training):
    return [create_example(training, year) for year in range(24)]


@pytest.fixture(scope="module")
def unseen_measurements(training):
    return create_example(training, 99).measurements


@pytest.fixture(scope="module")
def saved_model_scores(training, examples, unseen_measurements, tmp_path_factory):
    model_path = tmp_path_factory.mktemp("training") / "model.npz"
    training.fit.fit_model(examples).save(model_path)
    return load_model(model_path).score_blocks(unseen_measurements)


def create_example(training, year):
    paragraphs = [f"On day {day} of year {year} the float rose with the water." for day in range(15)]
    notices = "".join(f"<div class=notice>Offer {day} ends soon</div>" for day in range(15))
    html = f"<div><p>{'<p>'.join(paragraphs)}</div><div>{notices}</div>"
    row = {"url": f"https://{year}.example/", "html": html, "truth": "\n".join(paragraphs)}
    return training.examples.create_example(row)


def test_menu_block_is_not_labeled_with_article_words(training):
    blocks = ["Tides", "Shop", "Tides", "The ebb runs for six hours.", "Next: the ebb runs late", "Notes", "Notes"]
    labels = training.labels.label_blocks(blocks, "Tides\nThe ebb runs for six hours.\n\nNotes")
    assert labels.tolist() == [0, 0, 1, 1, 0, 1, 0]


@pytest.mark.slow
def test_trained_model_classifies_unseen_page(saved_model_scores):
    assert (saved_model_scores > 0.5).tolist() == [True] * 15 + [False] * 15


@pytest.mark.slow
def test_training_is_deterministic(training, examples, unseen_measurements, saved_model_scores):
    assert np.array_equal(training.fit.fit_model(examples).score_blocks(unseen_measurements), saved_model_scores)
