import pytest
import tunes
from toy_speech import all_sound_is_speech

from spikewake.data.gather import gather
from spikewake.train.output import Output
from spikewake.train.run import Run
from spikewake.word.api import train


@pytest.fixture(scope="package", autouse=True)
def _tunes_are_speech():
    with all_sound_is_speech():
        yield


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return tunes.write_corpus(tmp_path_factory.mktemp("tunes"))


@pytest.fixture(scope="session")
def training_set_for(corpus):
    return lambda recipe: gather(tunes.sources(corpus), recipe, corpus / "cache", 1, pytest.fail)


@pytest.fixture(scope="session")
def run_training(corpus):
    @all_sound_is_speech()  # `trained` is made before the fixtures of this package
    def run_training(recipe, out, say=lambda _: None):
        return train(tunes.sources(corpus), recipe, Run(corpus / "cache", say, Output(out, True))).model

    return run_training


@pytest.fixture(scope="session")
def trained(run_training, tmp_path_factory):
    recipe = tunes.recipe(training={"steps": 400, "mining_rounds": 3}, trigger={"false_accepts_per_hour": 100})
    return run_training(recipe, tmp_path_factory.mktemp("trained") / "tune.model")
