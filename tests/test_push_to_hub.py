"""Training's `--push_to_hub`, against the stand-in hub."""

import pytest
from hub_server import Hub

import markovtune


@pytest.mark.slow
def test_a_refused_upload_loses_nothing_and_a_public_repo_stops_the_run_before_it_trains(
    tiny_llama, hops_data, tmp_path
):
    with Hub() as hub:
        hub.add("org/base", tiny_llama)
        hub.add("ann/open")

        def sft(*flags):
            words = ["--model_name_or_path", "org/base", "--dataset_name", hops_data, "--max_steps", 1, *flags]
            command = ["-m", "markovtune", "sft", "--push_to_hub", "--output_dir", tmp_path / "tuned", *words]
            return hub.python(tmp_path / "home", *command)

        assert "is public" in sft("--hub_model_id", "ann/open").stderr
        assert not hub.writes and not (tmp_path / "tuned/run.json").exists()
        hub.refusal = "Storage limit reached"
        refused = sft()
        assert refused.returncode and "The same command again uploads it" in " ".join(refused.stderr.split())
        hub.refusal, weights = None, (tmp_path / "tuned/adapter_model.safetensors").read_bytes()
        assert "already trained" in sft().stderr
        repo = hub.repos["ann/tuned"]
        assert (repo.private, repo.commits, repo.files["adapter_model.safetensors"]) == (True, 1, weights)
        assert "training_args.bin" not in repo.files


def test_an_adapter_over_a_local_base_is_refused_before_it_trains(tiny_llama, hops_data, tmp_path):
    with pytest.raises(markovtune.UserError, match="local folder"):
        markovtune.sft(model_name_or_path=tiny_llama, dataset_name=hops_data, push_to_hub=True, output_dir=tmp_path)
    assert not (tmp_path / "run.json").exists()
