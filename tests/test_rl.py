import json
import statistics
from types import SimpleNamespace

import pytest
import tiny
import torch
from helpers import DESCENT, RL, read_lines, write_lines
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

import markovtune
from markovtune import UserError
from markovtune.backends.checkpoints import find_checkpoint
from markovtune.config import RlConfig
from markovtune.config.training import SHAPING
from markovtune.methods import prompts
from markovtune.records import Call, Contraction, Question, State, Step, Stop, Trace
from markovtune.train.rl.rewards import reward, terms
from markovtune.train.rl.trainer import ChainTrainer
from markovtune.train.schedule import deal


@pytest.fixture
def rolled(monkeypatch):
    """Each step's groups."""
    steps, roll_out = [], ChainTrainer.roll_out
    monkeypatch.setattr(ChainTrainer, "roll_out", lambda *given: steps.append(roll_out(*given)) or steps[-1])
    return steps


def log_probabilities(model, call, temperature):
    ids = torch.tensor([call.prompt + call.completion])
    scores = (model(ids).logits[0, len(call.prompt) - 1 : -1] / temperature).log_softmax(-1)
    return scores[range(len(call.completion)), call.completion]


def assert_formula(before, after, groups, temperature=1.0, beta=0.0, reference=None):
    """-(1 / tokens) * the sum over chains, calls and tokens of (advantage * log p - beta * KL), one call at a time."""
    model, loss = AutoModelForCausalLM.from_pretrained(before), 0
    for group in groups:
        rewards = [chain.reward for chain in group]
        for chain in group:
            advantage = (chain.reward - statistics.mean(rewards)) / (statistics.stdev(rewards) + 1e-4)
            for call in chain.calls:
                own = log_probabilities(model, call, temperature)
                loss = loss - advantage * own.sum()
                if beta:
                    gap = log_probabilities(reference, call, temperature).detach() - own
                    loss = loss + beta * (gap.exp() - gap - 1).sum()
    (loss / sum(len(call.completion) for group in groups for chain in group for call in chain.calls)).backward()
    trained = dict(AutoModelForCausalLM.from_pretrained(after).named_parameters())
    assert max(weight.grad.abs().max() for weight in model.parameters()) > 1e-3
    for name, weight in model.named_parameters():
        torch.testing.assert_close(weight.data - trained[name].data, weight.grad, rtol=1e-2, atol=2e-5)


@pytest.mark.parametrize(
    "settings", [{}, {"pack_length": 200, "per_device_train_batch_size": 4, "gradient_accumulation_steps": 4}]
)
def test_the_gradient_is_that_of_the_formula(half_taught, rolled, tmp_path, settings):
    settings = RL | DESCENT | {"temperature": 0.9, "use_peft": False} | settings
    markovtune.rl(model_name_or_path=half_taught, output_dir=tmp_path, **settings)
    [groups] = rolled
    assert len(groups) == 4 and len({len(chain.calls) for group in groups for chain in group}) > 2
    assert_formula(half_taught, tmp_path, groups, 0.9)


def test_the_gradient_with_a_kl_term_is_too(half_taught, rolled, tmp_path):
    settings = RL | DESCENT | {"use_peft": False, "max_steps": 2, "save_steps": 1, "beta": 0.5, "max_grad_norm": 0}
    markovtune.rl(model_name_or_path=half_taught, output_dir=tmp_path, **settings)
    reference = AutoModelForCausalLM.from_pretrained(half_taught)
    assert_formula(tmp_path / "checkpoint-1", tmp_path, rolled[1], beta=0.5, reference=reference)


def test_the_control_on_the_plain_path_has_the_formulas_gradient(rolled, tmp_path):
    model = tiny.save("gemma3_text", tmp_path / "model")
    settings = RL | DESCENT | {"format": "cot", "use_peft": False, "max_completion_length": 12, "valid_weight": 0.2}
    settings |= {
        "task": write_lines(tmp_path / "own.jsonl", [{"question": f"Say {n}.", "answer": n} for n in range(4)])
    }
    markovtune.rl(
        model_name_or_path=model,
        output_dir=tmp_path / "out",
        **settings | {"brevity_weight": 0.2, "num_generations": 16, "per_device_train_batch_size": 64},
    )
    assert_formula(model, tmp_path / "out", rolled[0])
    assert find_checkpoint(str(tmp_path / "out")).tuning.format == "cot"


def test_after_lora_sft_the_reference_is_the_sft_model_and_the_metrics_are_kept(half_taught, tmp_path):
    settings = {
        "dtype": "float32",
        "max_steps": 5,
        "learning_rate": 2e-3,
        "validation_fraction": 0.3,
        "eval_problems": 2,
    }
    tuned = markovtune.sft(
        model_name_or_path=half_taught,
        dataset_name=half_taught.parent / "data",
        output_dir=tmp_path / "sft",
        **settings,
    )
    assert list(tuned["task_scores"]) == ["0", "5"] and tuned["task_scores"]["0"] > 0
    settings = RL | {"beta": 0.1, "max_steps": 3, "learning_rate": 1e-3, "warmup_steps": 0, "eval_problems": 4}
    settings |= {"equivalent_weight": 0.1, "eval_steps": 2}
    results = markovtune.rl(model_name_or_path=tmp_path / "sft", output_dir=tmp_path / "rl", **settings)
    first, second, _ = (row for row in read_lines(tmp_path / "rl/metrics.jsonl") if "loss" in row)
    assert first["kl"] < 1e-9 < second["kl"] and list(results["task_scores"]) == ["0", "2", "3"]
    assert first["reward"] == pytest.approx(first["rewards/answer"] + 0.1 * first["rewards/equivalent"])
    assert sum(value for key, value in first.items() if key.startswith("stops/")) == pytest.approx(1)
    assert min(first[key] for key in ("depth", "state_words", "tokens_per_second", "memory_gb")) > 0
    assert {row["model"] for row in read_lines(tmp_path / "rl/traces.jsonl")} == {"step 1", "step 2", "step 3"}
    assert markovtune.solve("Who is Mary's boss?", model=tmp_path / "rl", max_new_tokens=4).calls


def test_a_step_with_no_signal_changes_nothing_and_an_untuned_model_keeps_its_examples(tiny_llama, tmp_path):
    settings = RL | DESCENT | {"max_completion_length": 4}
    assert markovtune.rl(model_name_or_path=tiny_llama, output_dir=tmp_path, **settings)["training_tokens"] == 0
    assert read_lines(tmp_path / "metrics.jsonl")[0]["groups_without_signal"] == 1
    assert not any(w.any() for name, w in load_file(tmp_path / "adapter_model.safetensors").items() if "lora_B" in name)
    assert find_checkpoint(str(tmp_path)).tuning.few_shot


def test_code_is_rewarded_by_its_tests(sandbox, tiny_llama, tmp_path):
    task = write_lines(tmp_path / "code.jsonl", [{"question": "Write f.", "answer": {"asserts": ["assert f() == 1"]}}])
    asked = prompts.direct(Question(State("Write f."), "code"))
    programs = [f"```python\ndef f():\n    return {value}\n```" for value in (1, 2)]
    rows = [{"messages": [*asked, {"role": "assistant", "content": program}]} for program in programs]
    settings = {"use_peft": False, "max_steps": 120, "learning_rate": 1e-2, "dtype": "float32"}
    markovtune.sft(
        model_name_or_path=tiny_llama,
        dataset_name=write_lines(tmp_path / "chat.jsonl", rows),
        output_dir=tmp_path / "sft",
        **settings,
    )
    settings = RL | {"task": task, "format": "direct", "use_peft": False, "max_steps": 8, "learning_rate": 3e-4}
    markovtune.rl(model_name_or_path=tmp_path / "sft", output_dir=tmp_path / "rl", **settings | {"warmup_steps": 0})
    right = [row["rewards/answer"] for row in read_lines(tmp_path / "rl/metrics.jsonl") if "loss" in row]
    assert 0 < right[0] < 0.75 < max(right[-3:])


def test_vllm_gets_rounds_of_prompts_and_its_tokens_are_trained_on(half_taught, rolled, tmp_path, monkeypatch):
    model, rounds = AutoModelForCausalLM.from_pretrained(half_taught), []

    class Engine:
        """TRL's `VLLMGeneration`, as far as the trainer uses it."""

        def __init__(self, generation_kwargs, **_):
            self.generation_kwargs = generation_kwargs

        def sync_weights(self):
            rounds.append("sync")

        @torch.no_grad()
        def generate(self, prompts, images, num_generations):
            rounds.append(len(prompts))
            settings = {"do_sample": True, "top_k": 0, "eos_token_id": self.generation_kwargs["stop_token_ids"]}
            made = [
                model.generate(torch.tensor([p]), max_new_tokens=48, **settings)[0, len(p) :].tolist() for p in prompts
            ]
            calls = (SimpleNamespace(prompt=p, completion=c) for p, c in zip(prompts, made, strict=True))
            return prompts, made, [log_probabilities(model, call, 1)[:, None].tolist() for call in calls], None, None

    monkeypatch.setattr("trl.trainer.grpo_trainer.VLLMGeneration", Engine)
    markovtune.rl(model_name_or_path=half_taught, output_dir=tmp_path, **RL | DESCENT, use_peft=False, use_vllm=True)
    assert rounds[:2] == ["sync", 16] and rounds[1:] == sorted(rounds[1:], reverse=True) and rounds[-1] < 16
    assert_formula(half_taught, tmp_path, rolled[0])


UNIT = st.floats(0, 1)


@given(
    st.lists(UNIT, min_size=4, max_size=4), st.lists(UNIT, min_size=8, max_size=8), st.floats(0, 1, exclude_max=True)
)
def test_no_wrong_chain_outranks_a_right_one(shares, earned, partial):
    weights = RlConfig(
        **{f"{term}_weight": 0.499 * share / max(sum(shares), 1) for term, share in zip(SHAPING, shares, strict=True)},
        task="",
        model_name_or_path="",
        output_dir="o",
    ).weights
    right, wrong = (dict(zip(SHAPING, part, strict=True)) for part in (earned[:4], earned[4:]))
    assert reward(right | {"answer": 1}, weights) > reward(wrong | {"answer": partial}, weights)


def test_the_same_tokens_in_more_steps_earn_no_more():
    def earned(pieces):
        steps = [Step(contraction=Contraction("word " * left)) for left in range(pieces - 1, 0, -1)]
        trace = Trace((*steps, Step(answer="1")), "1", Stop.ANSWERED, (Call("", "", 1, 60 // pieces),) * pieces)
        return terms(State("word " * 9), trace, 1, [True] * len(steps), 100)

    assert earned(1) == earned(2) == earned(6)


@given(st.integers(1, 6), st.lists(st.integers(0, 1000), min_size=6, max_size=60))
def test_ranks_get_as_many_packs_and_loads_within_one_pack(ranks, sizes):
    sizes = sizes[: len(sizes) // ranks * ranks]
    hands = deal(sizes, ranks)
    loads = [sum(sizes[index] for index in hand) for hand in hands]
    assert sorted(index for hand in hands for index in hand) == list(range(len(sizes)))
    assert len(set(map(len, hands))) == 1 and max(loads) - min(loads) <= max(sizes) - min(sizes)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"valid_weight": 0.3, "brevity_weight": 0.2}, "could outrank"),
        ({"per_device_train_batch_size": 6}, "no whole number of groups"),
        ({"split": "test"}, "test split"),
    ],
)
def test_bad_settings_are_refused_before_any_work(tiny_llama, tmp_path, settings, cause):
    with pytest.raises(UserError, match=cause):
        markovtune.rl(model_name_or_path=tiny_llama, output_dir=tmp_path / "out", **RL | settings)
    assert not (tmp_path / "out").exists()


def test_wandb_gets_the_metrics(half_taught, tmp_path, monkeypatch):
    import wandb

    wandb.teardown()  # or it keeps the environment of an earlier test
    monkeypatch.setenv("WANDB_DIR", str(tmp_path))
    markovtune.rl(
        model_name_or_path=half_taught, output_dir=tmp_path / "out", **RL | {"eval_problems": 2}, report_to="wandb"
    )
    wandb.finish()
    [stored] = tmp_path.glob("wandb/offline-run-*/*.wandb")
    assert all(
        key in stored.read_bytes() for key in (b"task_score", b"tokens_per_second", b"memory_gb", b"rewards/answer")
    )
    assert json.loads((tmp_path / "out/results.json").read_text())["task_scores"]


def test_all_the_weights_learn_in_bfloat16(half_taught, rolled, tmp_path):
    settings = RL | DESCENT | {"use_peft": False, "dtype": "bfloat16"}
    markovtune.rl(model_name_or_path=half_taught, output_dir=tmp_path, **settings)
    assert len({chain.reward for group in rolled[0] for chain in group}) > 1
    before, after = (load_file(folder / "model.safetensors") for folder in (half_taught, tmp_path))
    assert all(after[name].isfinite().all() and not after[name].equal(before[name]) for name in before)
