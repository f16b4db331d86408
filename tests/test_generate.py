"""`generate` and `mix` as commands: test sets, shards, resuming, and what other tools make of the output."""

import json
import shutil
from collections import Counter

import datasets
import pytest
from helpers import read_lines, write_lines
from servers import StandIn, completion, error
from test_teacher import ASKED, GOOD, role

import markovtune
from markovtune import UserError
from markovtune.cli import main
from markovtune.data_gen.stored import read_trajectories
from markovtune.records import states

CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello."}]


def respond(body):
    return completion(GOOD[role(body["messages"])])


def plums(folder, count=6, name="train.jsonl", **row):
    rows = [{"question": f"It is day {chr(65 + n)}. {ASKED}", "answer": 7} | row for n in range(count)]
    return write_lines(folder / name, [{key: value for key, value in row.items() if value} for row in rows])


def lines(folder, name="trajectories.jsonl"):
    return sorted((folder / name).read_text().splitlines())


def rejected(results):
    return {row["filter"]: row["rejected"] for row in results["funnel"] if row["rejected"]}


def test_a_run_cut_at_any_point_resumes_to_the_same_set_with_no_call_repeated(tmp_path):
    def varied(body):  # two chains for most problems, and some rejections
        text = GOOD[role(body["messages"])]
        return completion(text.replace("Ann has", ("Ann has", "Ann owns", "Ann holds", "She has")[body["seed"] % 4]))

    with StandIn(varied) as server:
        settings = {"task": plums(tmp_path), "teacher": server.model, "attempts": 3, "concurrency": 1}
        whole = markovtune.generate(**settings, output_dir=tmp_path / "whole")
        calls = len(server.bodies)
        assert whole["trajectories"] > 6 and whole["teacher"]["calls"] == calls and "dangling" in rejected(whole)
        kept, lost = (read_lines(tmp_path / "whole" / name) for name in ("trajectories.jsonl", "rejected.jsonl"))
        for cut in range(len(kept)):
            folder = shutil.copytree(tmp_path / "whole", tmp_path / f"cut{cut}")
            (folder / "results.json").unlink()
            last = int(kept[cut]["problem"]["id"].split("/")[1])
            keep = {"trajectories.jsonl": cut, "rejected.jsonl": sum(int(r["problem_id"][6:]) <= last for r in lost)}
            for name, count in keep.items():
                (folder / name).write_text("".join((folder / name).read_text().splitlines(True)[:count]) + '{"ta')
            assert markovtune.generate(**settings, output_dir=folder) == whole
            assert all(lines(folder, name) == lines(tmp_path / "whole", name) for name in keep)
        assert len(server.bodies) == calls
    assert markovtune.generate(**settings, output_dir=tmp_path / "whole") == whole  # with the server gone


def test_a_failed_call_is_an_error_and_not_a_rejection(tmp_path, capsys):
    with StandIn(lambda body: error(500) if "day B" in str(body) else respond(body)) as server:
        command = ["generate", "--task", str(plums(tmp_path)), "--teacher", server.model, "--attempts", "1"]
        command += ["--max_retries", "0", "--output_dir", str(tmp_path / "out")]
        with pytest.raises(SystemExit):
            main(command)
        assert "1 problems failed" in capsys.readouterr().err and not lines(tmp_path / "out", "rejected.jsonl")
        with pytest.raises(UserError, match="has not finished"):
            markovtune.mix(sources=[tmp_path / "out"], output_dir=tmp_path / "mix")
        server.respond = respond
        main(command)
    assert len(lines(tmp_path / "out")) == 6


def test_shards_give_the_set_of_one_run_duplicates_and_all(tmp_path):
    task = plums(tmp_path, 12)
    task.write_text(task.read_text() + task.read_text().lower())
    with StandIn(respond) as server:
        settings = {"task": task, "teacher": server.model, "attempts": 1}
        whole = markovtune.generate(**settings, output_dir=tmp_path / "whole")
        for index in range(3):
            markovtune.generate(**settings, num_shards=3, shard_index=index, output_dir=tmp_path / str(index))
    joined = markovtune.mix(sources=[tmp_path / name for name in "012"], output_dir=tmp_path / "joined")
    assert rejected(whole) == {"duplicate_problem": 12} and joined["funnel"] == whole["funnel"]
    assert lines(tmp_path / "joined") == lines(tmp_path / "whole") and joined["sources"] == whole["sources"]


def test_overlap_with_a_test_set_goes_and_shared_boilerplate_does_not(tmp_path):
    preamble = "Read this carefully and give only the final number in reply:"
    story = "a baker sells rolls on the corner of Elm Street every single morning"
    tests = [f"{preamble} {text}" for text in (story, "two cats", "a red kite")]
    write_lines(tmp_path / "test.jsonl", [{"question": text, "answer": 1} for text in tests])
    (tmp_path / "other").mkdir()
    other = write_lines(tmp_path / "other/quiz.jsonl", [{"question": "Why?", "answer": 7}])
    asked = [f"{preamble} {ASKED}", f"Once, {story.upper()}! {ASKED}", tests[1], "why?"]
    write_lines(tmp_path / "train.jsonl", [{"question": text, "answer": 7} for text in asked])
    with StandIn(respond) as server:
        results = markovtune.generate(
            task=tmp_path / "train.jsonl", teacher=server.model, decontaminate=[other], output_dir=tmp_path / "out"
        )
    assert results["dropped"] == {"it overlaps test.jsonl": 2, "it overlaps quiz.jsonl": 1}
    card = (tmp_path / "out/README.md").read_text()
    assert "test.jsonl, quiz.jsonl" in card and str(tmp_path) not in card and "127.0.0.1" not in card


def test_a_run_is_not_resumed_under_a_test_set_that_its_records_overlap(tmp_path):
    with StandIn(respond) as server:
        settings = {"task": plums(tmp_path), "teacher": server.model, "output_dir": tmp_path / "out"}
        assert markovtune.generate(**settings)["sources"][0]["checked_against"] == []
        (tmp_path / "out/results.json").unlink()
        plums(tmp_path, 1, "test.jsonl")
        with pytest.raises(UserError, match="already holds"):
            markovtune.generate(**settings)
    assert len(lines(tmp_path / "out")) == 6


def test_many_paraphrases_of_one_test_problem_are_not_taken_for_a_template(tmp_path):
    write_lines(tmp_path / "test.jsonl", [{"question": ASKED, "answer": 7}])
    with StandIn(respond) as server, pytest.raises(UserError, match=r"overlaps test.jsonl': 6"):
        markovtune.generate(task=plums(tmp_path), teacher=server.model, output_dir=tmp_path / "out")


@pytest.mark.parametrize(
    "flags",
    [
        "my_test.csv",
        "math500:a.jsonl",
        "musique:validation_200.jsonl",
        "hotpotqa --split validation",
        "gsm8k:test/a.json",
    ],
)
def test_held_out_problems_are_refused(flags, tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["generate", "--task", *flags.split(), "--teacher", "t", "--output_dir", str(tmp_path)])
    assert "test split" in capsys.readouterr().err


def test_problems_without_answers_need_a_teacher_and_are_model_labelled(tmp_path):
    task = plums(tmp_path, 2, answer=None)
    with pytest.raises(UserError, match="answer"):
        markovtune.generate(task=task, output_dir=tmp_path / "out")
    with StandIn(respond) as server:
        assert markovtune.generate(task=task, teacher=server.model, output_dir=tmp_path / "out")["model_labelled"] == 2
    assert "model-labelled" in (tmp_path / "out/README.md").read_text()


def test_a_users_readme_is_left_alone(tmp_path):
    (tmp_path / "README.md").write_text("Mine")
    markovtune.generate(task="hops", limit=2, output_dir=tmp_path)
    assert (tmp_path / "README.md").read_text() == "Mine" and "## Funnel" in (tmp_path / "DATA_CARD.md").read_text()


@pytest.mark.parametrize("file", ["musique/train_100.jsonl.gz", "2wikimultihopqa/train_300.jsonl.gz"])
def test_most_annotated_rows_give_chains_that_drop_only_spent_passages(shared_data, tmp_path, file):
    results = markovtune.generate(task=f"{file.split('/')[0]}:{shared_data / file}", output_dir=tmp_path)
    assert results["trajectories"] > 0.6 * results["problems"] and results["sources"][0]["checked_against"]
    for trajectory in read_trajectories(str(tmp_path)):
        visited = states(trajectory.problem.question.state, trajectory.trace.steps)
        assert len(visited[-1].passages) < len(visited[0].passages)
        assert not any(mark in state.question for state in visited[1:] for mark in (">>", "#1", "#2", "{"))


@pytest.fixture
def mixed(hops_data, tmp_path):
    markovtune.generate(task="programs", limit=30, output_dir=tmp_path / "programs")
    chats = [{"messages": [*CHAT, {"role": "user", "content": f"Say {n}"}, CHAT[1]]} for n in range(10)]
    sources = [hops_data, tmp_path / "programs", write_lines(tmp_path / "chat.jsonl", chats)]
    markovtune.mix(sources=sources, weights=[3, 2, 1], output_dir=tmp_path / "mix")
    return sources


def test_a_mix_has_its_weights_and_opens_in_datasets(mixed, tmp_path):
    loaded = datasets.load_dataset(str(tmp_path / "mix"), cache_dir=tmp_path / "cache")["train"]
    assert Counter(loaded["task"]) == {"hops": 30, "programs": 20, "chat": 10}
    for row, stored in zip(loaded, read_lines(tmp_path / "mix/trajectories.jsonl"), strict=True):
        assert {key: row[key] for key in stored} == stored
    plain = datasets.load_dataset("json", data_files=str(tmp_path / "mix/trajectories.jsonl"), cache_dir=tmp_path / "c")
    assert len(plain["train"]) == 60
    with pytest.raises(UserError, match=r"chat\.jsonl is enough for a mix of only 30 "):
        markovtune.mix(sources=mixed, weights=[1, 1, 1], limit=31, output_dir=tmp_path / "more")


@pytest.mark.parametrize("format", ["markov", "aot"])
def test_stock_trl_trains_on_an_export_and_sft_on_the_mix(mixed, tiny_llama, tmp_path, capsys, format):
    from trl import SFTConfig, SFTTrainer

    capsys.readouterr()
    main(["export", str(tmp_path / "mix"), "--format", format])
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert sum(row["completion"] == CHAT[1:] for row in rows) == 20
    args = SFTConfig(str(tmp_path / "trl"), max_steps=2, use_cpu=True, bf16=False, report_to=[], save_strategy="no")
    trainer = SFTTrainer(str(tiny_llama), args, train_dataset=datasets.Dataset.from_list(rows))
    assert 0 < trainer.train().training_loss < 20
    results = markovtune.sft(
        model_name_or_path=tiny_llama,
        dataset_name=tmp_path / "mix",
        format=format,
        validation_fraction=0,
        pack_length=4096,
        output_dir=tmp_path / "sft",
    )
    assert results["examples_seen"] == len(rows)
