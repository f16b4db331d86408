import json
import shutil

import pytest
import tiny
import torch
from helpers import read_lines, write_lines
from safetensors.torch import load_file

import markovtune
from markovtune import UserError
from markovtune.backends.chat import Chat
from markovtune.backends.checkpoints import find_checkpoint
from markovtune.backends.local import LocalBackend
from markovtune.config import SftConfig
from markovtune.train.compiling import repays_compiling
from markovtune.train.data import load_data


@pytest.fixture
def sft(tiny_llama, hops_data, tmp_path):
    def train(name="out", **settings):
        common = {"model_name_or_path": tiny_llama, "dataset_name": hops_data, "dtype": "float32", "use_cpu": True}
        return markovtune.sft(**common | {"output_dir": tmp_path / name} | settings)

    return train


def examples(hops_data, part="train", **settings):
    config = SftConfig(model_name_or_path="", dataset_name=str(hops_data), output_dir="x", **settings)
    return [example for group in getattr(load_data(config, Chat(tiny.tokenizer()), 2048), part) for example in group]


def mean_loss(model, examples):
    """The mean over all target tokens, from Transformers' own loss on each example alone."""
    total = 0
    for example in examples:
        ids = torch.tensor(example.ids).long()[None]
        labels = ids.masked_fill(torch.arange(ids.shape[1]) < example.prompt, -100)
        total += model(input_ids=ids, labels=labels).loss * (ids.shape[1] - example.prompt)
    return total / sum(len(example.ids) - example.prompt for example in examples)


@pytest.mark.parametrize(
    ("architecture", "batch", "accumulation", "checkpointing"),
    [
        ("llama", 16, 1, False),
        ("llama", 3, 7, True),
        ("gpt2", 4, 4, False),
        *((name, 4, 8, False) for name in tiny.PLAIN),
    ],
)
def test_one_step_is_the_plain_gradient_however_it_is_split(
    sft, hops_data, tmp_path, architecture, batch, accumulation, checkpointing
):
    results = sft(
        model_name_or_path=tiny.save(architecture, tmp_path / "base"),
        use_peft=False,
        optim="sgd",
        learning_rate=1,
        warmup_steps=0,
        max_grad_norm=0,
        validation_fraction=0,
        per_device_train_batch_size=batch,
        gradient_accumulation_steps=accumulation,
        gradient_checkpointing=checkpointing,
    )
    assert (results["steps"], results["fast_path"]) == (1, architecture in tiny.FAST)
    model = tiny.model(architecture)
    mean_loss(model, examples(hops_data, validation_fraction=0)).backward()
    trained = type(model).from_pretrained(tmp_path / "out").state_dict()
    for name, parameter in model.named_parameters():
        torch.testing.assert_close(trained[name], parameter - parameter.grad, rtol=1e-3, atol=2e-5)


@pytest.mark.slow
@pytest.mark.parametrize("architecture", tiny.FAST)
def test_a_compiled_run_trains_the_same_adapter(sft, tmp_path, architecture):
    torch.compiler.reset()
    graphs = torch._dynamo.utils.counters["stats"]
    settings = {"max_steps": 3, "optim": "sgd", "learning_rate": 0.1, "warmup_steps": 0, "eval_problems": 1}
    settings |= {"model_name_or_path": tiny.save(architecture, tmp_path / "base"), "max_completion_length": 4}
    before = graphs["unique_graphs"]
    assert not sft("eager", **settings)["compiled"] and graphs["unique_graphs"] == before
    assert sft("compiled", torch_compile=True, **settings)["compiled"] and graphs["unique_graphs"] > before
    eager, compiled = (load_file(tmp_path / name / "adapter_model.safetensors") for name in ("eager", "compiled"))
    torch.testing.assert_close(compiled, eager, rtol=1e-3, atol=1e-5)


def test_only_a_long_run_on_a_gpu_compiles_by_itself():
    gpu, cpu = torch.device("cuda"), torch.device("cpu")
    assert [repays_compiling(tokens, 1_500_000_000, gpu) for tokens in (1e7, 1e8)] == [False, True]
    assert not repays_compiling(1e9, 1_500_000_000, cpu)


def test_the_reloaded_adapter_has_the_reported_loss_on_unseen_problems(sft, hops_data, tmp_path):
    results = sft(learning_rate=1e-2, num_train_epochs=3, validation_fraction=0.3, pack_length=400)
    held, train = (examples(hops_data, part, validation_fraction=0.3) for part in ("validation", "train"))
    assert not {example.problem for example in held} & {example.problem for example in train}
    assert results["target_tokens"] == 3 * sum(len(example.ids) - example.prompt for example in train)
    backend = LocalBackend.load(find_checkpoint(str(tmp_path / "out")), "float32", 1)
    assert backend.tuning.format == "markov" and backend.tuning.kind == "qa"
    loss = mean_loss(backend._decoder.model.cpu(), held).item()
    assert loss == pytest.approx(results["validation_loss"], rel=1e-4)
    assert loss < mean_loss(tiny.model("llama"), held).item() - 0.5


def test_a_run_cut_off_while_saving_resumes_to_the_same_weights(sft, tmp_path):
    settings = {"max_steps": 12, "save_steps": 3, "save_total_limit": 9, "lora_dropout": 0.1, "logging_steps": 1}
    whole = sft("whole", **settings)
    assert whole["examples_seen"] > 200  # more than two epochs
    shutil.copytree(tmp_path / "whole", tmp_path / "cut")
    shutil.rmtree(tmp_path / "cut/checkpoint-12")
    for name in (
        "results.json",
        "adapter_model.safetensors",
        "checkpoint-9/trainer_state.json",
        "checkpoint-9/optimizer.pt",
    ):
        (tmp_path / "cut" / name).unlink()
    resumed = sft("cut", **settings)
    assert resumed["training_tokens"] == whole["training_tokens"]
    torch.testing.assert_close(*(load_file(tmp_path / name / "adapter_model.safetensors") for name in ("whole", "cut")))
    assert [row["step"] for row in read_lines(tmp_path / "cut/metrics.jsonl") if "loss" in row] == list(range(1, 13))


def test_an_adapter_can_be_trained_further(sft, tiny_llama, tmp_path):
    first = sft("first", learning_rate=1e-2, num_train_epochs=2)
    second = sft("second", model_name_or_path=tmp_path / "first", learning_rate=1e-9, max_steps=1)
    assert second["validation_loss"] == pytest.approx(first["validation_loss"], rel=1e-4)
    assert json.loads((tmp_path / "second/adapter_config.json").read_text())["base_model_name_or_path"] == str(
        tiny_llama
    )


def test_long_examples_are_dropped_and_counted_never_cut(sft, hops_data, tmp_path):
    rows = read_lines(hops_data / "trajectories.jsonl")
    rows[0]["problem"]["question"]["state"]["question"] *= 500
    assert sft(dataset_name=write_lines(tmp_path / "long.jsonl", rows), max_steps=1)["examples_too_long"] == 1
    with pytest.raises(UserError, match="longer than 50 tokens"):
        sft("short", max_length=50)


def test_a_loss_that_is_not_finite_stops_the_run_and_saves_no_model(sft, tmp_path):
    with pytest.raises(UserError, match="The loss is nan"):
        sft(use_peft=False, optim="sgd", learning_rate=1e30, max_grad_norm=0, max_steps=9)
    assert not list((tmp_path / "out").glob("*.safetensors"))


@pytest.mark.parametrize("use_peft", [False, True])
def test_a_model_is_scored_while_it_trains_in_bfloat16(sft, half_taught, tmp_path, use_peft):
    settings = {"dtype": "bfloat16", "max_steps": 1, "learning_rate": 1e-6, "max_completion_length": 32}
    settings |= {"dataset_name": half_taught.parent / "data", "validation_fraction": 0.8, "eval_problems": 7}
    sft(model_name_or_path=half_taught, use_peft=use_peft, **settings)
    scores = [row["task_score"] for row in read_lines(tmp_path / "out/metrics.jsonl") if "task_score" in row]
    assert len(scores) == 2 and min(scores) > 0
