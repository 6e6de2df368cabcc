"""Several languages in one model, on hummed tunes. Each language hums in notes of its own."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import tunes
from beeps import encode
from numpy.testing import assert_allclose, assert_array_equal

from runtime import reference
from spikewake import Detector, fine_tune
from spikewake.data.batches import PLACE, Planner
from spikewake.data.corpus import CLIP, NO_LANGUAGE
from spikewake.data.gather import gather
from spikewake.data.sources import Sources
from spikewake.errors import ModelError, TrainingError
from spikewake.features.log_mel import features_of, measure_log_mel
from spikewake.model import Card, Model
from spikewake.model.stages import Sleep, pack_layers
from spikewake.recipe import Recipe
from spikewake.train.objective import overlap
from spikewake.train.output import Output
from spikewake.train.run import Run
from spikewake.train.trunk import load_trunk
from spikewake.word.api import train
from spikewake.word.extend import Extension
from spikewake.word.trainer import Trainer

CPU = torch.device("cpu")
WORDS = {
    "北京": ("zh", (0, 1, 0, 1)),
    "خيارات": ("ar", (3, 2, 3, 2)),
    "señal": ("es", (0, 3, 3, 0)),
    "上海": ("zh", (1, 1, 0, 0)),
}
TWIN = 0, 1, 0, 0
SPEECH = {
    "zh": [(0, 0), (1, 1, 1), (1, 0), (0, 0, 1, 1)],
    "ar": [(2, 2), (3, 3, 3), (2, 3), (3, 3, 2, 2)],
    "es": [(3, 0, 3), (0, 0, 3)],
}
FIRST = "北京", "خيارات"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("languages"), np.random.default_rng(0)
    folders = {word: [tunes.hum(rng, notes) for _ in range(14)] for word, (_, notes) in WORDS.items()}
    folders["twin"] = [tunes.hum(rng, TWIN) for _ in range(10)]
    for tag, phrases in SPEECH.items():
        folders[tag] = [np.concatenate([tunes.hum(rng, notes, 0.3) for notes in 2 * phrases]) for _ in range(8)]
    for name, sounds in folders.items():
        (root / name).mkdir()
        for number, sound in enumerate(sounds):
            (root / name / f"{number:02}.wav").write_bytes(encode(sound))
    return root


def recipe_for(words, steps, **branches):
    languages = [
        {"tag": WORDS[word][0], "speech": [WORDS[word][0]], "words": [{"text": word, "positives": [word]}]}
        for word in words
    ]
    languages[0]["words"][0]["twins"] = ["twin"]
    return tunes.recipe(
        languages=languages,
        branches={"layers": [{"width": 16, "filter_taps": 20}], "routed_after": 1, "embedding": True} | branches,
        batch={"words": 10, "part_words": 0},
        training={"steps": steps, "mining_rounds": 2},
        trigger={"false_accepts_per_hour": 1000},
    )


def trained_on(root, recipe, extension=None):
    sources = Sources([], []).with_languages(recipe, root)
    trained = train(sources, recipe, Run(root / "cache", lambda _: None), extension)
    return Model.from_bytes(trained.model.to_bytes())


@pytest.fixture(scope="module")
def model(root):
    return trained_on(root, recipe_for(FIRST, 500))


def hear(model, *phrases, pause_s=0.7):
    rng, detector = np.random.default_rng(1), Detector(model)
    edge = tunes.hum(rng, [], 0.5)
    sound = np.concatenate([edge, *(tunes.hum(rng, notes, pause_s) for notes in phrases), edge])
    return [(found.word, found.language) for found in detector.process(sound)]


def test_each_word_gives_one_detection_with_its_language(model):
    for word in FIRST:
        assert hear(model, *[WORDS[word][1]] * 3) == [(word, WORDS[word][0])] * 3
    assert hear(model, TWIN, *SPEECH["zh"], *SPEECH["ar"]) == []


def test_two_languages_in_one_breath(model):
    both = [WORDS[word][1] for word in FIRST]
    assert [word for word, _ in hear(model, *both, pause_s=0.08)] == [*FIRST]
    slow = replace(model, trigger=replace(model.trigger, sooner=0))
    assert [word for word, _ in hear(slow, *both, pause_s=0.08)] == [FIRST[0]]


def test_another_word_on_another_channel_is_no_echo(model):
    rng, sound = np.random.default_rng(1), np.zeros((56000, 3), np.int16)
    for channel, (word, start) in enumerate([(FIRST[0], 0), (FIRST[0], 1000), (FIRST[1], 14000)]):
        sound[start:, channel] = tunes.hum(rng, WORDS[word][1], 1.6)[: len(sound) - start]
    first, second = Detector(model, channels=3).process(sound)
    assert (first.word, second.word) == FIRST
    assert second.time - first.time < 1.2  # the refractory time


@pytest.mark.parametrize(("number", "tag"), [(0, "zh"), (1, "ar")])
def test_the_router_hears_the_language(model, number, tag):
    sound = tunes.hum(np.random.default_rng(3), 2 * SPEECH[tag][3])[:-8000]
    (stream := model.stream()).process(sound)
    logits = np.frombuffer(stream.language_logits(), np.int16)
    assert logits[number] > max(0, logits[1 - number])


def test_the_card_names_no_folder_and_the_branches_have_their_own_time_constants(model, root):
    assert (model.card.words, model.card.languages) == ([*FIRST], ["zh", "ar"])
    assert [(x.positives, x.twins) for x in Recipe.of_card(model.card).words] == [([], [])] * 2
    assert root.name.encode() not in model.to_bytes()
    assert (model.branches[0].layers[0].leak_q15 != model.branches[1].layers[0].leak_q15).all()
    assert all(router.embedding.any() for router in model.readout.routers)


@pytest.mark.parametrize("changes", [{}, {"router": False}, {"routed_after": 2}])
def test_the_integers_follow_the_floats(root, changes):
    recipe = recipe_for(FIRST, 60, **changes)
    training_set = gather(Sources([], []).with_languages(recipe, root), recipe, root / "cache", 1, pytest.fail)
    trainer = Trainer(recipe, load_trunk(recipe), training_set, Card([*FIRST], ["zh", "ar"]), CPU)
    for _ in range(60):
        trainer.step()
    with torch.no_grad():
        for router in trainer.network.main.routers:
            router.embedding.uniform_(-0.8, 0.8)  # or else it would be too faint to test
    model, sound = trainer.model(), tunes.chatter(np.random.default_rng(2), 12)
    features = torch.from_numpy(features_of(model.front_end, measure_log_mel(model.front_end, sound)[None]))
    floats = trainer.network.eval()(features)[0].logits[0].detach().numpy()
    assert np.abs(logits_of(model, sound) / 256 - floats).mean() < 0.15 * floats.std()


def logits_of(model, sound):
    return reference.logits_of(model, reference.input_spikes(model, sound))[0]


def test_a_language_and_then_a_word_are_added_and_the_old_branches_keep_every_bit(model, root):
    sound = tunes.chatter(np.random.default_rng(2), 12)
    for word, routers in [("señal", 3), ("上海", 3)]:
        extension = Extension(old := model)
        model = trained_on(root, extension.fit(recipe_for([word], 400)), extension)
        assert model.card.words == [*old.card.words, word]
        assert len(model.readout.routers) == routers
        assert pack_layers(model.all_layers[:-1]) == pack_layers(old.all_layers)
        assert model.trigger == old.trigger
        assert_array_equal(logits_of(model, sound)[:, :-1], logits_of(old, sound))
        assert hear(model, *(WORDS[x][1] for x in model.card.words)) == [(x, WORDS[x][0]) for x in model.card.words]
    assert [branch.language for branch in model.branches] == [0, 1, 2, 0]
    with pytest.raises(TrainingError, match='already knows "señal"'):
        Extension(model).fit(recipe_for(["señal"], 1))


def test_a_mistake_is_unlearned_by_its_own_branch_alone(root, tmp_path):
    """One branch was added later, and has another shape than the card's recipe gives.

    The model is `model` with seed 1, stored: its mistakes differ from one processor to the next.
    """
    model = Model.load(Path(__file__).with_name("two_languages.model"))
    extension, rng = Extension(model), np.random.default_rng(4)
    other_shape = recipe_for(["señal"], 1, layers=[{"width": 6}, {"width": 5, "adaptive": True}])
    model = trained_on(root, extension.fit(other_shape), extension)
    mistakes = [x for x in (tunes.hum(rng, (0, 3, 2, 3)) for _ in range(16)) if Detector(model).process(x)]
    assert len(mistakes) >= 3
    for number, sound in enumerate(mistakes):
        (tmp_path / f"{number}.wav").write_bytes(encode(sound))
    tuned = fine_tune(model, negatives=tmp_path, screen=False, cache=root / "cache").model
    assert sum(bool(Detector(tuned).process(sound)) for sound in mistakes) <= len(mistakes) // 4
    assert [word for word, _ in hear(tuned, *(WORDS[x][1] for x in FIRST))] == [*FIRST]
    assert pack_layers(tuned.layers) == pack_layers(model.layers)
    same = [pack_layers(a.layers) == pack_layers(b.layers) for a, b in zip(tuned.branches, model.branches, strict=True)]
    assert same == [True, False, True]


def test_the_frozen_floats_of_an_extension_are_the_model_s(model):
    extension = Extension(model)
    network = extension.network(extension.fit(recipe_for(["señal"], 1)), 1, 0)
    sound = tunes.chatter(np.random.default_rng(2), 12)
    features = torch.from_numpy(features_of(model.front_end, measure_log_mel(model.front_end, sound)[None]))
    floats = network(features)[0].activity[1].values[0].numpy()
    assert (floats == reference.routed(model, reference.input_spikes(model, sound))[0]).mean() > 0.95


def test_a_model_of_one_word_takes_more(trained, root):
    extension = Extension(trained)
    model = trained_on(root, extension.fit(recipe_for(["señal"], 5)), extension)
    sound = tunes.chatter(np.random.default_rng(2), 12)
    assert_array_equal(logits_of(model, sound)[:, :1], logits_of(replace(trained, sleep=Sleep()), sound))
    assert [x.tag for x in Recipe.of_card(Extension(model).model.card).languages] == ["en", "es"]
    with pytest.raises(ModelError, match="two layers"):
        Extension(replace(trained, layers=trained.layers[:1]))


def test_a_model_that_learned_by_another_rule_takes_more(trained):
    card = replace(trained.card, recipe=tunes.recipe(training={"rule": "dfa"}).for_card())
    assert Extension(replace(trained, card=card)).fit(recipe_for(["señal"], 1)).has_branches
    with pytest.raises(ModelError, match="do not match its recipe"):
        Extension(replace(trained, card=replace(card, recipe={})))


def test_more_words_than_the_runtime_holds_are_refused_before_training(model):
    words = [{"text": f"word {number}"} for number in range(255)]
    with pytest.raises(TrainingError, match="room for 256 words"):
        Extension(model).fit(tunes.recipe(languages=[{"tag": "es", "words": words}]))


def test_a_checkpoint_does_not_resume_on_another_model(model, root, tmp_path):
    other = replace(model, encoder=replace(model.encoder, coarse_q8=model.encoder.coarse_q8 + 1))
    for base, resumes in (model, False), (other, False), (model, True):
        recipe, said = (extension := Extension(base)).fit(recipe_for(["señal"], 2)), []
        sources = Sources([], []).with_languages(recipe, root)
        run = Run(root / "cache", said.append, Output(tmp_path / "a.model", True), keeps_checkpoint=True)
        train(sources, recipe, run, extension)
        assert any("resuming" in line for line in said) == resumes


@pytest.mark.parametrize(("balance", "share"), [(0, 0.1), (0.5, 0.25), (1, 0.5)])
def test_a_small_language_is_not_drowned(balance, share):
    recipe = recipe_for(FIRST, 1, balance=balance).changed(batch={"words": 2000, "speech": 2000, "mined": 0})
    takes = np.array([(0, 130, n, 0, True, False, -1, (40, 90)) for n in range(10)], CLIP)
    speech = np.array([(0, 9000, 0, 0, True, False, 0, (0, 0)), (0, 1000, 1, 1, True, False, 1, (0, 0))], CLIP)
    planner = Planner(recipe, [takes[1:], takes[:1]], speech, speech[:0])
    batch = planner.plan(np.random.default_rng(0), np.empty(0, PLACE))
    assert_allclose([batch.word[:2000].mean(), batch.language[2000:4000].mean()], share, atol=0.04)
    spoken = batch.language != NO_LANGUAGE
    assert not batch.absent[spoken, batch.language[spoken]].any()
    assert batch.absent[spoken].any(1).mean() > 0.5


def test_the_orthogonality_loss_sees_only_what_branches_have_in_common():
    a, b = torch.from_numpy(np.random.default_rng(0).poisson(1, (2, 20, 100, 8))).float()
    assert overlap([a]) == 0
    assert overlap([a, b]) < 0.002 < 0.1 < overlap([a, a.flip(2)])
