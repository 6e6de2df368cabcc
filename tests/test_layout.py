"""The source stays easy to find one's way in: small packages, one type to a name, and the field's words."""

import ast
import re
from collections import Counter, defaultdict
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
PACKAGE = CHECKOUT / "src" / "spikewake"
MODULES = sorted(PACKAGE.rglob("*.py"))
MOST_MODULES = 16

PRIVATE = re.compile(r"judges|likeness(es)?|moments?|strays?|graft(ed|s)?|everyday|glances?|levelled|members?|twins?")
# Keys of released recipes, cards and reports, which keep their names.
RELEASED = re.compile(
    r'"(everyday|strays)"|\b(batch|x)\.twins\b|"twins":|^    twins: (Count|list\[str\])', re.MULTILINE
)


def types_in(source):
    """Its classes, and the aliases of types at its top level."""
    tree = ast.parse(source)
    yield from (node.name for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    for node in tree.body:
        if isinstance(node, ast.Assign) and not ast.unparse(node.value).startswith("TypeVar("):
            yield from re.findall(r"^_?[A-Z][a-z]\w*$", ast.unparse(node.targets[0]))


def private_words_in(text):
    text = re.sub(r"\b(a|the) moment\b", "", RELEASED.sub("", text))  # that is plain English
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)
    return sorted({word.lower() for word in words if PRIVATE.fullmatch(word.lower())})


def test_no_package_has_too_many_modules():
    sizes = Counter(str(module.parent.relative_to(PACKAGE)) for module in MODULES)
    assert "train" in sizes
    assert {package: size for package, size in sizes.items() if size > MOST_MODULES} == {}


def test_no_two_types_share_a_name():
    assert sorted(types_in("class A: ...\nSpan = tuple[int]\nMOST = 1\nItem = TypeVar('Item')")) == ["A", "Span"]
    homes = defaultdict(list)
    for module in [*MODULES, *PACKAGE.glob("*.pyi")]:
        for name in types_in(module.read_text("utf-8")):
            homes[name].append(str(module.relative_to(PACKAGE)))
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_no_private_word_is_left():
    assert private_words_in("sw_member MomentClip STRAY_FROM remember batch.twins") == ["member", "moment", "stray"]
    in_c = [file for folder in ("runtime", "extension") for file in (CHECKOUT / folder).rglob("*.[ch]")]
    found = {
        str(x.relative_to(CHECKOUT)): private_words_in(x.stem + " " + x.read_text("utf-8")) for x in MODULES + in_c
    }
    assert {file: words for file, words in found.items() if words} == {}
