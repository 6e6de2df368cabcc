"""Chooses among the readings of a word by the user's own takes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import Loader
from spikewake.features.filter_banks import design
from spikewake.files.fingerprints import spread
from spikewake.train.trunk import load_trunk
from spikewake.word.screening.segments import Segments
from spikewake.word.screening.templates import TemplateMatcher, screening_recipe

MOST_FILES, MOST_TAKES, NEAREST = 24, 48, 4


def nearest_reading(said: Mapping[str, Sequence[Path]], files: Sequence[Path], cache_root: Path) -> str | None:
    """`said` has synthetic takes of each reading. It is None unless most of the takes in `files` are nearest to one."""
    recipe = screening_recipe()
    cache = FeatureCache(cache_root, design(recipe.front_end))
    loader = Loader(cache, recipe, [], 1, lambda *_: None)  # the training names what it cannot use
    takes = loader.words([spread(files, MOST_FILES)], varied=False)[:MOST_TAKES]
    examples = [loader.words([paths], varied=False, synthetic=True) for paths in said.values()]
    if not all(map(len, (takes, *examples))):
        return None
    matcher = TemplateMatcher(cache, Segments.after_takes(cache, np.concatenate(examples)), load_trunk(recipe))
    matches = (matcher.of(Segments.after_takes(cache, takes), matcher.templates(clips)) for clips in examples)
    votes = np.bincount(np.argmax([np.sort(match)[:, -NEAREST:].mean(1) for match in matches], axis=0))
    return list(said)[votes.argmax()] if votes.max() > len(takes) / 2 else None
