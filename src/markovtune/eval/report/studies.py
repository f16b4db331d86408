"""A study's section."""

from markovtune.eval.names import labels
from markovtune.eval.report.sections import Section, Table, flat, pictures
from markovtune.eval.study.figures import study_figures
from markovtune.eval.study.table import curve_lines, law_sentences
from markovtune.runs import Run

_TABLES = {
    "rows": "study_curves",
    "sample_sizes": "study_sample_sizes",
    "delta_n": "study_delta_n",
    "laws": "study_laws",
}


def study_section(label: str, run: Run) -> Section:
    assert run.results
    names, study = labels(row["model"] for row in run.results["rows"]), run.results["study"]
    renamed = {key: [row | {"model": names[row["model"]]} for row in run.results.get(key, ())] for key in _TABLES}
    results = run.results | renamed
    return Section(
        f"Study: {study}" + (f" ({label})" if label != study else ""),
        f"Accuracy against the number of demonstrations n, over {results['prompts']:,} prompts. The condition same is "
        "aligned, and diff is misaligned.",
        [Table("Accuracy", curve_lines(results))],
        law_sentences(results),
        pictures(study_figures(results)),
        {name: [flat(row, run=label, study=study) for row in results[key]] for key, name in _TABLES.items()},
    )
