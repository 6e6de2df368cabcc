"""`spikewake info`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spikewake.cli import options
from spikewake.cli.display.terminal import kilobytes, print_line
from spikewake.cli.options.typed import Typed, phrases, pronunciations

if TYPE_CHECKING:
    from spikewake.model import Model, Size


@click.command(cls=options.StrictCommand)
@click.argument("source", metavar="[MODEL]", required=False)
@phrases
@options.size()
@click.option("--all", "in_full", is_flag=True, help="Print its recipe, figures and credits too.")
@click.option("--list", "as_list", is_flag=True, help="List the shipped models.")
@click.option("--json", "as_json", is_flag=True, help="Print all of it, as one JSON object for each model.")
@options.output("--out", [".model"], "Save the model, such as the one that --text makes.")
def info(
    source: str | None, typed: Typed, size: "Size | None", in_full: bool, as_list: bool, as_json: bool, out: Path | None
) -> None:
    """Describe a shipped model, a model file or typed phrases. The default is alexa."""
    from spikewake.model import load_models
    from spikewake.model.names import DEFAULT_SIZE, shipped_models
    from spikewake.model.words import with_languages

    if as_list and (source is not None or in_full or typed.texts or out):
        raise click.UsageError("--list takes no MODEL and no --all, --text or --out")
    if source is not None and typed.texts:
        raise click.UsageError("it describes one model, so give a MODEL or --text")
    names = shipped_models(size or DEFAULT_SIZE) if as_list else ["alexa" if source is None else source]
    sources = {options.TYPED: typed.model(shows=False)} if typed.texts else {name: name for name in names}
    for name, model in load_models(sources, size).items():
        if as_json:
            lines = [json.dumps(({"name": name} if as_list else {}) | _facts(model))]
        elif as_list:
            lines = [
                f"{name:{max(map(len, names))}}  {kilobytes(len(model.to_bytes())):>6}  {', '.join(model.card.words)}"
            ]
        elif in_full:
            facts = {key: value for key, value in _facts(model).items() if key != "languages"}
            lines = list(_outline(facts | {"words": with_languages(model.card)}))
        else:
            lines = [f"words: {with_languages(model.card)}", *pronunciations(model), *_summary(model)]
        for line in lines:
            print_line(line)
        if out:
            model.save(out)
            print_line(f"Wrote {out}", err=True)


def _summary(model: "Model") -> Iterator[str]:
    from spikewake.units import SAMPLE_RATE

    if model.card.whole_clips:
        yield "use: it names whole clips, and cannot listen to a stream"
    else:
        for name, sensitivity in model.sensitivities.items():
            rate = sensitivity.false_accepts_per_hour
            purpose = "" if rate is None else f", set for {rate:g} false accepts an hour of speech"
            default = " (the default)" if name == "medium" else ""
            yield f"{name} sensitivity{default}: threshold {sensitivity.threshold:.3g}{purpose}"
    # A card may have been written by anyone, and lack these or hold something else.
    held_out: Any = model.card.figures.get("held_out")
    for prefix, kind in ("", "recorded"), ("synthetic_", "synthetic"):
        with suppress(KeyError, TypeError):
            if takes := _total(held_out[f"{prefix}takes"]):
                yield f"heard: {_total(held_out[f'{prefix}heard']):,} of {takes:,} held-out {kind} takes"
                break
    with suppress(KeyError, TypeError, ValueError):
        yield f"false accepts: {held_out['false_accepts']:,} in {held_out['hours']:g} held-out hours"
    step_ms = 1000 * model.step_samples / SAMPLE_RATE
    yield f"network: {model.parameters:,} parameters in {len(model.all_layers)} layer(s), a score every {step_ms:g} ms"
    yield f"size: {kilobytes(len(model.to_bytes()))}, and {kilobytes(model.stream().state_size())} of RAM a channel"
    yield f"credits: {len(model.card.credits)} source(s) of audio"
    yield "--all prints the credits, the recipe and every figure. --list names the shipped models."


def _total(count: int | list[int]) -> int:
    return sum(count if isinstance(count, list) else [count])


def _facts(model: "Model") -> dict[str, Any]:
    return {
        "words": model.card.words,
        "languages": model.card.languages,
        "threshold": model.threshold,
        "sensitivities": {
            name: {"threshold": each.threshold, "false_accepts_per_hour": each.false_accepts_per_hour}
            for name, each in model.sensitivities.items()
        },
        "parameters": model.parameters,
        "bytes": len(model.to_bytes()),
        "state_bytes": model.stream().state_size(),
        "recipe": model.card.recipe,
        "figures": model.card.figures,
        "credits": model.card.credits,
    }


def _outline(facts: dict[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in facts.items():
        if isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from _outline(value, indent + "  ")
        elif isinstance(value, list) and (key == "credits" or any(isinstance(item, dict) for item in value)):
            yield f"{indent}{key}:"
            yield from (f"{indent}  - {_inline(item)}" for item in value)
        else:
            yield f"{indent}{key}: {_inline(value)}"


def _inline(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_inline(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(_inline(item) for item in value)
    return f"{value:.6g}" if isinstance(value, float) else str(value)
