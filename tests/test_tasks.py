import base64
import gzip
import json
import os
import pickle
import zipfile
import zlib

import pyarrow
import pyarrow.parquet
import pytest
from helpers import write_lines

from markovtune import UserError
from markovtune.config import TaskConfig
from markovtune.tasks.catalog import load_task

ROWS = [{"question": 'Who said "a, b; c"?\nSay.', "answer": "NA"}, {"question": "Agent?", "answer": "007"}]
CSV = 'question,answer\n"Who said ""a, b; c""?\nSay.",NA\nAgent?,007\n'


def problems(spec, **settings):
    return list(load_task(str(spec), TaskConfig(**settings)).problems())


def pairs(spec, **settings):
    return [{"question": p.question.state.question, "answer": p.gold.answers[0]} for p in problems(spec, **settings)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", CSV),
        ("a.CSV", "\ufeff" + CSV.replace("\n", "\r\n") + ",\r\n"),
        ("a.csv", '\n Question ;ANSWER;\n"Who said ""a, b; c""?\nSay.";NA;\n\nAgent?;007;\n'),
        ("a.csv", "sep=,\n" + CSV),
        ("a.tsv", 'question\tanswer\n"Who said ""a, b; c""?\nSay."\tNA\nAgent?\t007'),
        ("a.json", json.dumps(ROWS, indent=1)),
        ("a.json", "\n".join(map(json.dumps, ROWS))),
        ("a.jsonl.gz", "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS))),
    ],
)
def test_files_as_users_save_them(name, text, tmp_path):
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    assert pairs(tmp_path / name) == ROWS


def test_parquet_with_other_column_names(tmp_path):
    table = pyarrow.Table.from_pylist([{"q": "How many?", "n": 70.0, "doc": "One.\n\nTwo."}])
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    [problem] = problems(tmp_path / "a.parquet", question_column="q", answer_column="n", context_column="doc")
    assert (problem.gold.answers, [p.text for p in problem.question.state.passages]) == (("70",), ["One.", "Two."])


@pytest.mark.parametrize(
    ("answers", "kind"), [([0, "1,250", "\\frac12", "3/4"], "math"), (["A", "(c)"], "choice"), ([1999, "Paris"], "qa")]
)
def test_the_kind_fits_every_answer(answers, kind, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [{"question": "?", "answer": answer} for answer in answers])
    assert {problem.question.kind for problem in problems(path)} == {kind}


@pytest.mark.parametrize(
    ("spec", "text", "message"),
    [
        ("{}/a.jsonl", '{"question": "a", "answer": 1}\n\n{"question": "b"', "a.jsonl:3: not valid JSON"),
        ("{}/a.jsonl", '{"question": "a", "answer": null}', "a.jsonl:1: 'answer' must be"),
        ("{}/a.jsonl", '{"question": "\\ud83d", "answer": 1}', "a.jsonl:1: .*surrogate"),
        ("{}/a.jsonl", '{"questions": "a", "answer": 1}', "Did you mean 'questions'"),
        ("{}/a.jsonl", '{"a":' + "[" * 10**6, "nested too deeply"),
        ("{}/a.jsonl", "", "no problems"),
        ("{}/a.csv", 'question,answer\n"a\nb",1\nc, d,2\n', "a.csv:4: 3 cells"),
        ("{}/a.csv", 'question,answer\n"a,1\nb,2\n', "a.csv:2: not valid CSV"),
        ("{}/a.csv", "question;answer\na;3,5\n", "a.csv:2: is 3,5 a decimal"),
        ("{}/a.csv", "question,answer\na,4E+00\nb,#DIV/0!\nc,2\n", "a.csv:3: most answers are of the kind math"),
        ("mmlu:{}/a.jsonl", '{"question": "a", "choices": ["x"], "answer": 0}', "a.jsonl:1: not a row of mmlu"),
    ],
)
def test_a_bad_row_is_reported_with_its_file_and_line(spec, text, message, tmp_path):
    (tmp_path / spec.rpartition("/")[2]).write_text(text)
    with pytest.raises(UserError, match=message):
        problems(spec.format(tmp_path))


def test_a_pickle_that_names_a_global_is_refused_unrun(tmp_path):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    def row(private):
        encoded = base64.b64encode(zlib.compress(pickle.dumps(private))).decode()
        return {"question_content": "?", "public_test_cases": "[]", "private_test_cases": encoded}

    path = write_lines(tmp_path / "a.jsonl", [row('[{"input": "1", "output": "2"}]')])
    assert problems(f"livecodebench:{path}")[0].gold.tests.cases[0].output == "2"
    with pytest.raises(UserError, match="mkdir, which is refused"):
        problems(f"livecodebench:{write_lines(path, [row(Planted())])}")
    assert not (tmp_path / "ran").exists()


def test_splits_samples_and_notes_on_real_files(shared_data):
    assert len(problems(f"mbpp:{shared_data}/mbpp/mbpp.jsonl")) == 500
    assert len(problems(f"mbpp:{shared_data}/mbpp/sanitized-mbpp.json")) == 257
    sample = problems(f"mmlu:{shared_data}/mmlu/test_300.jsonl", limit=20)
    assert [int(problem.id.split("/")[1]) // 15 for problem in sample] == list(range(20))
    public_only = load_task(
        f"livecodebench:{shared_data}/livecodebench/release_v1_public_tests_100.jsonl", TaskConfig()
    )
    assert public_only.notes[0].startswith("100 of 100 problems have no private tests")


@pytest.mark.parametrize(
    ("task", "source", "row", "gold"),
    [
        ("gsm8k", ("openai/gsm8k", "main", "test"), {"question": "?", "answer": "x\n#### 1,000"}, "1000"),
        ("aime2024", ("Maxwell-Jia/AIME_2024", None, "train"), {"Problem": "?", "Answer": 33, "Solution": "s"}, "33"),
        ("math", ("EleutherAI/hendrycks_math", "algebra", "test"), {"problem": "?", "solution": "$\\boxed 2$"}, "2"),
        ("mmlu", ("cais/mmlu", "all", "test"), {"question": "?", "choices": list("wxyz"), "answer": 0}, "A"),
        (
            "hotpotqa",
            ("hotpotqa/hotpot_qa", "distractor", "validation"),
            {"question": "?", "answer": "no", "context": {"title": ["T"], "sentences": [["a", "b"]]}},
            "no",
        ),
        ("me/mine:small", ("me/mine", "small", "test"), {"question": "?", "answer": ["x", "y"]}, "x"),
    ],
)
def test_a_name_alone_reads_the_canonical_source(task, source, row, gold, monkeypatch):
    asked = []
    monkeypatch.setattr("datasets.load_dataset", lambda *names, split: asked.append((*names, split)) or [row])
    assert problems(task)[0].gold.answers[0] == gold and asked[0] == source


def test_longbench_is_read_from_its_archive(tmp_path, monkeypatch):
    row = {"input": "?", "context": "Passage 1:\nA\nb\nPassage 2:\nC", "answers": ["x"]}
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data/2wikimqa.jsonl", json.dumps(row))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda repo, name, repo_type: tmp_path / name)
    assert [p.text for p in problems("longbench_2wikimqa")[0].question.state.passages] == ["A\nb", "C"]
