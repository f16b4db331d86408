from collections import Counter
from unittest.mock import patch

import numpy as np
import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st

from markovtune.backends.weights import FAST_ARCHITECTURES, takes_fast_path
from markovtune.train import tree_attention
from markovtune.train.batches import target_logits, tree_batch
from markovtune.train.packing import IGNORE, Tokens, pack
from markovtune.train.schedule import Schedule
from markovtune.train.trainer import summed_loss


def example(prompt, completion, problem=0):
    return Tokens(np.array([*prompt, *completion], np.int32), len(prompt), problem)


IDS = st.lists(st.sampled_from([1, 2, 256, 257]), min_size=1, max_size=7)
GROUPS = st.lists(st.lists(st.builds(example, IDS, IDS), min_size=1, max_size=4), min_size=1, max_size=6)


@given(GROUPS, st.integers(1, 40))
def test_each_target_is_predicted_once_from_exactly_its_own_context(groups, length):
    batch = tree_batch(pack(groups, length, share=True))
    with patch.object(tree_attention, "_CPU_BLOCK", 5):
        blocks = tree_attention.blocks(batch["ends"][0], torch.float32)
    visible = [block.keys[mask == 0] for block in blocks for mask in block.mask]
    assert all((block.mask == 0).any(0).all() for block in blocks)  # no key is read in vain
    found = Counter()
    for row, place in (batch["shift_labels"] != IGNORE).nonzero().tolist():
        seen = visible[place]
        assert batch["position_ids"][row, seen].tolist() == list(range(len(seen)))
        found[*batch["input_ids"][row, seen].tolist(), int(batch["shift_labels"][row, place])] += 1
    examples = [e for group in groups for e in group]
    assert found == Counter(tuple(e.ids[: end + 1].tolist()) for e in examples for end in range(e.prompt, len(e.ids)))


@given(GROUPS)
def test_a_pack_forwards_each_distinct_prefix_once(groups):
    [packed] = pack(groups, 10**6, share=True)
    prefixes = {tuple(e.ids[:end]) for e in packed.examples for end in range(1, e.prompt)}
    assert packed.size == len(prefixes) + packed.targets


@given(GROUPS, st.integers(1, 4), st.integers(0, 300))
def test_a_token_budget_is_met_to_within_one_step(groups, per_step, budget):
    schedule = Schedule(pack(groups, 12, share=True), per_step, seed=0)
    steps = schedule.steps_within(budget)
    assert schedule.totals(steps)["training_tokens"] <= budget < schedule.totals(steps + 1)["training_tokens"]
    assert schedule.totals(schedule.steps_per_epoch)["examples_seen"] == sum(map(len, groups))


def test_every_fast_architecture_is_tested():
    assert set(tiny.FAST) == FAST_ARCHITECTURES


@pytest.mark.parametrize("architecture", tiny.FAST)
def test_packed_loss_and_gradients_equal_those_of_examples_run_alone(architecture, monkeypatch):
    monkeypatch.setattr(tree_attention, "_CPU_BLOCK", 16)
    monkeypatch.setattr(tree_attention, "_MOST_KEYS_KEPT", 24)
    model, rng = tiny.model(architecture).double(), np.random.default_rng(0)
    assert takes_fast_path(model.config)

    def ids(count):
        return rng.integers(2, tiny.VOCABULARY, count).tolist()

    system = ids(6)
    groups = []
    for problem in range(5):
        context = system + ids(9)
        groups.append([example(context + ids(n), ids(n + 1), problem) for n in (0, 0, 3, 5)])

    def gradients(loss):
        return torch.cat([gradient.flatten() for gradient in torch.autograd.grad(loss, list(model.parameters()))])

    plain = 0
    for e in (e for group in groups for e in group):
        tokens = torch.tensor(e.ids).long()
        logits = model(input_ids=tokens[None]).logits[0, e.prompt - 1 : -1]
        plain += torch.nn.functional.cross_entropy(logits, tokens[e.prompt :], reduction="sum")
    packs = pack(groups, 80, share=True)
    packed = summed_loss(*target_logits(model, tree_batch(packs), torch.float64))
    assert len(packs) > 1 and sum(p.size for p in packs) < 0.5 * sum(len(e.ids) for g in groups for e in g)
    torch.testing.assert_close(packed.double(), plain, rtol=1e-6, atol=0)
    exact = gradients(plain)
    torch.testing.assert_close(gradients(packed), exact, rtol=1e-4, atol=1e-4)
    model.float()
    with torch.autocast("cpu", torch.bfloat16):  # which attends by other code
        rounded = summed_loss(*target_logits(model, tree_batch(packs), torch.bfloat16))
    assert (gradients(rounded) - exact).norm() < 0.08 * exact.norm()


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [
        *((name, {}) for name in tiny.PLAIN),
        ("mistral", {"sliding_window": 8}),
        ("qwen2", {"use_sliding_window": True, "sliding_window": 8, "max_window_layers": 1}),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}}),
    ],
)
def test_windows_recurrence_and_soft_caps_take_the_plain_path(architecture, changes):
    assert not takes_fast_path(tiny.model(architecture, **changes).config)
