"""A recipe: every choice that shapes a model, read from TOML. docs/reference/recipe-keys.md explains each key."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from spikewake.errors import ModelError, RecipeError
from spikewake.model import Card
from spikewake.model.names import DEFAULT_SIZE, SIZES, Size
from spikewake.model.words import MOST_BRANCHES, MOST_WORDS
from spikewake.recipe import trunks
from spikewake.recipe.reading import merged, read_table
from spikewake.recipe_tables import (
    AugmentRecipe,
    BatchRecipe,
    BranchesRecipe,
    EncoderRecipe,
    ForWordsRecipe,
    FrontEndRecipe,
    LanguageRecipe,
    LanguageTag,
    LayerRecipe,
    ListenerRecipe,
    PhonesRecipe,
    ReadoutRecipe,
    SearchRecipe,
    SilenceRecipe,
    SleepRecipe,
    SynthesisRecipe,
    Table,
    TeacherRecipe,
    TrainingRecipe,
    TriggerRecipe,
    TrunkRecipe,
    WordRecipe,
)

LARGE_DEFAULT = "default-large"
# Checkpoints are named by how a recipe differs from this, so it stays when the small trunk changes.
_DEFAULT_LAYERS = [*(LayerRecipe(width=width) for width in (80, 96, 96)), trunks.TOP_LAYER]


class Recipe(Table):
    language: LanguageTag = "en"
    languages: list[LanguageRecipe] = Field([], max_length=MOST_BRANCHES)
    credits: list[str] = Field([])
    front_end: FrontEndRecipe = FrontEndRecipe()
    encoder: EncoderRecipe = EncoderRecipe()
    layers: list[LayerRecipe] = Field(_DEFAULT_LAYERS, min_length=1, max_length=8)
    readout: ReadoutRecipe = ReadoutRecipe()
    branches: BranchesRecipe = BranchesRecipe()
    listener: ListenerRecipe = ListenerRecipe()
    silence: SilenceRecipe = SilenceRecipe()
    sleep: SleepRecipe = SleepRecipe()
    trigger: TriggerRecipe = TriggerRecipe()
    batch: BatchRecipe = BatchRecipe()
    augment: AugmentRecipe = AugmentRecipe()
    synthesis: SynthesisRecipe = SynthesisRecipe()
    trunk: TrunkRecipe = TrunkRecipe()
    for_words: ForWordsRecipe = ForWordsRecipe()
    teacher: TeacherRecipe = TeacherRecipe()
    phones: PhonesRecipe = PhonesRecipe()
    search: SearchRecipe = SearchRecipe()
    training: TrainingRecipe = TrainingRecipe()

    @property
    def words(self) -> list[WordRecipe]:
        return [word for language in self.languages for word in language.words]

    @property
    def has_branches(self) -> bool:
        return bool(self.languages and self.branches.layers)

    @property
    def step_frames(self) -> int:
        """Frames from one score to the next."""
        return self.encoder.pool * math.prod(layer.stride for layer in self.layers)

    @property
    def step_s(self) -> float:
        return self.step_frames * self.front_end.hop_ms / 1000

    @property
    def window_steps(self) -> int:
        """Scores in one window of a batch."""
        return max(1, round(self.batch.seconds / self.step_s))

    def language_number(self, tag: str) -> int:
        """Its place in `languages`, or -1."""
        return next((number for number, language in enumerate(self.languages) if language.tag == tag), -1)

    def encoder_steps(self, seconds: float) -> int:
        return math.ceil(round(1000 * seconds / (self.encoder.pool * self.front_end.hop_ms), 6))

    @model_validator(mode="before")
    @classmethod
    def _defaults_that_follow_other_keys(cls, table: Any) -> Any:
        """A network of one's own has no trunk, a trunk brings its shapes, and branches replace the top one."""
        if not isinstance(table, dict):
            return table
        trunk = _on_trunk(table, DEFAULT_SIZE).get("trunk", {"model": ""})
        if isinstance(trunk, dict) and "model" in trunk:
            trunk = trunk | {"model": trunks.current_name(trunk["model"], table.get("layers"))}
        name = trunk.get("model", TrunkRecipe().model) if isinstance(trunk, dict) else ""
        shapes: dict[str, Any] = {"layers": _DEFAULT_LAYERS}
        if isinstance(name, str) and (trunks.is_shipped(name) or (name and "layers" not in table)):
            with suppress(ModelError):  # training names the fault; a recipe may be read before its trunk is made
                shapes = trunks.shapes_of(trunks.open_trunk(name))
                trunk = dict.fromkeys(["layers", "frozen"], max(len(shapes["layers"]) - 1, 1)) | trunk
        layers = shapes["layers"][:-1] if table.get("languages") else shapes["layers"]
        return shapes | {"layers": layers} | table | {"trunk": trunk}

    @model_validator(mode="after")
    def _check_languages(self) -> Self:
        for names in ([language.tag for language in self.languages], [word.text for word in self.words]):
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f'languages has "{twice[0]}" twice')
        if self.languages and not 0 < len(self.words) <= MOST_WORDS:
            raise ValueError(f"languages must have 1 to {MOST_WORDS} words in all")
        if self.languages and self.training.whole_clips:
            raise ValueError('with languages, training.loss must not be "clip"')
        if not self.has_branches:
            return self
        if self.branches.routed_after > len(self.layers):
            raise ValueError("branches.routed_after must not exceed the number of layers")
        if self.listener.layers or self.silence.mute_after_s or self.silence.reset_every_s:
            raise ValueError("a model with branches can have no listener, muting or soft reset")
        if self.training.rule != "bptt" or any(x.stride > 1 for x in (*self.layers, *self.branches.layers)):
            raise ValueError('with branches, training.rule must be "bptt", and every stride must be 1')
        return self

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.trunk.model and self.trunk.layers > len(self.layers):
            raise ValueError("trunk.layers must not exceed the number of layers")
        if self.encoder.cepstra > self.front_end.bands:
            raise ValueError("encoder.cepstra must not exceed front_end.bands")
        if self.listener.layers and any(layer.stride > 1 for layer in (*self.layers, *self.listener.layers)):
            raise ValueError("with a listener, every layer's stride must be 1")
        if self.listener.layers and self.encoder_steps(self.listener.past_s) > 255:
            raise ValueError("listener.past_s must not exceed 255 steps")
        if self.training.rule != "bptt" and any(layer.stride > 1 for layer in self.layers):
            raise ValueError(f'with training.rule = "{self.training.rule}", every layer\'s stride must be 1')
        if self.training.whole_clips and (self.listener.layers or self.readout.window != self.window_steps):
            raise ValueError(
                f'training.loss = "clip" needs readout.window = {self.window_steps}, all of batch.seconds, '
                "and no listener"
            )
        if self.search.weight and (self.listener.layers or self.languages or self.training.rule != "bptt"):
            raise ValueError('a search needs training.rule = "bptt", and no listener or languages')
        if self.trigger.hold * self.step_s > self.batch.seconds / 4:
            raise ValueError("trigger.hold must not span more than a quarter of batch.seconds")
        for layers in (self.layers, self.listener.layers, self.branches.layers):
            inputs = [5 * self.front_end.microphones * self.front_end.bands, *(layer.width for layer in layers)]
            if sum((x.taps * n + x.recurrent * x.width) * x.width for x, n in zip(layers, inputs, strict=False)) > 25e6:
                raise ValueError("layers must not hold more than 25 million weights")
        early, late = (ms / 1000 for ms in self.training.answer_ms)
        if not (early >= -0.3 and late <= 0.5 and late - early >= self.step_s):
            raise ValueError(f"training.answer_ms must lie in -300 to 500 and span a step ({1000 * self.step_s:g} ms)")
        return self

    def changed(self, **tables: dict[str, Any]) -> Self:
        """The same recipe, with some keys of these tables replaced."""
        table = self.model_dump()
        return self.from_table(table | {name: table[name] | changes for name, changes in tables.items()})

    def sized(self, size: Size) -> Self:
        """The same recipe on the shipped trunk of this size."""
        if self.trunk.model == _checked(size):
            return self
        return self.on_trunk(size)

    def on_trunk(self, name: str) -> Self:
        """The same recipe on another shipped trunk, which brings its own network."""
        table = self.model_dump(exclude={"layers": True, "trunk": {"layers", "frozen"}})
        if self.trunk.model not in (*SIZES, *trunks.EARLIER_DEFAULTS) or self != self.from_table(table):
            raise RecipeError("the recipe has its own layers or trunk, so its size cannot be chosen")
        usual = self.from_table({"trunk": {"model": self.trunk.model}}).model_dump(include={"front_end", "encoder"})
        table = {key: x for key, x in table.items() if x != usual.get(key)}  # the other trunk brings its own
        return self.from_table(table | {"trunk": table["trunk"] | {"model": name}})

    def with_word(self, word: str) -> Self:
        """The same recipe, with this as the one word of its one language."""
        languages = [{"tag": self.language, "words": [{"text": word, "spellings": self.synthesis.spellings}]}]
        return self.from_table(self.model_dump() | {"languages": languages})

    def with_spelling(self, word: str, spelling: str) -> Self:
        """The same recipe, with this as the way to say the word."""
        table = self.model_dump()
        entries = [x for language in table["languages"] for x in language["words"] if x["text"] == word]
        for entry in entries or [table["synthesis"]]:
            entry["spellings"] = [spelling]
        return self.from_table(table)

    def for_card(self) -> dict[str, Any]:
        """Without the folders, which would tell where the user's files are, and what the model does not use."""
        unused = ["languages", "branches"] * (not self.languages) + ["teacher"] * (not self.teacher.model)
        unused += ["for_words"] * (self.for_words == ForWordsRecipe()) + ["search"] * (not self.search.weight)
        table = self.model_dump(mode="json", exclude={"credits", *unused})
        for name in table.keys() & {"trunk", "teacher"}:
            table[name]["model"] = Path(table[name]["model"]).name
        table["synthesis"]["voices"] = [Path(voice).name for voice in self.synthesis.voices]
        for language in table.get("languages", ()):
            del language["speech"]
            language["words"] = [
                {key: x[key] for key in ("text", "spellings", "synthesised")} for x in language["words"]
            ]
        return table

    @classmethod
    def of_card(cls, card: Card) -> Self:
        recipe = cls.from_table(card.recipe, "the model's recipe")
        if "quick" not in card.recipe.get("synthesis", {}) and any("Kokoro" in credit for credit in card.credits):
            recipe = recipe.changed(synthesis={"quick": False})
        is_before_dropout = recipe.trunk.drops and "dropout" not in card.recipe.get("trunk", {})
        return recipe.changed(trunk={"dropout": 0}) if is_before_dropout else recipe

    @classmethod
    def from_table(cls, table: dict[str, Any], name: str = "the recipe") -> Self:
        try:
            return cls.model_validate(table)
        except ValidationError as faults:
            raise RecipeError(f"{name}: " + "; ".join(map(_describe, faults.errors()))) from None

    @classmethod
    def resolve(
        cls,
        source: Self | str | os.PathLike[str],
        size: Size | None = None,
        language: str | None = None,
        spellings: Sequence[str] = (),
        voices: Sequence[str] = (),
        ignored: Sequence[str] = (),
    ) -> Self:
        """A recipe, or the one that `load` opens, with the choices that a training takes beside it."""
        recipe = cls.load(source, size or DEFAULT_SIZE) if isinstance(source, str | os.PathLike) else source
        table = (recipe.sized(size) if size else recipe).model_dump()
        texts = {"spellings": spellings, "voices": voices, "ignored": ignored}
        table["synthesis"] |= {key: list(given) for key, given in texts.items() if given}
        return cls.from_table(table | {"language": language or recipe.language})

    @classmethod
    def load(cls, source: str | os.PathLike[str], size: Size = DEFAULT_SIZE) -> Self:
        """Opens a shipped recipe by its name, or else a file. The size is that of one that leaves its network open."""
        table = _on_trunk(read_table(source), _checked(size))
        if "layers" not in table and isinstance(trunk := table.get("trunk"), dict) and trunk.get("model") == "large":
            table = merged(read_table(LARGE_DEFAULT), table)
        return cls.from_table(table, str(source))


def _checked(size: Size) -> Size:
    if size not in SIZES:
        raise RecipeError(f'the size must be "small" or "large", not {size!r}')
    return size


def _on_trunk(table: dict[str, Any], size: Size) -> dict[str, Any]:
    """Gives the trunk of this size to a recipe that names none, and has no network of its own."""
    trunk = table.get("trunk", {})
    if table.keys() & {"front_end", "encoder", "layers"} or not isinstance(trunk, dict):
        return table
    return table | {"trunk": {"model": size} | trunk}


def _describe(fault: Any) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    if fault["type"] == "extra_forbidden":
        return f"unknown key {key}"
    return ": ".join(filter(None, [key, fault["msg"].removeprefix("Value error, ")]))
