import base64
import csv
import json
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers import StandIn, completion, error

import markovtune
from markovtune import UserError
from markovtune.eval.names import labels
from markovtune.eval.report.changes import changes
from markovtune.eval.statistics import paired_interval


def table(folder, name):
    with (folder / "report-tables" / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def written(compared, tmp_path_factory):
    return markovtune.report(compared, output_dir=tmp_path_factory.mktemp("report")).parent


def test_separate_runs_on_the_same_problems_are_paired(written):
    gains = [bool(n % 3) - (n % 2 == 0) for n in range(120)]
    [pair] = table(written, "differences")
    assert (pair["model"], pair["against_model"], pair["n"]) == ("tuned", "base", "120")
    assert (int(pair["fixed"]), int(pair["broken"])) == (gains.count(1), gains.count(-1)) == (40, 20)
    assert float(pair["difference"]) == pytest.approx(20 / 120)
    assert (float(pair["ci95_low"]), float(pair["ci95_high"])) == pytest.approx(paired_interval(gains))
    assert [float(row["score"]) for row in table(written, "scores")] == pytest.approx([1 / 2, 2 / 3])
    text = (written / "report.md").read_text()
    assert "| tuned | markov | 120 | +16.7 |" in text and "differ in --seed: 4 in base, 5 in tuned." in text


def test_a_row_that_a_second_run_repeats_is_shown_once_and_failed_tries_are_flagged(compared, sums, tmp_path):
    shutil.copytree(compared / "base", tmp_path / "again")
    with StandIn(lambda body: error(500) if "Say 3." in str(body) else completion("Answer: 4")) as server:
        markovtune.evaluate(models=[server.model], tasks=[sums], max_retries=0, output_dir=tmp_path / "failing")
    out = markovtune.report(compared, tmp_path, output_dir=tmp_path / "out").parent
    rows = [(row["model"], row["n"], row["errors"]) for row in table(out, "scores")]
    assert rows == [("base", "120", "0"), ("tuned", "120", "0"), ("stand-in", "19", "1")]
    assert "1 failed with an error" in (out / "report.html").read_text()


def test_names_stay_text_and_no_host_or_path_is_written(written, compared):
    assert table(written, "scores")[0]["task"] == "'=sums<b>"
    assert r"## Task: =sums\<b\>" in (written / "report.md").read_text()
    page = (written / "report.html").read_text()
    assert "Task: =sums&lt;b&gt;" in page and "<b>" not in page
    figures = [base64.b64decode(svg).decode() for svg in re.findall(r"svg\+xml;base64,([^\"]+)", page)]
    texts = [path.read_text() for path in written.rglob("*") if path.is_file()]
    assert figures and not [text for text in (*figures, *texts) if compared.name in text or "127.0.0.1" in text]


def test_studies_training_and_data_each_get_a_section(half_taught, tmp_path):
    markovtune.study("noise", models="counter", prompts=4, n=[4, 8], output_dir=tmp_path / "runs/noise")
    shutil.copytree(half_taught, tmp_path / "runs/stopped", ignore=shutil.ignore_patterns("results.json", "check*"))
    page = markovtune.report(tmp_path / "runs", half_taught.parent, output_dir=tmp_path / "out")
    text = page.read_text()
    assert re.findall("<h2>(.*)</h2>", text) == ["Study: noise", "Supervised fine-tuning", "Training data"]
    assert re.findall('<img alt="([^"]*)', text) == ["noise", "training curves"] and "stopped has not finished" in text
    logged = [json.loads(line) for line in (half_taught / "metrics.jsonl").read_text().splitlines()]
    curves = [row for row in table(page.parent, "training_curves") if row["run"] == "model" and row["loss"]]
    assert [float(row["loss"]) for row in curves] == [row["loss"] for row in logged if "loss" in row]
    studied = json.loads((tmp_path / "runs/noise/results.json").read_text())["rows"]
    assert [float(row["accuracy"]) for row in table(page.parent, "study_curves")] == [r["accuracy"] for r in studied]


def test_a_new_report_replaces_the_last_and_logs_its_tables(written, compared, tmp_path):
    out = shutil.copytree(written, tmp_path / "out")
    (out / "report-tables/stale.csv").touch()
    markovtune.report(compared, output_dir=out, baseline="tuned", report_to="wandb")
    [pair] = table(out, "differences")
    assert (pair["against_model"], pair["fixed"]) == ("tuned", "20") and not (out / "report-tables/stale.csv").exists()
    [logged] = out.glob("wandb/offline-run-*/files/media/table/differences*.json")
    logged = json.loads(logged.read_text())
    assert dict(zip(logged["columns"], *logged["data"], strict=True))["broken"] == 40


def test_bad_input_is_named(compared, tmp_path):
    def refusal(*runs, **settings):
        with pytest.raises(UserError) as refused:
            markovtune.report(*runs, output_dir=tmp_path / "out", **settings)
        return str(refused.value)

    assert "no folder" in refusal(tmp_path / "none")
    assert "no run in" in refusal(tmp_path)
    assert "Did you mean 'tuned'" in refusal(compared, baseline="tune")
    shutil.copytree(compared / "base", tmp_path / "base", ignore=shutil.ignore_patterns("results.json"))
    assert "has finished" in refusal(tmp_path / "base")
    (tmp_path / "base/results.json").write_text('{"rows": [{"model": "base"}]}')
    assert "results.json lacks" in refusal(tmp_path / "base")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.md").write_text("mine")
    assert "not from an earlier report" in refusal(compared)


def test_labels_are_short_and_distinct():
    names = ["/home/ann/a/sft", "/home/ann/b/sft", "org/base", "m@http://one/v1", "m@http://two/v1#cot", "x\x1b"]
    assert list(labels(names).values()) == ["a/sft", "b/sft", "base", "m", "m (2)", "x\\x1b"]


@given(st.text("ab \n"), st.text("ab \n"))
def test_the_changes_give_back_both_questions(before, after):
    pieces = changes(before, after)
    assert "".join(same + old for same, old, _ in pieces) == before
    assert "".join(same + new for same, _, new in pieces) == after
