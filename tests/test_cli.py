import json
import subprocess
import sys

import pytest
from helpers import read_lines, write_lines

import markovtune
from markovtune.cli import main
from markovtune.cli.commands import COMMANDS
from markovtune.cli.flags import parse
from markovtune.config import EvalConfig, GenerateConfig
from markovtune.config.base import RECIPES
from markovtune.methods.catalog import plan
from markovtune.runs import open_run
from markovtune.tasks.catalog import BENCHMARKS

SFT = "sft --model_name_or_path m --dataset_name d --output_dir o"


def failure(capsys, *arguments):
    with pytest.raises(SystemExit) as exit:
        main([str(argument) for argument in arguments])
    assert exit.value.code == 1
    return capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evl", "Did you mean 'eval'"),
        (f"{SFT} --learnig_rate 1", "Did you mean '--learning_rate'"),
        (f"{SFT} --hub_model_id a/b", "needs --push_to_hub"),
        (f"{SFT} --learning_rate nan", "--learning_rate"),
        (f"{SFT} --config sft-hop", "Did you mean 'sft-hops'"),
        ("generate --output_dir o", "--task is required"),
        ("generate --task hop --output_dir o", "Did you mean 'hops'"),
        ("generate --task hops --split test --output_dir o", "test split"),
        ("generate --task gsm8k:data/test.jsonl --output_dir o", "test split"),
        ("generate --task gsm8k:none.jsonl --output_dir o", "none.jsonl"),
        ("eval --models ./none --tasks hops --output_dir o", "no model folder"),
        ("eval --models m --tasks hops --methods markof --output_dir o", "Did you mean 'markov'"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing_behind(command, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in failure(capsys, *command.split())
    assert not list(tmp_path.iterdir())


def test_flags_override_the_file_which_is_read_as_users_save_it(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_bytes("\ufefflearning_rate: 1e-4\r\nlora_r: 4\r\nuse_peft: no\r\nrun_name: 007\r\n".encode())
    config = parse([*SFT.split(), "--config", str(path), "--lora-r=8"], list(COMMANDS))
    assert (config.learning_rate, config.lora_r, config.use_peft, config.run_name) == (1e-4, 8, False, "007")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lora_rank: 4", "Did you mean 'lora_r'"),
        ("seed: 1\nseed: 2", "set twice"),
        ("a: [", "YAML"),
        ("- 1", "key: value"),
    ],
)
def test_bad_config_files(text, message, capsys, tmp_path):
    (tmp_path / "config.yaml").write_text(text)
    assert message in failure(capsys, *SFT.split(), "--config", tmp_path / "config.yaml")


def test_a_config_error_imports_no_heavy_library():
    code = (
        "import sys\nfrom markovtune.cli import main\ntry: main(['sft', '--oops'])\n"
        "except SystemExit: print(sorted({'torch', 'numpy', 'transformers'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "[]"


def test_a_killed_run_resumes_to_the_same_file_from_its_own_config(hops_data, tmp_path):
    markovtune.generate(task="hops", limit=40, output_dir=tmp_path)
    whole = (hops_data / "trajectories.jsonl").read_bytes()
    (tmp_path / "trajectories.jsonl").write_bytes(whole[: len(whole) // 2])
    main(["generate", "--config", str(tmp_path / "config.yaml")])
    assert (tmp_path / "trajectories.jsonl").read_bytes() == whole
    assert (tmp_path / "results.json").read_text() == (hops_data / "results.json").read_text()


def test_a_folder_is_refused_if_it_is_changed_busy_or_not_ours(hops_data, tmp_path, capsys):
    generate = ["generate", "--task", "hops", "--limit", "41", "--output_dir"]
    assert "limit: 40 then, 41 now" in failure(capsys, *generate, hops_data)
    with open_run(GenerateConfig(task="hops", output_dir=str(tmp_path / "busy"))):
        assert "Another process" in failure(capsys, *generate, tmp_path / "busy")
    (tmp_path / "results.json").write_text("mine")
    assert "would overwrite" in failure(capsys, *generate, tmp_path)
    assert (tmp_path / "results.json").read_text() == "mine"


def test_a_record_from_a_later_release_or_a_damaged_one_is_named_by_line(hops_data, tmp_path, capsys):
    first, second, *_ = read_lines(hops_data / "trajectories.jsonl")
    path = write_lines(tmp_path / "t.jsonl", [first, second | {"format_version": 99}])
    assert "t.jsonl:2: format version 99" in failure(capsys, "export", path)
    assert "t.jsonl:1: not a valid trajectory" in failure(capsys, "export", write_lines(path, [{"question": "?"}]))


def test_export_prints_message_rows(hops_data, capsys):
    main(["export", str(hops_data), "--format", "direct"])
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    golds = [row["problem"]["gold"]["answers"][0] for row in read_lines(hops_data / "trajectories.jsonl")]
    assert [row["completion"] for row in rows] == [[{"role": "assistant", "content": f"Answer: {g}"}] for g in golds]


def test_show_keeps_markup_and_escapes_as_text(hops_data, tmp_path, capsys):
    row = read_lines(hops_data / "trajectories.jsonl")[1]
    row["problem"]["question"]["state"]["question"] = "[/bold] :smile: \x1b[2J"
    main(["show", str(write_lines(tmp_path / "t.jsonl", [row]))])
    shown = capsys.readouterr().out
    assert "State 0: [/bold] :smile: \\x1b[2J" in shown and "Replace: " in shown and "State 1: " in shown


@pytest.mark.parametrize("recipe", sorted(path.stem for path in RECIPES.glob("aot-*.yaml")))
def test_the_papers_recipes_name_real_tasks_and_methods(recipe):
    config = EvalConfig.resolve({"config": recipe, "models": "m", "output_dir": "o"})
    assert set(config.tasks) <= set(BENCHMARKS)
    assert {plan(method, config, config.repeats).temperature for method in config.methods} == {1.0}
