"""Prints the tables of typed phrases, at their default thresholds.

\b
apt install flite espeak-ng; pip install ".[train]" soundfile soxr
python benchmarks/typed.py CORPUS referee.py --words --phrases --commands --takes --speed

The referee makes the streams and counts the hits. The trunk runs once for all the phrases that hear one stream, and
each is then judged by a trigger of its own. The commands' voices are synthetic, and no trunk was trained on them.
"""

import itertools
import re
import resource
import runpy
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from statistics import mean, median

import click
import corpus as lists
import numpy as np
from peers import false_accepts
from runs import heading, line
from wordfreq import top_n_list

from spikewake import AudioError, Detector, Model, PhraseWarning, TextError, _runtime
from spikewake.audio import read_blocks
from spikewake.audio.samples import to_int16
from spikewake.model import STEP
from spikewake.model.words import MOST_WORDS
from spikewake.text import guessed, pronounce
from spikewake.text.phones import VOWELS
from spikewake.units import SAMPLE_RATE, Array

WAKE, TELEPHONE = list(lists.WORDS.values()), ["operator", "think engine", "voyager"]
PHRASES, SYLLABLES, VOCABULARY, GREETINGS = 200, range(2, 6), slice(200, 20_000), ("hey", "okay", "hello", "hi")
PAIRS = (
    ("lights on", "lights off"),
    ("volume up", "volume down"),
    ("open the blinds", "close the blinds"),
    ("start the timer", "stop the timer"),
    ("turn on the fan", "turn off the fan"),
    ("lock the door", "unlock the door"),
    ("play music", "pause music"),
    ("next song", "previous song"),
    ("make it warmer", "make it cooler"),
    ("kitchen lights", "bedroom lights"),
)
TEMPOS = 0.85, 1, 1.2
TAKES, TAKES_HEARD_IN = 3, ("clean", "10dB", "room-10dB", "0dB")
Piece = tuple[Array, tuple[int, int] | None]  # sound, and the word's span in it


class Alone:
    """Typed models of one word each, which hear one stream and do not compete."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._streams = []
        for first in range(0, len(models), MOST_WORDS):
            some = models[first : first + MOST_WORDS]
            chains = tuple(x._replace(word=n) for n, model in enumerate(some) for x in model.readout.chains)
            joined = replace(some[0], readout=replace(some[0].readout, words=len(some), chains=chains))
            self._streams.append((_runtime.Stream(joined.to_bytes()), len(some)))
        self._triggers, self._steps = [models[0].stream() for _ in models], 0
        self._step, self._lead_in = models[0].step_samples, models[0].front_end.window - models[0].front_end.hop

    def hear(self, sound: Array) -> list[Array]:
        """The times at which each fired."""
        samples = to_int16(sound.clip(-1, 1))
        logits = np.hstack([np.frombuffer(x.logits(samples), np.int16).reshape(-1, n) for x, n in self._streams])
        times = (self._lead_in + self._step * (self._steps + 1 + np.arange(len(logits)))) / SAMPLE_RATE
        self._steps += len(logits)
        own = zip(self._triggers, np.ascontiguousarray(logits.T), strict=True)
        return [times[np.frombuffer(trigger.process_logits(x), STEP)["fired"] != 0] for trigger, x in own]


class Bench:
    def __init__(self, corpus: Path, script: str, split: str, every: int, size: str) -> None:
        self.typed = partial(Model.from_text, size=size)
        self.corpus, self.referee, self.split, self.every = corpus, runpy.run_path(script), split, every
        self.conditions = self.referee["WITH_WORD"] | self.referee["HARDER"]

    def streams(self, word: str):
        return self.referee["Streams"](self.corpus, [word], self.split, self.split, 0)

    def outcomes(self, models: Sequence[Model], pieces: Iterable[Piece]) -> Array:
        """[models, takes]: whether each heard each."""
        alone, fired, spans, at = Alone(models), [], [], 0
        for sound, span in pieces:
            fired.append(alone.hear(sound))
            spans += [[(at + edge) / SAMPLE_RATE for edge in span]] if span else []
            at += len(sound)
        found = [[{"word": "", "time": x} for x in np.concatenate(own)] for own in zip(*fired, strict=True)]
        return np.array([[self.referee["score_hits"](own, "", [span])["hits"] for span in spans] for own in found])

    def false_accepts(self, models: Sequence[Model]) -> tuple[Array, Array]:
        """Each one's count, and its hours: those of the split's speech whose transcript does not hold its word."""
        rows = [x for x in lists.rows(self.corpus, self.split) if x["path"].startswith("speech/")][:: self.every]
        alone, counts, hours = Alone(models), np.zeros(len(models), int), np.zeros(len(models))
        for row in (rows[n] for n in np.random.default_rng(0).permutation(len(rows))):
            sound, text = self.referee["read"](self.corpus / row["path"]), re.sub(r"[^\w']+", " ", row["text"].lower())
            counted = np.array([model.card.words[0] not in text for model in models])
            counts += counted * [len(times) for times in alone.hear(sound)]
            hours += counted * len(sound) / SAMPLE_RATE / 3600
        return counts, hours

    @cached_property
    def drawn(self) -> tuple[list[Model], int]:
        """Phrases that get no warning, and how many were drawn to find them."""
        models = []
        for count, phrase in enumerate(draw_phrases(np.random.default_rng(self.split == "test")), 1):
            with warnings.catch_warnings():
                warnings.simplefilter("error", PhraseWarning)
                try:
                    models.append(self.typed(phrase))
                except (PhraseWarning, TextError):
                    continue
            if len(models) == PHRASES:
                return models, count
        raise click.ClickException("nearly every phrase gets a warning")


def syllables(phrase: str) -> int:
    return sum(phone in VOWELS for word in pronounce(phrase)[0] for phone in word)


def draw_phrases(rng: np.random.Generator) -> Iterator[str]:
    """One word, a greeting and a word, or two words, from among the commoner ones."""
    words, seen = [word for word in top_n_list("en", VOCABULARY.stop)[VOCABULARY] if word.isascii()], set()
    words = [word for word in words if word.isalpha() and len(word) > 2]
    for kind in itertools.islice(itertools.cycle(range(3)), 100 * PHRASES):
        first, last = (words[n] for n in rng.integers(len(words), size=2))
        phrase = (last, f"{rng.choice(GREETINGS)} {last}", f"{first} {last}")[kind]
        if phrase not in seen and not guessed(phrase) and syllables(phrase) in SYLLABLES:
            seen.add(phrase)
            yield phrase


def print_words(bench: Bench) -> None:
    models, usual = {word: bench.typed(word) for word in (*WAKE, *TELEPHONE)}, list(bench.referee["WITH_WORD"])
    harder, rows = ("drawn-out", "far", "pause"), []

    def heard(word: str, condition: str) -> Array:
        return bench.outcomes([models[word]], bench.streams(word).with_word(bench.conditions[condition]))[0]

    print(heading("Word", "Takes", *usual, "Mean", *harder))
    for word in WAKE:
        each = [heard(word, name) for name in usual]
        recalls = [100 * own.mean() for own in each]
        rows.append([*recalls, mean(recalls), *(100 * heard(word, x).mean() for x in harder[:2])])
        paused = f"{100 * heard(word, 'pause').mean():.1f}" if " " in word else ""
        print(line(word, len(each[0]), *(f"{x:.1f}" for x in rows[-1]), paused), flush=True)
    print(line("Their mean", "", *(f"{x:.1f}" for x in np.mean(rows, 0)), ""))
    print(heading("Telephone word", "Takes", "clean"))
    for word in TELEPHONE:
        print(line(word, len(own := heard(word, "clean")), f"{100 * own.mean():.1f}"), flush=True)
    counts, hours = bench.false_accepts(list(models.values()))
    print(heading("Word", "False accepts an hour", "95% interval"))
    for word, *measured in zip(models, counts, hours, strict=True):
        print(line(word, *false_accepts(*measured)))
    print(line("The four words, pooled", *false_accepts(counts[: len(WAKE)].sum(), hours[: len(WAKE)].sum())))


def print_phrases(bench: Bench) -> None:
    models, drawn = bench.drawn
    counts, hours = bench.false_accepts(models)
    rates, lengths = counts / hours, np.array([syllables(model.card.words[0]) for model in models])
    print(
        f"\n{drawn - len(models)} of {drawn} phrases were warned of or refused. The speech has {hours.max():.2f} hours."
    )
    print(heading("Syllables", "Phrases", "Median an hour", "Nine in ten", "Mean", "With at most 2", "The worst"))
    for name, chosen in (*((n, lengths == n) for n in SYLLABLES), ("All", lengths > 0)):
        if len(own := rates[chosen]):
            worst = models[np.where(chosen, rates, -1).argmax()].card.words[0]
            figures = (f"{x:.2f}" for x in (np.median(own), np.quantile(own, 0.9, method="inverted_cdf"), own.mean()))
            print(line(name, len(own), *figures, f"{np.mean(own <= 2):.0%}", f"{worst}, {own.max():.1f}"))


def spoken(text: str, folder: Path) -> Iterator[tuple[str, Array]]:
    """Each take with its synthesiser."""
    file = folder / "take.wav"
    for tempo in TEMPOS:
        stretch, speed = f"duration_stretch={1 / tempo:.2f}", str(round(160 * tempo))
        flite = (
            ["flite", "-voice", x, "--setf", stretch, "-t", text, "-o", file] for x in ("slt", "awb", "rms", "kal16")
        )
        espeak = (["espeak-ng", "-v", x, "-s", speed, "-w", file, text] for x in ("en-us", "en-us+f3"))
        for command in (*flite, *espeak):
            subprocess.run(command, check=True)
            yield command[0], np.concatenate([block[0] for block in read_blocks(file)]) / 32768


def print_commands(bench: Bench) -> None:
    """A take is named wrongly if any other command fires in it."""
    commands, rng = list(itertools.chain(*PAIRS)), np.random.default_rng(0)
    detector, streams = Detector(bench.typed(commands)), bench.streams(WAKE[0])
    tallies: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    mistakes = Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        for command in commands:
            for voices, take in spoken(command, Path(folder)):
                sound = np.pad(take / 2, SAMPLE_RATE)
                noise = streams.noise(len(sound), rng) * take.std() / 2 / 10 ** (10 / 20)
                for condition, added in ("clean", 0), ("10dB", noise):
                    mixed = (sound + added + rng.normal(0, bench.referee["HISS"], len(sound))).clip(-1, 1)
                    named = {found.word for found in detector.process(mixed) + detector.flush()}
                    mistakes.update(f"{other} for {command}" for other in named - {command})
                    tallies[voices, condition]["wrongly" if named - {command} else "rightly" if named else "not"] += 1
    print(heading("Synthetic voices", "Condition", "Takes", "Named rightly", "Named wrongly", "Not heard"))
    for key, tally in tallies.items():
        print(line(*key, tally.total(), *(f"{tally[x] / tally.total():.1%}" for x in ("rightly", "wrongly", "not"))))
    print("\nThe commonest mistakes:", "; ".join(f"{x} ({n})" for x, n in mistakes.most_common(5)) or "none")


def print_takes(bench: Bench) -> None:
    """Each voice that has more than three takes gives its first three, and is judged on its others."""
    print(heading("Word", "Voices", "Refused", "Other takes", *(f"{x}, typed and suited" for x in TAKES_HEARD_IN)))
    typed_models, suited_models = [], []
    for word in WAKE:
        streams, typed, voices, models = bench.streams(word), bench.typed(word), defaultdict(list), {}
        for row in lists.rows(bench.corpus, bench.split):
            if row["text"] == word and row["speaker"] and row["path"].startswith("wake/"):
                voices[row["speaker"]].append(row["path"])
        if not (voices := {voice: paths for voice, paths in voices.items() if len(paths) > TAKES}):
            continue
        for voice, paths in voices.items():
            try:
                models[voice] = bench.typed(word, takes=[bench.corpus / path for path in paths[:TAKES]])
            except AudioError:
                models[voice] = typed
        given = {path for paths in voices.values() for path in paths[:TAKES]}
        streams.index = [row for row in streams.index if row["path"] not in given]
        rows = [x for x in streams.index if (x["split"], x["text"]) == (bench.split, word) and x["path"][:5] == "wake/"]
        cells = []
        for condition in TAKES_HEARD_IN:
            heard = bench.outcomes([typed, *models.values()], streams.with_word(bench.conditions[condition]))
            speakers = np.resize([row["speaker"] for row in rows], heard.shape[1])  # dev has each take thrice
            own = speakers == np.array(list(models))[:, None]
            cells.append(f"{100 * heard[0, own.any(0)].mean():.1f}, {100 * heard[1:][own].mean():.1f}")
        print(line(word, len(voices), sum(x is typed for x in models.values()), own.sum(), *cells), flush=True)
        typed_models += [typed] * len(models)
        suited_models += models.values()
    print(heading("A model for each voice", "False accepts an hour, pooled"))
    counts, hours = (x.reshape(2, -1).sum(1) for x in bench.false_accepts(typed_models + suited_models))
    for name, *measured in zip(("Typed", "Suited"), counts, hours, strict=True):
        print(line(name, false_accepts(*measured)[0]))


def cold_seconds(text: str) -> tuple[float, float]:
    """Of the clock and of the CPU, for a whole process."""
    program = "import sys; from spikewake import Detector, Model; Detector(Model.from_text(sys.argv[1]))"
    started, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-c", program, text], check=True)
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def print_speed(bench: Bench) -> None:
    print(heading("From a cold process, the median of 5", "Seconds", "Of CPU"))
    for text in "hey marble", "hey zorblax":  # the dictionary lacks the second
        print(line(text, *(f"{median(x):.2f}" for x in zip(*(cold_seconds(text) for _ in range(5)), strict=True))))
    samples = to_int16((0.05 * bench.streams(WAKE[0]).talk(300 * SAMPLE_RATE, np.random.default_rng(0))).clip(-1, 1))
    phrases, seconds = [model.card.words[0] for model in bench.drawn[0]], defaultdict(list)
    detectors = {count: Detector(bench.typed(phrases[:count])) for count in (1, 10, 100)}
    for _, (count, detector) in itertools.product(range(3), detectors.items()):
        started = time.process_time()
        detector.process(samples)
        seconds[count].append((time.process_time() - started) * 3600 * SAMPLE_RATE / len(samples))
    print(heading("Phrases", "CPU seconds an hour of unbroken speech, the least of 3", "Beside one"))
    for count, own in seconds.items():
        print(line(count, f"{min(own):.2f}", f"{min(own) / min(seconds[1]):.2f}"))


PARTS = {
    "words": print_words,
    "phrases": print_phrases,
    "commands": print_commands,
    "takes": print_takes,
    "speed": print_speed,
}


@click.command(help=__doc__)
@lists.argument
@click.argument("script", metavar="REFEREE", type=click.Path(exists=True, dir_okay=False))
@click.option("--words", is_flag=True, help="Recall and false accepts of the words that have real takes.")
@click.option("--phrases", is_flag=True, help="False accepts of 200 phrases that get no warning.")
@click.option("--commands", is_flag=True, help="Twenty home commands in one model.")
@click.option("--takes", is_flag=True, help="What three takes of a real voice gain and cost.")
@click.option("--speed", is_flag=True, help="The cold start, and a hundred phrases beside one.")
@click.option("--size", type=click.Choice(["large", "small"]), default="large", show_default=True)
@click.option("--split", type=click.Choice(["test", "dev"]), default="dev", show_default=True)
@click.option("--every", type=click.IntRange(1), default=1, help="Takes only every so many files of speech.")
def main(corpus: Path, script: str, split: str, every: int, size: str, **parts: bool) -> None:
    if not any(parts.values()):
        raise click.UsageError(f"choose among {', '.join(f'--{name}' for name in PARTS)}")
    bench = Bench(corpus, script, split, every, size)
    for name, part in PARTS.items():
        if parts[name]:
            part(bench)


if __name__ == "__main__":
    main()
