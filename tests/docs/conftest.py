"""A reader who follows a page, in a folder of stand-in audio, with every training cut short."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tunes
from beeps import encode
from click.testing import CliRunner
from conftest import CHECKOUT

from docs.pages import blocks_of, commands_of
from spikewake.cli import main
from spikewake.recipe import Recipe

EXAMPLE = CHECKOUT / "examples" / "alexa.wav"
SHORT = {
    "training": {"steps": 2, "epochs": 0, "mining_rounds": 0},
    "augment": {"word_variants": 1, "spliced": 0},
    "synthesis": {"takes": 2, "voices": ["broken.onnx"]},  # so only espeak-ng speaks, and nothing is downloaded
}


@pytest.fixture(scope="session")
def audio(tmp_path_factory):
    """The files that the pages speak of. They are linked to, so that all pages share one cache."""
    root, rng = tmp_path_factory.mktemp("audio"), np.random.default_rng(0)
    tunes.write_commands(root / "speech-commands", speakers=10)
    folders = {
        "takes": [tunes.hum(rng, tunes.WORD) for _ in range(3)],
        "takes/北京": [tunes.hum(rng, tunes.WORD) for _ in range(3)],
        "takes/背景": [tunes.hum(rng, tunes.COMMANDS["down"])],
        "speech/en": [tunes.chatter(rng, 4) for _ in range(4)],
        "speech/zh": [tunes.chatter(rng, 4) for _ in range(4)],
        "noise": [rng.normal(0, 1000, 48000).astype(np.int16)],
        "rooms": [(20000 * rng.uniform(-1, 1, 400) * 0.9 ** np.arange(400)).astype(np.int16)],
    }
    for name, sounds in folders.items():
        (root / name).mkdir(parents=True)
        for number, sound in enumerate(sounds):
            (root / name / f"{number}.wav").write_bytes(encode(sound))
    for name in ("takes", "speech"):
        shutil.copytree(root / name, root / f"other-{name}")
    for copy in ("speech.wav", "speech/alexa.wav"):
        shutil.copy(EXAMPLE, root / copy)
    (root / "transcripts.tsv").write_text("speech/alexa.wav\tIt is getting dark in here. Alexa, turn on the lights.\n")
    (root / "broken.onnx").touch()
    return root


@pytest.fixture
def _short_trainings(monkeypatch, tmp_path, tmp_path_factory):
    from_table = Recipe.from_table.__func__

    def shortened(cls, table, *name):
        table = from_table(cls, table, *name).model_dump()
        return from_table(cls, table | {key: table[key] | changes for key, changes in SHORT.items()})

    monkeypatch.setattr(Recipe, "from_table", classmethod(shortened))
    monkeypatch.setattr("spikewake.word.summary.has_failed", lambda _: False)  # two steps learn nothing
    monkeypatch.setattr(  # nor to score the word above any other sound
        "spikewake.word.fine_tuning.tuning.true_words", lambda _, __, sounds, ___: np.zeros((2, len(sounds)), bool)
    )
    monkeypatch.setattr("platformdirs.user_data_path", lambda _: tmp_path / "data")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path_factory.getbasetemp() / "manual-cache")
    monkeypatch.delenv("SPIKEWAKE_CACHE", raising=False)


@pytest.fixture
def follow(audio, _short_trainings, missing, monkeypatch, tmp_path):
    """Runs a page's blocks from top to bottom."""
    monkeypatch.chdir(tmp_path)
    for path in (*audio.iterdir(), EXAMPLE.parent):
        Path(path.name).symlink_to(path)
    Path("kept").mkdir()
    Path("kept/mistake.wav").write_bytes(encode(tunes.chatter(np.random.default_rng(1), 2)))
    runner = CliRunner(env={"OPENBLAS_NUM_THREADS": None}, catch_exceptions=False)

    def need(program):
        if not shutil.which(program):
            missing(f"{program} is not installed")

    def run(program, *arguments):
        if program == "spikewake":
            expanded = [str(x) for word in arguments for x in (Path().glob(word) if "*" in word else [word])]
            result = runner.invoke(main, expanded)
            assert result.exit_code == 0, f"{arguments}\n{result.output}"
        else:
            need(program)
            subprocess.run([program, *arguments], check=True)

    def follow(text, **names):
        if "train" in text:
            need("espeak-ng")
        for language, code, _ in filter(lambda block: block.is_run, blocks_of(text)):
            if language == "sh":
                for command in commands_of(code):
                    run(*command)
            elif language == "python":
                exec(code, dict(names))
            elif language == "toml":
                Path(code.split()[1]).write_text(code, "utf-8")
            elif language == "c":
                Path("snippet.c").write_text(code, "utf-8")
                run("cc", "-std=c99", "-Werror", "-fsyntax-only", "-Iwake", f"-I{CHECKOUT / 'runtime'}", "snippet.c")

    return follow
