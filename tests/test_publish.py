"""Publishing, with the real hub client in a process of its own and a stand-in on loopback."""

import json
import re
import shutil

import pytest
import torch
import yaml
from datasets import load_dataset
from helpers import read_lines
from hub_server import READ_TOKEN, TOKEN, Hub
from huggingface_hub import ModelCard
from peft import PeftModel
from transformers import AutoModelForCausalLM

import markovtune
from markovtune import UserError

SHORT = {"max_new_tokens": 24, "max_transitions": 3, "dtype": "float32"}
ADAPTER_FILES = {"README.md", "adapter_config.json", "adapter_model.safetensors", "chat_template.jinja"}
ADAPTER_FILES |= {"markovtune.json", "tokenizer.json", "tokenizer_config.json"}


@pytest.fixture(scope="module")
def runs(tiny_llama, hops_data, tmp_path_factory):
    """An adapter over a local base, with its checkpoints, a stray key, and an evaluation beside it."""
    folder = tmp_path_factory.mktemp("private-place")
    base = shutil.copytree(tiny_llama, folder / "base")
    (base / "README.md").write_text("---\nlicense: mit\n---\n")
    settings = {"max_steps": 4, "save_steps": 2, "learning_rate": 1e-2, "dtype": "float32", "run_name": "secret-name"}
    markovtune.sft(model_name_or_path=base, dataset_name=hops_data, output_dir=folder / "tuned", **settings)
    (folder / "tuned/key.json").write_text(TOKEN)
    tokenizer = folder / "tuned/tokenizer_config.json"
    tokenizer.write_text(json.dumps(json.loads(tokenizer.read_text()) | {"name_or_path": str(base), "token": TOKEN}))
    markovtune.evaluate(models=[folder / "tuned", base], tasks="hops", limit=4, output_dir=folder / "eval", **SHORT)
    return folder


@pytest.fixture
def hub():
    with Hub() as server:
        yield server


@pytest.fixture
def publish(hub, tmp_path):
    return lambda *words, **token: hub.python(tmp_path / "home", "-m", "markovtune", "publish", *words, **token)


def dry_run(folder, **settings):
    return markovtune.publish(folder, "ann/tuned", dry_run=True, **settings)


def test_a_published_adapter_is_fetched_into_an_empty_cache_and_answers_the_same(runs, hub, publish, tmp_path):
    hub.add("org/base", runs / "base")
    done = publish(runs / "tuned", "tuned", "--base_model", "org/base")
    assert done.returncode == 0, done.stderr
    repo = hub.repos["ann/tuned"]
    assert (repo.private, repo.commits, set(repo.files)) == (True, 1, ADAPTER_FILES)
    for secret in (TOKEN, runs.name, str(runs.parent), "127.0.0.1", "secret-name"):
        assert not [name for name, data in repo.files.items() if secret.encode() in data]

    stranger = hub.python(tmp_path / "other", "-m", "markovtune", "solve", "What?", "--model", "ann/tuned", token="")
    assert "If it is private" in stranger.stderr

    solve, load = re.findall(r"```python\n(.*?)```", repo.files["README.md"].decode(), re.DOTALL)
    solve = solve.replace('model="ann/tuned"', f'model="ann/tuned", **{SHORT}')
    code = f"{solve}print(trace)\n{load}import torch\nprint(model(torch.tensor([[5, 6, 7]])).logits[0, -1].tolist())"
    fetched = hub.python(tmp_path / "empty", "-c", code)
    assert fetched.returncode == 0, fetched.stderr
    *_, trace, logits = fetched.stdout.splitlines()
    local = {}
    exec(solve.replace("ann/tuned", str(runs / "tuned")), local)
    assert trace == repr(local["trace"]) and local["trace"].calls[0].role == "transition"
    assert json.loads(logits) == pytest.approx(trained_logits(runs).tolist(), abs=1e-5)


def trained_logits(runs):
    model = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(runs / "base"), runs / "tuned")
    return model(torch.tensor([[5, 6, 7]])).logits[0, -1]


def test_the_card_has_the_scores_of_these_weights_with_their_intervals(runs):
    card = ModelCard(dry_run(runs / "tuned", merge=True)["card"])
    results = json.loads((runs / "eval/results.json").read_text())
    [claimed], row = card.data.eval_results, results["rows"][0]
    assert (claimed.dataset_name, claimed.metric_value) == ("hops", row["score"])
    assert claimed.metric_args == {"method": "markov", "n": 4, "ci95": row["ci95"], "errors": 0}
    assert (card.data.license, card.data.library_name, card.data.base_model) == ("mit", "transformers", None)
    assert "over base, cot" in card.text and "| learning_rate | 0.01 |" in card.text
    assert "| hops | oracle | 40 |" in card.text

    earlier = runs / "tuned/checkpoint-2"
    text = dry_run(earlier, merge=True)["card"]
    assert "model-index" not in text and "The first 2 steps" in text
    with pytest.raises(UserError, match="no score of these weights"):
        dry_run(earlier, merge=True, evals=[runs / "eval"])


def test_a_merged_model_has_the_trained_logits_and_replaces_an_earlier_adapter(runs, hub, publish, tmp_path):
    dry_run(runs / "tuned", merge=True, output_dir=tmp_path / "merged")
    merged, base = (AutoModelForCausalLM.from_pretrained(path) for path in (tmp_path / "merged", runs / "base"))
    ids = torch.tensor([[5, 6, 7]])
    assert torch.allclose(merged(ids).logits[0, -1], trained_logits(runs), atol=1e-4)
    assert not torch.allclose(base(ids).logits[0, -1], trained_logits(runs), atol=1e-2)

    repo = hub.add("ann/tuned", private=True)
    repo.files = {"adapter_config.json": b"{}", "adapter_model.safetensors": b"", "notes.txt": b"mine"}
    done = publish(tmp_path / "merged", "ann/tuned", "--public")
    assert "stays so" in done.stdout and repo.private and repo.commits == 1
    assert {"config.json", "model.safetensors", "markovtune.json", "notes.txt"} <= set(repo.files)
    assert not [name for name in repo.files if "adapter" in name]


def test_an_existing_public_repo_is_refused_without_the_flag(hops_data, hub, publish):
    repo = hub.add("datasets/ann/hops")
    refused = publish(hops_data, "hops")
    assert refused.returncode == 1 and "ann/hops exists and is public" in refused.stderr and not hub.writes
    assert publish(hops_data, "hops", "--public").returncode == 0
    assert set(repo.files) == {"README.md", "trajectories.jsonl"}
    assert repo.files["trajectories.jsonl"] == (hops_data / "trajectories.jsonl").read_bytes()


@pytest.mark.parametrize(
    ("token", "message"), [("", "hf auth login"), (READ_TOKEN, "can only read"), ("hf_wrong", "Invalid user token")]
)
def test_a_missing_or_weak_token_stops_it_before_any_write(token, message, hops_data, hub, publish):
    done = publish(hops_data, "ann/hops", token=token)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr and not hub.writes


def test_a_refused_upload_gives_the_hubs_reason(hops_data, hub, publish):
    hub.refusal = "Storage limit reached"
    done = publish(hops_data, "ann/hops")
    assert done.returncode == 1 and "Storage limit reached" in done.stderr
    assert "Traceback" not in done.stderr and TOKEN not in done.stderr and not hub.repos["datasets/ann/hops"].files


def test_a_dry_run_needs_no_token_and_shows_the_card_and_the_files(hops_data, hub, publish):
    done = publish(hops_data, "ann/hops", "--dry_run", token="")
    assert "license: apache-2.0" in done.stdout and re.search(r"kB  trajectories\.jsonl", done.stdout)
    assert not hub.writes


def test_published_data_sets_load_with_their_declared_types(hops_data, tmp_path):
    markovtune.demos(limit=6, output_dir=tmp_path / "demos")
    for run, file in ((hops_data, "trajectories.jsonl"), (tmp_path / "demos", "demos.jsonl")):
        kept = tmp_path / f"kept-{file[:4]}"
        card = dry_run(run, output_dir=kept, license="mit")["card"]
        assert yaml.safe_load(card.split("---")[1])["license"] == "mit"
        rows = load_dataset(str(kept), split="train", cache_dir=tmp_path / "cache")
        assert len(rows) == len(read_lines(run / file))


@pytest.mark.parametrize(
    ("folder", "repo", "settings", "message"),
    [
        ("tuned", "ann/x", {}, "others cannot fetch"),
        ("tuned", "a/b/c", {"merge": True}, "no name for a repo"),
        ("base", "ann/x", {"merge": True}, "no adapter to merge"),
        ("tuned", "ann/x", {"dtype": "float16"}, "needs --merge"),
        (".", "ann/x", {}, "These in it are: .*tuned"),
        ("eval", "ann/x", {}, "is no model"),
        ("none", "ann/x", {}, "no folder"),
    ],
)
def test_what_cannot_be_published_is_named(folder, repo, settings, message, runs):
    with pytest.raises(UserError, match=message):
        markovtune.publish(runs / folder, repo, dry_run=True, **settings)


def test_the_output_folder_must_be_new(runs):
    with pytest.raises(UserError, match="not empty"):
        dry_run(runs / "tuned", merge=True, output_dir=runs / "base")
