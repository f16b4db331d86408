"""What spreadsheets and editors do to answers and configs, and the messages for files that cannot be read."""

import pytest

from markovtune import UserError
from markovtune.backends.checkpoints import find_checkpoint
from markovtune.config import SftConfig, TaskConfig
from markovtune.tasks.catalog import load_task
from markovtune.tasks.grading import score

SFT = {"model_name_or_path": "m", "dataset_name": "d", "output_dir": "o"}


def problems(path, text):
    path.write_bytes(text.encode())
    return list(load_task(str(path), TaskConfig()).problems())


@pytest.mark.parametrize(
    ("typed", "kind", "right", "wrong"),
    [
        ("12\xa0000", "math", "12000", "12"),
        ("1e-4", "math", "0.0001", "1"),
        ("1.2E+03", "math", "1200", "1.2"),
        ("O’Neil", "qa", "O'Neil", "Neil"),
        ("Zoe\u0308", "qa", "Zoë", "Zoo"),
        ("02/06/2024", "qa", "02/06/2024", "01/03/2024"),  # as fractions, the two are equal
    ],
)
def test_a_styled_answer_accepts_its_plain_form(typed, kind, right, wrong, tmp_path):
    [problem] = problems(tmp_path / "a.csv", f"question,answer\nWhat?,{typed}\n")
    assert (problem.question.kind, score(right, problem.gold), score(wrong, problem.gold)) == (kind, 1, 0)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "My problems,\nquestion,answer\nWhat?,1\n", "no title above"),
        ("a.csv", "My problems\nquestion,answer\nWhat?,1\n", "a title above"),
        ("a.jsonl", '[\n{"question": "What?", "answer": 1}\n]', r"a.jsonl:1: .* ends in \.json"),
        ("a.json", "", "no problems"),
    ],
)
def test_a_file_that_cannot_be_read_has_its_cause_named(name, text, message, tmp_path):
    with pytest.raises(UserError, match=message):
        problems(tmp_path / name, text)


def test_configs(tmp_path):
    path = tmp_path / "a.yaml"
    path.write_text("lora_r:\xa04\nlearning_rate: 1e-4\n", encoding="utf-8")
    config = SftConfig.resolve(SFT | {"config": path})
    assert (config.lora_r, config.learning_rate) == (4, 1e-4)
    path.write_text("format:\n")
    with pytest.raises(UserError, match="--format has no value"):
        SftConfig.resolve(SFT | {"config": path})
    (tmp_path / "model.JSON").write_text('{\n"model_type": "llama",\n}')
    with pytest.raises(UserError, match="line 2"):
        find_checkpoint(str(tmp_path / "model.JSON"))
