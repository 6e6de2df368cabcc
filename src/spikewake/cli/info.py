"""`spikewake info`."""

import json
from collections.abc import Iterator
from typing import Any

import click

from spikewake.cli.terminal import print_line


@click.command()
@click.argument("source", metavar="[MODEL]", default="alexa")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def info(source: str, as_json: bool) -> None:
    """Describe a shipped model or a model file. The default is alexa."""
    from spikewake.model import Model
    from spikewake.model.words import with_languages

    model = Model.load(source)
    facts = {
        "words": model.card.words,
        "languages": model.card.languages,
        "threshold": model.threshold,
        "parameters": model.parameters,
        "bytes": len(model.to_bytes()),
        "state_bytes": model.stream().state_size(),
        "recipe": model.card.recipe,
        "figures": model.card.figures,
        "credits": model.card.credits,
    }
    outlined = {key: value for key, value in facts.items() if key != "languages"} | {
        "words": with_languages(model.card)
    }
    for line in [json.dumps(facts)] if as_json else _outline(outlined):
        print_line(line)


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
