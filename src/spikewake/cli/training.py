"""Carries out a request of `spikewake train`. It needs the extra `train`."""

import os
import re
from pathlib import Path

import platformdirs
from tqdm import tqdm

from spikewake.cli.own_word import complete, write_samples
from spikewake.cli.terminal import print_line
from spikewake.cli.train_request import Request
from spikewake.data.sources import Sources, Word
from spikewake.errors import TrainingError
from spikewake.model import Model
from spikewake.recipe import Recipe, shipped_recipes
from spikewake.train import fine_tuning, processes, run, summary
from spikewake.train.extend import Extension
from spikewake.train.output import Output
from spikewake.train.trunk import load_trunk


def _say(text: str) -> None:
    if os.environ.get("RANK", "0") == "0":
        with tqdm.external_write_mode():
            print_line(text, err=True)


def _output(request: Request, name: str) -> Output:
    return Output(request.out or Path(re.sub(r"[\s/\\]+", "-", name).lstrip(".-") + ".model"), request.force)


def _report(model: Model, output: Output, has_failed: bool = False) -> None:
    """The exit status is 0 only if a good model is where it was asked for."""
    verdict, written = ", but it failed" if has_failed else "", output.written
    print_line(f"wrote {written}{verdict}: {written.stat().st_size} bytes, threshold {model.threshold:.3f}")
    if has_failed:
        raise TrainingError("the training failed" + f", so {output.path} is left as it was" * (written != output.path))
    if written != output.path:
        raise TrainingError(f"another program wrote {output.path} during the training, so this model is in {written}")


def _sources(request: Request, text: str, language: str = "") -> Sources:
    word = Word(text, request.positives, request.dev_positives, language=language)
    return Sources([word], request.negatives, request.dev_negatives, request.noise, request.rooms, request.phones)


def _recipe(request: Request) -> Recipe:
    recipe = Recipe.load(request.recipe_source or ("commands" if request.data else "default"))
    recipe = recipe.sized(request.size) if request.size else recipe
    chosen = {"spellings": request.spellings, "voices": request.voices}
    recipe = recipe.changed(synthesis={key: list(values) for key, values in chosen.items() if values})
    recipe = Recipe.from_table(recipe.model_dump() | {"language": request.language or recipe.language})
    request.check_with(recipe)
    return recipe


def _fitted(recipe: Recipe, word: str | None, extension: Extension) -> Recipe:
    if word:
        languages = [{"tag": recipe.language, "words": [{"text": word, "spellings": recipe.synthesis.spellings}]}]
        recipe = Recipe.from_table(recipe.model_dump() | {"languages": languages})
    return extension.fit(recipe)


def _train(request: Request, recipe: Recipe, cache: Path) -> None:
    recipe_file = Path(request.recipe_source or "")
    text = request.word or ("commands" if request.data else recipe_file.stem)
    extension = Extension(Model.load(request.base)) if request.base else None
    name = f"{text}-large" if request.size == "large" else text
    output = _output(request, f"{Path(request.base).stem}+{text}" if request.base else name)
    recipe = _fitted(recipe, request.word, extension) if extension else recipe
    load_trunk(recipe)  # a misfit is found before any audio is made or read
    sources = _sources(request, text, recipe.language)
    if request.data:
        sources = sources.with_word_folders(request.data, _say)
    elif not request.word:
        root = Path() if request.recipe_source in shipped_recipes() else recipe_file.parent
        sources = sources.with_languages(recipe, root)
    with processes.joined(request.device) as device:
        if not request.data:
            with processes.one_first_on_each_machine():
                sources, recipe = complete(sources, recipe, cache, _say)
        model = run.train(
            sources,
            recipe,
            output.path,
            cache,
            device,
            _say,
            request.keep_checkpoint,
            extension,
            output.save,
            request.screen,
        )
    if model:
        _report(model, output, summary.has_failed(model))


def _refine(request: Request, original: Model, cache: Path) -> None:
    words = original.card.words
    if request.positives and not request.word and len(words) > 1:
        raise TrainingError(f"name the word that --positives holds; the model knows {', '.join(words)}")
    text = request.word or words[0]
    output = _output(request, f"{text if request.word or len(words) == 1 else Path(request.start or '').stem}-refined")
    with processes.joined(request.device) as device:
        model = fine_tuning.fine_tuned(original, _sources(request, text), cache, device, _say, request.screen)
    if model:
        output.save(model)
        _report(model, output)


def carry_out(request: Request) -> None:
    cache = request.cache or platformdirs.user_cache_path("spikewake")
    if request.start:
        _refine(request, Model.load(request.start), cache)
    elif request.samples:
        write_samples(request.word or "", _recipe(request), request.samples, cache, _say)
    else:
        _train(request, _recipe(request), cache)
