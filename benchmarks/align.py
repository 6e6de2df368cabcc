"""Finds where each phone lies in the corpus's wake words and in its English speech, for `--phones`.

pip install pocketsphinx
python benchmarks/align.py CORPUS phones.tsv

It takes about 17 minutes on one core. About one file in eight has an unknown word or does not align, and is left out.
"""

import csv
import re
from pathlib import Path

import click
import corpus as lists
import numpy as np
from pocketsphinx import Decoder
from tqdm import tqdm

from spikewake.audio.pieces import read_pieces

FRAME_S = 0.01


def align(decoder: Decoder, samples: np.ndarray, text: str) -> list[tuple[float, float, str]]:
    """One pass finds the words, and a second their phones. Raises RuntimeError if either fails."""

    def hear() -> None:
        decoder.start_utt()
        try:
            decoder.process_raw(samples.tobytes(), full_utt=True)
        finally:
            decoder.end_utt()

    decoder.set_align_text(re.sub("[^a-z' ]", " ", text.lower()))
    hear()
    decoder.set_alignment()
    hear()
    phones = decoder.get_alignment().phones()
    return [(FRAME_S * phone.start, FRAME_S * (phone.start + phone.duration), phone.name) for phone in phones]


@click.command()
@lists.argument
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
def main(corpus: Path, out: Path) -> None:
    with (corpus / "index.tsv").open(encoding="utf-8", newline="") as index:
        rows = [
            row for row in csv.DictReader(index, delimiter="\t") if (row["split"], row["language"]) == ("train", "en")
        ]
    rows = [row for row in rows if row["text"] and row["path"].startswith(("speech/", "wake/"))]
    rng = np.random.default_rng(0)
    decoder = Decoder(samprate=16000, bestpath=False, loglevel="FATAL", lm=None, topn=2, ds=2)
    with out.open("x", encoding="utf-8") as file:
        for row in tqdm(rows, disable=None):
            samples = next(read_pieces(corpus / row["path"]))[0]
            dithered = (samples + rng.normal(0, 2, len(samples))).clip(-32767, 32767).astype(np.int16)
            try:
                phones = align(decoder, dithered, row["text"])
            except RuntimeError:
                continue
            file.writelines(f"{corpus / row['path']}\t{start:.2f}\t{end:.2f}\t{name}\n" for start, end, name in phones)


if __name__ == "__main__":
    main()
