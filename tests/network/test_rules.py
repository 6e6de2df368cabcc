"""What each learning rule lets a layer's gradient depend on."""

from pathlib import Path

import pytest
import torch

from spikewake.network import Network
from spikewake.recipe import Recipe
from spikewake.train.objective import NEVER, word_scores

LAYER = {"width": 16, "filter_taps": 1, "levels": 1, "recurrent": True, "surrogate_slope": 5}
STAGES = (
    "encoder.",
    "main.layers.0.",
    "main.layers.1.",
    "main.layers.2.",
    "main.readout.hidden.",
    "main.readout.output.",
)


def gradients(rule, loss, changed=()):
    """For a fixed error at the logits, after the weights of the `changed` stages have been drawn again."""
    torch.manual_seed(0)
    table = {"front_end": {"bands": 8}, "layers": [LAYER] * 3, "readout": {"window": 40, "hidden": 8}}
    network = Network(
        Recipe.from_table(table | {"batch": {"seconds": 1.2}, "training": {"rule": rule, "loss": loss}}), 3
    )
    features = torch.randn(4, 120, 8).cumsum(1)
    for name, parameter in network.named_parameters():
        if name.startswith(changed):
            parameter.data = parameter.data + 0.2 * torch.randn_like(parameter)
    main, _ = network(features)
    error = torch.randn(main.logits.shape, generator=torch.Generator().manual_seed(1))
    sum((logits * error).sum() for logits in (main.logits, *main.local_logits)).backward()
    learned = [(name, parameter) for name, parameter in network.named_parameters() if parameter.requires_grad]
    assert all(parameter.grad is not None for _, parameter in learned)
    return {stage: torch.cat([p.grad.flatten() for name, p in learned if name.startswith(stage)]) for stage in STAGES}


@pytest.mark.parametrize("loss", ["clip", "peak"])
@pytest.mark.parametrize(
    ("rule", "independent"),
    [("bptt", []), ("dfa", [0, 1, 2, 3, 4]), ("local", [1, 2])],
)
def test_which_stages_learn_without_the_weights_above_them(rule, independent, loss):
    before = gradients(rule, loss)
    assert all(gradient.abs().sum() > 0 for gradient in before.values())
    same = [
        torch.equal(before[stage], gradients(rule, loss, STAGES[n + 1 :])[stage]) for n, stage in enumerate(STAGES[:-1])
    ]
    assert [n for n, is_same in enumerate(same) if is_same] == independent


@pytest.mark.parametrize("seed", range(5))
def test_a_words_score_is_its_log_odds_against_all_the_rest(seed):
    logits = (20 * torch.randn(3, 7, 5, generator=torch.Generator().manual_seed(seed))).round(decimals=-seed % 2)
    rivals = torch.nn.functional.pad(logits[..., None, :] + NEVER * torch.eye(5), (1, 0))
    assert torch.allclose(word_scores(logits, 1), logits - rivals.logsumexp(3), atol=1e-4)


def test_the_manuals_example_learns_in_every_part(monkeypatch):
    manual, names = (Path(__file__).parents[2] / "docs/guides/pytorch.md").read_text(encoding="utf-8"), {}
    torch.manual_seed(0)
    monkeypatch.chdir(Path(__file__).parents[2])
    exec(manual.split("## Build your own")[1].split("```python")[1].split("```")[0], names)
    learned = [parameter for parameter in names["network"].parameters() if parameter.requires_grad]
    assert all(parameter.grad.abs().sum() > 0 for parameter in learned)
