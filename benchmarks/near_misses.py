"""Counts how many takes of a word's held-out near misses an engine accepts.

    python benchmarks/near_misses.py WORD FOLDER -- ENGINE ARGUMENTS {}

The engine gets a 16 kHz WAV file in place of {}, and prints a JSON line with a `time` for each detection.
The stream is made once, and stays in FOLDER, so that every engine hears the same.
"""

import json
import subprocess
from collections import Counter
from pathlib import Path

import click
import numpy as np
import platformdirs

from spikewake.audio.wav import wav_bytes
from spikewake.recipe import Recipe
from spikewake.synthesis.accents import pronounced
from spikewake.synthesis.language import Language
from spikewake.synthesis.script import WordScript
from spikewake.synthesis.synthesiser import Synthesiser
from spikewake.units import SAMPLE_RATE

SEED = 20_240  # training's is 0
TAKES, TAKES_OF_ONE, KOKORO_ONE_IN = 2, 48, 6
PAUSE = round(2.5 * SAMPLE_RATE)  # longer than any engine stays deaf after a detection
PEAK, HISS = 8000, 10  # -12 and -70 dBFS


def make_stream(word: str, only: str | None, tag: str, cache: Path, wav: Path) -> None:
    """Beside it go each take's phrase and start."""
    recipe, rng = Recipe().model_copy(update={"language": tag}), np.random.default_rng(SEED)
    speakers = Synthesiser(word, recipe, cache, 1, lambda text: click.echo(text, err=True)).speakers(rng)
    script, parts, takes = WordScript([word], Language(tag), rng), [np.zeros(PAUSE)], []
    phrases, kokoro_one_in = ([only] * TAKES_OF_ONE, 2) if only else (np.repeat(script.held_out, TAKES), KOKORO_ONE_IN)
    for number, phrase in enumerate(map(str, phrases), 1):
        if line := pronounced(only, Language(tag), 0, rng) if only else script.tried(phrase, 0):
            name = "kokoro" if number % kokoro_one_in == 0 and "kokoro" in speakers else "piper"
            if name not in speakers:
                raise click.ClickException("the stream needs Piper's voices")
            samples = speakers[name](line)
            takes.append({"phrase": phrase, "speaker": name, "start": sum(map(len, parts)) / SAMPLE_RATE})
            parts += [PEAK * samples / np.abs(samples).max(), np.zeros(PAUSE)]
    stream = np.concatenate(parts)
    wav.parent.mkdir(parents=True, exist_ok=True)
    wav.write_bytes(wav_bytes((stream + rng.normal(0, HISS, len(stream))).round().astype(np.int16)[None]))
    wav.with_suffix(".json").write_text(json.dumps(takes))


@click.command(help=__doc__)
@click.argument("word")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("engine", nargs=-1)
@click.option("--phrase", help="In place of the held-out near misses, as for a phrase of `train --not`.")
@click.option("--language", default="en")
@click.option("--cache", type=click.Path(path_type=Path), envvar="SPIKEWAKE_CACHE")
def main(
    word: str, folder: Path, engine: tuple[str, ...], phrase: str | None, language: str, cache: Path | None
) -> None:
    wav = folder / f"{'-'.join((phrase or word).split())}-{language}.wav"
    if not wav.with_suffix(".json").exists():
        make_stream(word, phrase, language, cache or platformdirs.user_cache_path("spikewake"), wav)
    if not engine:
        return
    takes = json.loads(wav.with_suffix(".json").read_text())
    done = subprocess.run([part.replace("{}", str(wav)) for part in engine], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise click.ClickException(f"the engine exited with {done.returncode}")
    times = [json.loads(line)["time"] for line in done.stdout.splitlines()]
    accepted = {max(0, int(n) - 1) for n in np.searchsorted([take["start"] for take in takes], times)}
    phrases = Counter(takes[n]["phrase"] for n in sorted(accepted))
    print(json.dumps({"word": word, "accepted": len(accepted), "of": len(takes), "phrases": phrases}))


if __name__ == "__main__":
    main()
