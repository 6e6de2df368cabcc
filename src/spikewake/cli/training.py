"""Carries out a request of `spikewake train`. It needs the extra `train`."""

import os
import re
import tempfile
from pathlib import Path

import platformdirs
from tqdm import tqdm

from spikewake.cli.own_word import complete, write_samples
from spikewake.cli.terminal import print_line
from spikewake.cli.train_request import Request
from spikewake.errors import TrainingError
from spikewake.model import Model
from spikewake.recipe import Recipe, shipped_recipes
from spikewake.train import ending, processes, refine, run
from spikewake.train.extend import Extension
from spikewake.train.material import Sources, Word
from spikewake.train.trunk import load_trunk


def _say(text: str) -> None:
    if os.environ.get("RANK", "0") == "0":
        with tqdm.external_write_mode():
            print_line(text, err=True)


def _output(request: Request, name: str) -> Path:
    """Finds a path that cannot be written now, and not after the training."""
    out = request.out or Path(re.sub(r"[\s/\\]+", "-", name).lstrip(".-") + ".model")
    if out.exists() and not request.force:
        raise TrainingError(f"{out} exists; choose another --out, or pass --force to replace it")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as fault:
        raise TrainingError(f"cannot write {out}: {fault.strerror}") from None
    return out


def _report(model: Model, out: Path, has_failed: bool = False) -> None:
    verdict = ", but it failed" if has_failed else ""
    print_line(f"wrote {out}{verdict}: {out.stat().st_size} bytes, threshold {model.threshold:.3f}")


def _sources(request: Request, text: str, language: str = "") -> Sources:
    word = Word(text, request.positives, request.dev_positives, language=language)
    return Sources([word], request.negatives, request.dev_negatives, request.noise, request.rooms, request.phones)


def _recipe(request: Request) -> Recipe:
    recipe = Recipe.load(request.recipe_source or ("commands" if request.data else "default"))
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
    out = _output(request, f"{Path(request.base).stem}+{text}" if request.base else text)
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
        model = run.train(sources, recipe, out, cache, device, _say, request.keep_checkpoint, extension)
    if model:
        _report(model, out, ending.has_failed(model))


def _refine(request: Request, original: Model, cache: Path) -> None:
    text = request.word or original.card.words[0]
    out = _output(request, f"{text}-refined")
    with processes.joined(request.device) as device:
        model = refine.refine(original, _sources(request, text), out, cache, device, _say)
    if model:
        _report(model, out)


def carry_out(request: Request) -> None:
    cache = request.cache or platformdirs.user_cache_path("spikewake")
    if request.start:
        _refine(request, Model.load(request.start), cache)
    elif request.samples:
        write_samples(request.word or "", _recipe(request), request.samples, cache, _say)
    else:
        _train(request, _recipe(request), cache)
