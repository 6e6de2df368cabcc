"""Prints the shipped models beside Porcupine, microWakeWord and openWakeWord: recall in thirteen conditions, and
false accepts. All hear the same samples. The first run clones Picovoice's wake-word benchmark, and downloads the
default negatives (765 MB).

\b
pip install ".[train]" pymicro-wakeword==2.5.0 pyopen-wakeword==1.1.0
pip install --no-deps pvporcupine==1.9.5
python benchmarks/peers.py
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import click
import peers_audio
from peers_engines import PEERS, Peer, PeerStream
from runs import heading, line
from tqdm import tqdm

from spikewake import Model
from spikewake.cli import options
from spikewake.detector import FLUSH_SAMPLES
from spikewake.errors import AudioError, ModelError, SpikewakeError
from spikewake.evaluate.conditions import STANDARD_CONDITIONS
from spikewake.evaluate.inputs import Inputs
from spikewake.evaluate.measure import measure
from spikewake.evaluate.rates import rate_interval
from spikewake.evaluate.sources import read_recordings
from spikewake.evaluate.streams import LEAD_IN_SAMPLES
from spikewake.files.fingerprints import spread
from spikewake.units import SAMPLE_RATE

SHIPPED = [word.replace(" ", "-") + size for word in peers_audio.TEST_TAKES for size in ("-small", "-large")]
SEED = 0
Audio = dict[str, list[Path]]  # by the roles of `Inputs`, less the positives


class Row(NamedTuple):
    takes: int
    hits: list[int]  # in each standard condition
    false_accepts: int
    hours: float


def measure_ours(model: Model, word: str, takes: list[Path], audio: Audio) -> tuple[Row, list[str]]:
    """With the warnings, and the files that were skipped."""
    result = measure(
        model, {word: takes}, **audio, snrs_db=[], conditions=STANDARD_CONDITIONS, seed=SEED, progress=True
    )
    found = result.words[word]
    if len(found.conditions) < len(STANDARD_CONDITIONS):
        raise AudioError("the negatives hold no speech, which three of the conditions need")
    row = Row(
        len(found.takes), [x.hits for x in found.conditions.values()], found.negatives.false_accepts, result.hours
    )
    return row, [*result.warnings, *(f"Skipped {message}" for message in result.skipped.values())]


def measure_peer(peer: Peer, word: str, takes: list[Path], audio: Audio) -> Row:
    """On the streams that `measure` builds."""
    inputs = Inputs({word: takes}, **audio)
    environment = inputs.environment(SEED, with_talkers=True)
    streams, hits, count = [PeerStream(peer, word) for _ in STANDARD_CONDITIONS], [0] * len(STANDARD_CONDITIONS), 0
    for stream in streams:
        stream.hear(environment.hiss(LEAD_IN_SAMPLES))
    for recording, numbers in read_recordings(_shown(inputs["positives"], peer), word, inputs.skip):
        for take, number in zip(recording.takes, numbers, strict=True):
            count += 1
            for index, mixture in enumerate(environment.mixtures(take, number, STANDARD_CONDITIONS)):
                first, last = (streams[index].clock + edge for edge in mixture.hit_window)
                hits[index] += any(first < clock <= last for clock in streams[index].hear(mixture.samples))

    stream, pieces = PeerStream(peer, word), environment.without_word(_shown(inputs["negatives"], peer), inputs.skip)
    accepts, hours = sum(len(stream.hear(piece.samples)) for piece in pieces), stream.clock / SAMPLE_RATE / 3600
    return Row(count, hits, accepts + len(stream.hear(environment.hiss(FLUSH_SAMPLES))), hours)


def _shown(paths: list[Path], peer: Peer) -> Iterator[Path]:
    return iter(tqdm(paths, peer.name, leave=False, unit="file", disable=None))


def choose_audio(
    word: str, negatives: Sequence[Path], noise: Sequence[Path], reverb: Sequence[Path], most_negatives: int | None
) -> tuple[Audio, list[str]]:
    """With notes on what it chose."""
    default_negatives, default_noise = ([], []) if negatives else peers_audio.downloaded_negatives_and_noise(word)
    files = peers_audio.files_of(negatives or default_negatives)
    if not (unheard := [path for path in files if not peers_audio.was_learned_from(path)]):
        raise AudioError("the shipped models learned from every speaker of these negatives")
    notes = []
    if len(unheard) < len(files):
        notes.append("The negatives leave out the LibriSpeech speakers whom our models were trained or tuned on.")
    if negatives:
        notes.append("The negatives are your own, and were not searched for the words.")
    if not noise:
        kind = "from Speech Commands, whose noise our models met in training" if default_noise else "pink"
        notes.append(f"The noise is {kind}. Give --noise for other noise.")
    if not reverb:
        notes.append("The rooms are simulated. Give --reverb for measured ones.")
    audio = {
        "negatives": list(spread(unheard, most_negatives or len(unheard))),
        "talkers": [path for path in unheard if peers_audio.is_librispeech(path)],  # sentences, and not single words
        "noise": peers_audio.files_of(noise or default_noise),
        "reverb": list(reverb),
    }
    return audio, notes


def false_accepts(count: int, hours: float) -> tuple[str, str]:
    return f"{count / hours:.2f} ({count} in {hours:.2f} h)", "{:.2f} to {:.2f}".format(*rate_interval(count, hours))


def table_line(word: str, engine: str, row: Row) -> str:
    recalls = [100 * hits / row.takes for hits in row.hits]
    cells = *(f"{recall:.0f}" for recall in recalls), f"{mean(recalls):.1f}"
    return line(word, engine, row.takes, *cells, *false_accepts(row.false_accepts, row.hours))


def models_by_word(sources: Sequence[str]) -> dict[str, dict[str, Model]]:
    models: dict[str, dict[str, Model]] = {}
    for source in sources:
        model = Model.load(source)
        if not (words := [word for word in model.card.words if word in peers_audio.TEST_TAKES]):
            raise ModelError(f"{source} knows none of the benchmark's words: {', '.join(peers_audio.TEST_TAKES)}")
        for word in words:
            models.setdefault(word, {})[source] = model
    return models


@click.command(help=__doc__)
@click.option("--recordings", type=click.Path(exists=True, file_okay=False, path_type=Path), help="A local clone.")
@options.folders("--negatives", "Audio without the words, in place of the download.")
@options.folders("--noise", "[default: that of the download, or with --negatives, pink noise]")
@options.folders("--reverb", "Impulse responses for the condition `room`.  [default: simulated rooms]")
@click.option("--model", "sources", multiple=True, default=SHIPPED, help="It repeats.  [default: the shipped ones]")
@click.option("--peer", "names", multiple=True, type=click.Choice(list(PEERS)), default=list(PEERS), help="It repeats.")
@click.option("--takes", "most_takes", type=click.IntRange(1), help="Use only so many of each word.")
@click.option("--negative-files", "most_negatives", type=click.IntRange(1), help="Use only so many.")
def main(
    recordings: Path | None,
    negatives: tuple[Path, ...],
    noise: tuple[Path, ...],
    reverb: tuple[Path, ...],
    sources: tuple[str, ...],
    names: tuple[str, ...],
    most_takes: int | None,
    most_negatives: int | None,
) -> None:
    peers = [PEERS[name] for name in names if PEERS[name].is_installed()]
    for peer in (PEERS[name] for name in names if PEERS[name] not in peers):
        click.echo(f"{peer.name} is left out: {peer.package}=={peer.version} is not installed. See --help.", err=True)
    notes = ["Recall is in %, on the test takes only. Our models trained on other speakers of the same collection."]
    try:
        models, recordings = models_by_word(sources), recordings or peers_audio.cloned_recordings()
        takes = {word: peers_audio.held_out_takes(recordings, word) for word in models}
        chosen = {word: choose_audio(word, negatives, noise, reverb, most_negatives) for word in models}
        columns = [condition.name for condition in STANDARD_CONDITIONS]
        click.echo(heading("Word", "Engine", "Takes", *columns, "Mean", "False accepts an hour", "95% interval"))
        for word, (audio, about_audio) in chosen.items():
            its_takes = list(spread(takes[word], most_takes or len(takes[word])))
            notes += about_audio
            for source, model in models[word].items():
                row, warnings = measure_ours(model, word, its_takes, audio)
                click.echo(table_line(word, f"`{source}`", row))
                notes += warnings
            for peer in (peer for peer in peers if word in peer.words):
                click.echo(table_line(word, peer.name, measure_peer(peer, word, its_takes, audio)))
    except (SpikewakeError, OSError) as fault:
        raise click.ClickException(str(fault)) from None
    click.echo("\n" + "\n".join(dict.fromkeys(notes)))


if __name__ == "__main__":
    main()
