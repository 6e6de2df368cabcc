"""What every page says of commands, recipes and paths is true, also where it is not run."""

import functools
import json
import os
import re
import runpy
import shlex
import tomllib
from pathlib import Path

import click
import pytest
from conftest import CHECKOUT

from docs.pages import PAGES, all_pages, blocks_of, commands_of
from spikewake.cli import main
from spikewake.recipe import Recipe
from spikewake.recipe_tables import LayerRecipe

EXTRAS = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
SUFFIXES = ".md", ".py", ".pyi", ".toml", ".c", ".h", ".js", ".html", ".txt", ".yml", ".cff", ".cmake", ""


def code_in(language):
    return [(page, x.code) for page, text in all_pages().items() for x in blocks_of(text) if x.language == language]


def commands():
    lines = code_in("sh") + [
        (page, line) for page, unit in code_in("ini") for line in re.findall("ExecStart=(.*)", unit)
    ]
    return [(page, words) for page, code in lines for words in commands_of(code)]


@functools.cache
def benchmark(script):
    return runpy.run_path(str(CHECKOUT / script))["main"]


def parse(command, arguments):
    """Raises for an unknown subcommand or option, a bad value, or a missing argument."""
    while isinstance(command, click.Group):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    command.make_context(command.name, arguments)


def test_every_command_parses(monkeypatch, tmp_path):
    monkeypatch.setattr(click.Path, "convert", lambda _, value, *__: Path(value))  # the reader's files are not here
    monkeypatch.syspath_prepend(CHECKOUT / "benchmarks")
    Path(tmp_path, "CORPUS").mkdir()
    Path(tmp_path, "CORPUS/index.tsv").touch()
    monkeypatch.chdir(tmp_path)
    parsed, faults = set(), []
    for page, words in commands():
        for place, word in enumerate(words[:-1]):
            if re.fullmatch(r"(\S*bin/)?spikewake|benchmarks/\w+\.py", word) and words[place + 1] != "&&":
                if words[place - 1 : place] == ["venv"] or "systemctl" in words or "journalctl" in words:
                    continue
                try:
                    parse(benchmark(word) if word.endswith(".py") else main, words[place + 1 :])
                except (click.UsageError, KeyError) as fault:
                    faults.append(f"{page}: {shlex.join(words)}: {fault!r}")
                parsed.add(words[place + 1])
    assert faults == []
    assert parsed >= main.commands.keys()


def test_every_extra_exists():
    lists = [found for text in all_pages().values() for found in re.findall(r'"\.\[(.*?)\]"|extra `(\w+)`', text)]
    assert {name for found in lists for name in "".join(found).split(",")} == EXTRAS.keys() - {"test"}


def test_every_recipe_and_setting_loads():
    assert [Recipe.from_table(tomllib.loads(code), page) for page, code in code_in("toml")]
    assert [json.loads(code) for _, code in code_in("json")]


def test_the_short_page_of_recipes_has_the_true_defaults():
    page = (CHECKOUT / "docs/reference/recipes.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| `([\w.]+)` \| `([^`]*)`(?:; large `([^`]*)`)? \|", page)
    assert any(large for *_, large in rows)
    assert Recipe.from_table(tomllib.loads("\n".join(f"{key} = {value}" for key, value, _ in rows))) == Recipe()
    stated = tomllib.loads("\n".join(f"{key} = {large or value}" for key, value, large in rows if "." in key))
    assert Recipe.load("default").changed(**stated) == Recipe.load("default")


def test_the_page_of_all_keys_has_the_true_defaults():
    _, *sections = (CHECKOUT / "docs/reference/recipe-keys.md").read_text("utf-8").split("\n## ")
    usual = Recipe().model_dump(mode="json") | {"layers": LayerRecipe().model_dump(mode="json")}
    stated = [
        (section.split()[0], key, tomllib.loads(f"x = {value}")["x"])
        for section in sections
        for key, value in re.findall(r"`(\w+)` \((.*?)\)", section)
    ]
    assert stated
    assert [(table, key) for table, key, value in stated if usual[table][key] != value] == []


def repository_files():
    for folder, folders, files in os.walk(CHECKOUT):
        folders[:] = [
            x for x in folders if x in (".ci", ".github") or (x[0] not in "._" and x not in ("build", "dist"))
        ]
        yield from (Path(folder, name) for name in files if Path(name).suffix in SUFFIXES)


def test_every_page_that_the_repository_names_exists():
    named = {
        (file.relative_to(CHECKOUT).as_posix(), page)
        for file in repository_files()
        for page in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", file.read_text("utf-8", "replace"))
    }
    assert ("runtime/spikewake.h", "docs/reference/arithmetic.md") in named
    assert sorted(pair for pair in named if not (CHECKOUT / pair[1]).is_file()) == []


@pytest.mark.parametrize("page", ["README.md", "CONTRIBUTING.md", "SECURITY.md"])
def test_the_links_of_pages_outside_the_site_lead_somewhere(page):
    links = re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", (CHECKOUT / page).read_text("utf-8"))
    assert links
    for path, anchor in links:
        assert (CHECKOUT / path).is_file(), path
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in (CHECKOUT / path).read_text("utf-8").lower(), anchor


def test_every_source_file_that_a_page_names_exists():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    paths = set(re.findall(r"(?<![\w/-])(?:src|runtime|extension|benchmarks|scripts|tests)/[\w/.-]*[\w/]", text))
    in_package = re.findall(r"(?<![\w/])(?:augment|data|network|train|trunk|word)/\w+\.py", text)
    assert paths
    assert [x for x in [*paths, *(f"src/spikewake/{x}" for x in in_package)] if not (CHECKOUT / x).exists()] == []


def test_the_architecture_has_the_order_that_the_linter_holds():
    [contract] = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]["contracts"]
    section = (CHECKOUT / "docs/architecture.md").read_text("utf-8").split("## The packages")[1].split("\n## ")[0]
    rows = re.findall(r"(?m)^\| (`.*?`) \|", section)
    assert [set(re.findall(r"\w+", row)) for row in rows] == [set(x.split(" | ")) for x in contract["layers"]]
