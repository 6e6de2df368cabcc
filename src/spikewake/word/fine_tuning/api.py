"""`fine_tune`. It needs the extra `train`."""

from typing import Any

from spikewake.data.sources import WordSources
from spikewake.errors import TrainingError
from spikewake.model import Model, Size
from spikewake.model.words import as_in_card
from spikewake.train.options import FilePath, Folders, Options, Strings, model_of, paths_of, texts_of, word_of
from spikewake.train.result import Trained, checked_result
from spikewake.word.fine_tuning.summary import describe_fine_tuning
from spikewake.word.fine_tuning.tuning import fine_tuned


def fine_tune(
    model: Model | FilePath,
    word: str | None = None,
    positives: Folders = (),
    *,
    ignored: Strings = (),
    voices: Strings = (),
    size: Size | None = None,
    **options: Any,
) -> Trained:
    """Teaches a model to ignore its false accepts, which are given as `negatives`, or phrases. The threshold stays.

    Args:
        model: A model, a shipped model's name, or a file.
        word: Which of the model's words `positives` holds, if it has several.
        positives: Takes of the word, which it rehearses beside the templates in its card. Some are held out, to
            judge its recall.
        ignored: Phrases that must not wake it. They are synthesised, and so is the word, to rehearse it.
        voices: Those that say them, as in `train_word`.
        size: That of a shipped wake word, as in `Model.load`.
        **options: Those of `Options`, but for `phones` and `dev_negatives`.

    Raises:
        TrainingError: It would cost over 2 points of recall, or the negatives hold only the word. Nothing is written.
    """
    chosen, original = Options(**options), model_of(model, size)
    words, takes = original.card.words, paths_of(positives)
    if chosen.phones or paths_of(chosen.dev_negatives):
        raise TrainingError("fine-tuning keeps the model's recipe and threshold, so it takes no phones or dev audio")
    if takes and not word and len(words) > 1:
        raise TrainingError(f"name the word that --positives holds; the model knows {', '.join(words)}")
    sources = chosen.sources(WordSources(as_in_card(original.card, word_of(word)) if word else words[0], takes))
    with chosen.run() as run:
        trained = None
        if tuned := fine_tuned(original, sources, run, texts_of(ignored), texts_of(voices)):
            lines = list(describe_fine_tuning(tuned.card.figures["refined"]))
            trained = Trained(tuned, tuned.card.figures, lines, run.save(tuned, None))
        return checked_result(trained, run)
