"""A recipe: every choice that shapes a model, read from TOML. docs/recipes.md explains each key."""

import math
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, Strict, ValidationError, model_validator

from spikewake.errors import RecipeError

SHIPPED = Path(__file__).parent / "recipes"


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("write the lower bound first")
    return pair


Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, le=4096)]
_Decibels = Annotated[float, Field(ge=-120, le=120)]
_Level = Annotated[float, Field(ge=-120, le=0)]
_Bound = TypeVar("_Bound")
_Span = Annotated[tuple[_Bound, _Bound], Strict(False), AfterValidator(_ordered)]  # TOML has lists, not tuples


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class FrontEndRecipe(_Table):
    filters: Literal["mel", "gammatone"] = "mel"
    bands: int = Field(40, ge=1, le=128)
    microphones: int = Field(1, ge=1, le=2)
    window_ms: int = Field(25, ge=2, le=32)
    hop_ms: int = Field(10, ge=2, le=32)
    low_hz: float = Field(60, ge=0, le=8000)
    high_hz: float = Field(7600, ge=0, le=8000)
    smooth: bool = True
    floor_rise_db_per_s: float = Field(5, ge=0, le=1000)
    floor_fall_db_per_s: float = Field(45, ge=0, le=1000)
    floor_minimum_dbfs: float = Field(-75, ge=-110, le=0)
    floor_margin_db: float = Field(-6, ge=-90, le=24)
    floor_subtracted: Share = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.hop_ms > self.window_ms:
            raise ValueError("hop_ms must not exceed window_ms")
        if self.low_hz >= self.high_hz:
            raise ValueError("low_hz must be below high_hz")
        if self.bands * self.microphones > 128:
            raise ValueError("two microphones allow at most 64 bands")
        return self


class EncoderRecipe(_Table):
    kind: Literal["residual", "threshold"] = "residual"
    cepstra: int = Field(0, ge=0, le=128)
    coarse_db: float = Field(4.5, ge=0.1, le=24)
    fine_db: float = Field(1.6, ge=0.05, le=24)
    learning_rate: float = Field(5e-5, ge=0, le=1)
    contrast_db: float = Field(2.2, ge=0, le=24)
    pool: int = Field(3, ge=1, le=16)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind == "residual" and self.fine_db >= self.coarse_db:
            raise ValueError("fine_db must be below coarse_db")
        return self


class LayerRecipe(_Table):
    width: int = Field(96, ge=1, le=2048)
    taps: int = Field(1, ge=1, le=16)
    stride: int = Field(1, ge=1, le=16)
    filter_taps: int = Field(12, ge=1, le=24)
    batch_norm: bool = True
    gain: float = Field(3, gt=0, le=32)
    levels: int = Field(15, ge=1, le=31)
    leak: _Span[float] = (0.05, 0.5)
    learn_leak: bool = True
    threshold: float = Field(1, ge=0.01, le=100)
    learn_threshold: bool = False
    reset: Literal["subtract", "zero"] = "subtract"
    recurrent: bool = False
    adaptive: bool = False
    surrogate_slope: float = Field(3, gt=0, le=100)
    surrogate_reach: float = Field(64, gt=0, le=64)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.stride > self.taps:
            raise ValueError("stride must not exceed taps, or some inputs would never be seen")
        if not 0 < self.leak[0] <= self.leak[1] < 1:
            raise ValueError("leak must lie between 0 and 1")
        return self


class ReadoutRecipe(_Table):
    window: int = Field(4, ge=1, le=255)
    gain: float = Field(1, gt=0, le=100)
    hidden: int = Field(0, ge=0, le=1024)
    dropout: float = Field(0, ge=0, lt=1)

    @property
    def spike_unit(self) -> float:
        """What one spike in the window is worth to the first weights."""
        return self.gain / self.window


class TriggerRecipe(_Table):
    hold: int = Field(3, ge=1, le=100)
    smoothing_ms: float = Field(0, ge=0, le=2000)
    refractory_s: float = Field(1.2, ge=0, le=10)
    false_accepts_per_hour: float = Field(0.8, ge=1e-6, le=1000)


class ListenerRecipe(_Table):
    layers: list[LayerRecipe] = Field([], max_length=8)
    readout: ReadoutRecipe = ReadoutRecipe()
    negative_weight: float = Field(0.5, gt=0)
    wakes_per_hour: float = Field(200, ge=1e-6, le=3000)
    past_s: float = Field(1.2, gt=0, le=10)
    awake_s: float = Field(0.4, gt=0, le=10)


class SilenceRecipe(_Table):
    quiet_spikes_per_s: float = Field(2500, ge=0, le=50_000)
    mute_after_s: float = Field(0, ge=0, le=10)
    reset_every_s: float = Field(0, ge=0, le=10)
    reset_after_s: float = Field(1, ge=0, le=10)
    reset_keeps: float = Field(0.8, ge=0, le=0.999)


class SleepRecipe(_Table):
    after_s: float = Field(0.9, ge=0, le=10)
    past_steps: int = Field(2, ge=0, le=16)
    margin_db: float = Field(2.8, ge=0, le=48)


class BatchRecipe(_Table):
    seconds: float = Field(2.22, ge=1, le=10)
    words: int = Field(12, ge=1, le=4096)
    even_words: bool = True
    first_folder: Share = 0
    part_words: Count = 4
    speech: Count = 18
    mined: Count = 12
    noise: Count = 2
    hiss: Count = 0


class AugmentRecipe(_Table):
    word_variants: int = Field(24, ge=0, le=256)
    speed: float = Field(0.12, ge=0, le=0.3)
    rooms: Share = 0.35
    tempo: float = Field(0.22, ge=0, le=0.5)
    warp_bands: float = Field(1.4, ge=0, le=8)
    colour_db: float = Field(3, ge=0, le=12)
    level_dbfs: _Span[_Level] = (-56, -12)
    hiss_dbfs: _Span[_Level] = (-100, -58)
    noise: Share = 0.7
    snr_db: _Span[_Decibels] = (-6, 20)
    babble: Share = 0.1
    speech_before: Share = 0.35
    speech_after: Share = 0.15
    gap_ms: _Span[Annotated[float, Field(ge=-200, le=1000)]] = (-30, 300)
    spliced: Share = 0.35
    shift_ms: float = Field(100, ge=0, le=500)


class SynthesisRecipe(_Table):
    takes: int = Field(300, ge=0, le=100_000)
    spellings: list[Annotated[str, Field(max_length=100)]] = Field([], max_length=16)
    voices: list[str] = []
    espeak: bool = True
    accents: float = Field(0.6, ge=0, le=2)
    recorded_share: Share = 0.75
    negative_share: Share = 0.2


class TrunkRecipe(_Table):
    model: str = "speech"
    layers: int = Field(3, ge=1, le=8)
    frozen: int = Field(3, ge=0, le=8)


class PhonesRecipe(_Table):
    weight: float = Field(1.8, ge=0)
    last_weight: float = Field(0.35, ge=0)
    layers: list[Annotated[int, Field(ge=0)]] = Field([1, 2], min_length=1, max_length=8)
    delays_ms: list[Annotated[float, Field(ge=0, le=500)]] = [90, 150]
    share: Share = 0.5

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.delays_ms) != len(self.layers):
            raise ValueError("delays_ms needs one delay for each of layers")
        return self


class TrainingRecipe(_Table):
    steps: int = Field(2500, ge=1)
    epochs: float = Field(0, ge=0, le=10_000)
    loss: Literal["peak", "ctc", "clip"] = "peak"
    rule: Literal["bptt", "dfa", "local"] = "bptt"
    learning_rate: float = Field(0.01, gt=0, le=1)
    weight_decay: float = Field(0.15, ge=0, le=10)
    clip_norm: float = Field(1, gt=0)
    activity_penalty: float = Field(0.03, ge=0)
    rest_penalty: float = Field(1, ge=0)
    negative_weight: float = Field(3, gt=0)
    answer_ms: _Span[float] = (30, 330)
    mining_rounds: int = Field(5, ge=0, le=1000)
    mining_hours: float = Field(5, gt=0, le=1e6)
    mined_places: int = Field(500, ge=1, le=1_000_000)
    held_out: float = Field(0.15, gt=0, le=0.5)
    seed: int = Field(0, ge=0, lt=2**32)

    @property
    def whole_clips(self) -> bool:
        return self.loss == "clip"


_LAYERS = [LayerRecipe(width=80), LayerRecipe(), LayerRecipe(), LayerRecipe(width=64, filter_taps=20)]


class Recipe(_Table):
    language: str = "en"
    credits: list[str] = []
    front_end: FrontEndRecipe = FrontEndRecipe()
    encoder: EncoderRecipe = EncoderRecipe()
    layers: list[LayerRecipe] = Field(_LAYERS, min_length=1, max_length=8)
    readout: ReadoutRecipe = ReadoutRecipe()
    listener: ListenerRecipe = ListenerRecipe()
    silence: SilenceRecipe = SilenceRecipe()
    sleep: SleepRecipe = SleepRecipe()
    trigger: TriggerRecipe = TriggerRecipe()
    batch: BatchRecipe = BatchRecipe()
    augment: AugmentRecipe = AugmentRecipe()
    synthesis: SynthesisRecipe = SynthesisRecipe()
    trunk: TrunkRecipe = TrunkRecipe()
    phones: PhonesRecipe = PhonesRecipe()
    training: TrainingRecipe = TrainingRecipe()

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

    def encoder_steps(self, seconds: float) -> int:
        return math.ceil(round(1000 * seconds / (self.encoder.pool * self.front_end.hop_ms), 6))

    @model_validator(mode="before")
    @classmethod
    def _own_network_has_no_trunk(cls, table: Any) -> Any:
        is_own = isinstance(table, dict) and table.keys() & {"front_end", "encoder", "layers"}
        return {"trunk": {"model": ""}} | table if is_own else table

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
        if self.trigger.hold * self.step_s > self.batch.seconds / 4:
            raise ValueError("trigger.hold must not span more than a quarter of batch.seconds")
        for layers in (self.layers, self.listener.layers):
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

    @classmethod
    def from_table(cls, table: dict[str, Any], name: str = "the recipe") -> Self:
        try:
            return cls.model_validate(table)
        except ValidationError as faults:
            raise RecipeError(f"{name}: " + "; ".join(map(_describe, faults.errors()))) from None

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> Self:
        """Opens a shipped recipe by its name, or else a file."""
        path = SHIPPED / f"{source}.toml" if source in shipped_recipes() else Path(source)
        try:
            return cls.from_table(tomllib.loads(path.read_text(encoding="utf-8-sig")), str(source))
        except OSError as fault:
            names = ", ".join(shipped_recipes())
            raise RecipeError(f"cannot open the recipe {source}: {fault.strerror} (shipped recipes: {names})") from None
        except UnicodeDecodeError:
            raise RecipeError(f"{source} is not UTF-8 text; save it as UTF-8") from None
        except tomllib.TOMLDecodeError as fault:
            raise RecipeError(f"{source} is not valid TOML: {fault}") from None


def shipped_recipes() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def _describe(fault: Any) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    if fault["type"] == "extra_forbidden":
        return f"unknown key {key}"
    return ": ".join(filter(None, [key, fault["msg"].removeprefix("Value error, ")]))
