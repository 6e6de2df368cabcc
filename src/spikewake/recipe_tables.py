"""The tables of a recipe, with their defaults and limits."""

import re
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, Strict, model_validator

from spikewake.model.words import checked_word


def _tag(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8})*", text):
        raise ValueError(f'"{text}" is not a language tag such as en, de or pt-BR')
    first, *rest = re.split("[-_]", text)
    return "-".join([first.lower(), *(part.upper() if len(part) == 2 else part for part in rest)])


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("write the lower bound first")
    return pair


LanguageTag = Annotated[str, AfterValidator(_tag)]
_Spellings = Annotated[list[Annotated[str, Field(max_length=100)]], Field(max_length=16)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, le=4096)]
_Decibels = Annotated[float, Field(ge=-120, le=120)]
_Level = Annotated[float, Field(ge=-120, le=0)]
_Bound = TypeVar("_Bound")
_Span = Annotated[tuple[_Bound, _Bound], Strict(False), AfterValidator(_ordered)]  # TOML has lists, not tuples


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class FrontEndRecipe(Table):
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


class EncoderRecipe(Table):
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


class LayerRecipe(Table):
    width: int = Field(96, ge=1, le=2048)
    taps: int = Field(1, ge=1, le=16)
    stride: int = Field(1, ge=1, le=16)
    filter_taps: int = Field(12, ge=1, le=24)
    filter_decay: float = Field(1, gt=0, le=1)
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


class ReadoutRecipe(Table):
    window: int = Field(4, ge=1, le=255)
    gain: float = Field(1, gt=0, le=100)
    hidden: int = Field(0, ge=0, le=1024)
    dropout: float = Field(0, ge=0, lt=1)

    @property
    def spike_unit(self) -> float:
        """What one spike in the window is worth to the first weights."""
        return self.gain / self.window


class TriggerRecipe(Table):
    hold: int = Field(3, ge=1, le=100)
    smoothing_ms: float = Field(0, ge=0, le=2000)
    refractory_s: float = Field(1.2, ge=0, le=10)
    false_accepts_per_hour: float = Field(0.8, ge=1e-6, le=1000)


class ListenerRecipe(Table):
    layers: list[LayerRecipe] = Field([], max_length=8)
    readout: ReadoutRecipe = ReadoutRecipe()
    negative_weight: float = Field(0.5, gt=0)
    wakes_per_hour: float = Field(200, ge=1e-6, le=3000)
    past_s: float = Field(1.2, gt=0, le=10)
    awake_s: float = Field(0.4, gt=0, le=10)


class SilenceRecipe(Table):
    quiet_spikes_per_s: float = Field(2500, ge=0, le=50_000)
    mute_after_s: float = Field(0, ge=0, le=10)
    reset_every_s: float = Field(0, ge=0, le=10)
    reset_after_s: float = Field(1, ge=0, le=10)
    reset_keeps: float = Field(0.8, ge=0, le=0.999)


class SleepRecipe(Table):
    after_s: float = Field(0.9, ge=0, le=10)
    past_steps: int = Field(2, ge=0, le=16)
    margin_db: float = Field(2.8, ge=0, le=48)


class BatchRecipe(Table):
    seconds: float = Field(2.22, ge=1, le=10)
    words: int = Field(12, ge=1, le=4096)
    even_words: bool = True
    first_folder: Share = 0
    part_words: Count = 4
    speech: Count = 18
    mined: Count = 12
    noise: Count = 2
    hiss: Count = 0
    twins: Count = 4
    near_misses: Count = 6


class AugmentRecipe(Table):
    word_variants: int = Field(24, ge=0, le=256)
    speed: float = Field(0.12, ge=0, le=0.3)
    rooms: Share = 0.35
    distorted: Share = 0.18
    echo: Share = 0
    tempo: float = Field(0.22, ge=0, le=0.5)
    drawn_out: Share = 0
    paused: Share = 0
    formants: _Span[Annotated[float, Field(ge=0.5, le=2)]] = (0.88, 1.28)
    warp_bands: float = Field(0.7, ge=0, le=8)
    colour_db: float = Field(3, ge=0, le=12)
    level_dbfs: _Span[_Level] = (-60, -12)
    hiss_dbfs: _Span[_Level] = (-100, -55)
    noise: Share = 0.55
    snr_db: _Span[_Decibels] = (-3, 22)
    babble: Share = 0.25
    babble_db: _Span[_Decibels] = (5, 20)
    band_limited: Share = 0.15
    processed: Share = 0.04
    cold_start: Share = 0.15
    speech_before: Share = 0.25
    speech_after: Share = 0.2
    gap_ms: _Span[Annotated[float, Field(ge=-200, le=1000)]] = (-30, 300)
    spliced: Share = 0.35
    shift_ms: float = Field(100, ge=0, le=500)


class SynthesisRecipe(Table):
    takes: int = Field(300, ge=0, le=100_000)
    spellings: _Spellings = []
    ignored: _Spellings = []
    voices: list[str] = []
    espeak: bool = True
    quick: bool = True
    spelled: int = Field(0, ge=0, le=100_000)
    accents: float = Field(0.6, ge=0, le=2)
    recorded_share: Share = 0.75
    negative_share: Share = 0.2


class TrunkRecipe(Table):
    model: str = "small"  # under layers of one's own. Checkpoints are named by the difference from it, so it stays
    layers: int = Field(3, ge=1, le=8)
    frozen: int = Field(3, ge=0, le=8)
    dropout: float = Field(0.12, ge=0, lt=1)
    encoder: bool = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.frozen_layers and not self.encoder:
            raise ValueError("frozen layers need their own encoder: set frozen = 0")
        return self

    @property
    def frozen_layers(self) -> int:
        return min(self.layers, self.frozen) if self.model else 0

    @property
    def drops(self) -> bool:
        return bool(self.dropout and self.frozen_layers)


class ForWordsRecipe(Table):
    """A trunk's usual thresholds. The defaults are cautious, since nobody has measured the trunk."""

    threshold: float = Field(0.8176, gt=0, lt=1)
    threshold_without_speech: float = Field(0.8176, gt=0, lt=1)


class TeacherRecipe(Table):
    model: str = ""
    weight: float = Field(1, gt=0)


class PhonesRecipe(Table):
    weight: float = Field(1.8, ge=0)
    last_weight: float = Field(0.35, ge=0)
    layers: list[Annotated[int, Field(ge=0)]] = Field([1, 2], min_length=1, max_length=8)
    delays_ms: list[Annotated[float, Field(ge=0, le=500)]] = [90, 150]
    back: list[Annotated[int, Field(ge=-1, le=8)]] = []
    share: Share = 0.5

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.delays_ms) != len(self.layers):
            raise ValueError("delays_ms needs one delay for each of layers")
        if self.back and len(self.back) != len(self.layers):
            raise ValueError("back needs one count for each of layers")
        return self


class SearchRecipe(Table):
    weight: float = Field(0, ge=0)
    alone: Share = 0.3
    hopeless: Share = 0
    margin: float = Field(3, ge=1, le=100)


class TrainingRecipe(Table):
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
    near_miss_weight: float = Field(0.7, gt=0)
    naming_weight: float = Field(0, ge=0)
    answer_ms: _Span[float] = (30, 330)
    mining_rounds: int = Field(5, ge=0, le=1000)
    mining_hours: float = Field(5, gt=0, le=1e6)
    mined_places: int = Field(500, ge=1, le=1_000_000)
    held_out: float = Field(0.15, gt=0, le=0.5)
    seed: int = Field(0, ge=0, lt=2**32)

    @property
    def whole_clips(self) -> bool:
        return self.loss == "clip"


class WordRecipe(Table):
    text: Annotated[str, AfterValidator(checked_word)]
    spellings: _Spellings = []
    synthesised: bool = True
    positives: list[str] = []
    dev_positives: list[str] = []
    twins: list[str] = []


class LanguageRecipe(Table):
    tag: LanguageTag
    words: list[WordRecipe] = []
    speech: list[str] = []
    false_accept_share: float = Field(1, ge=0.001, le=1000)


class BranchesRecipe(Table):
    layers: list[LayerRecipe] = Field([LayerRecipe(width=48, filter_taps=20)], max_length=8)
    router: bool = True
    routed_after: int = Field(2, ge=1, le=8)
    router_readout: ReadoutRecipe = ReadoutRecipe(window=16, hidden=16, gain=2)
    router_weight: float = Field(0.5, ge=0)
    gate: float = Field(0.5, ge=0, le=4)
    embedding: bool = False
    orthogonality: float = Field(0, ge=0)
    balance: Share = 0.5
    exclusion_s: float = Field(0.3, ge=0, le=10)
