"""An evaluation's rows as a person reads them, in the terminal, a report or a card."""

from collections.abc import Iterable
from typing import Any

Row = dict[str, Any]

_COUNTS = {
    "no_answer": "with no answer (scored 0)",
    "cut_off": "with a reply cut off at the token limit",
    "prompt_too_long": "with a prompt too long for the model",
    "grader_limit": "over the grader's time or memory (scored 0)",
}


def row_name(model: str, method: str) -> str:
    return model if model == method else f"{model}, {method}"


def paired(differences: Iterable[Row], first: Row, second: Row) -> Row | None:
    """The `difference` and `ci95` of the row `second` less the row `first`, whichever way round they were stored."""
    wanted = [{key: row[key] for key in ("model", "method")} for row in (first, second)]
    for pair in (pair for pair in differences if pair["task"] == first["task"]):
        if [pair["first"], pair["second"]] == wanted:
            return {key: pair[key] for key in ("difference", "ci95")}
        if [pair["second"], pair["first"]] == wanted:
            return {"difference": 0 - pair["difference"], "ci95": [-end for end in reversed(pair["ci95"])]}
    return None


def score_cells(row: Row) -> dict[str, str]:
    if not row["n"]:
        return {"n": "0", "score": "none", "errors": str(row["errors"])}
    return {
        "n": str(row["n"]),
        "score": f"{row['score']:.1%}",
        "95% interval": "{:.1%} to {:.1%}".format(*row["ci95"]),
        "errors": str(row["errors"]),
        "calls": f"{row['calls']:.1f}",
        "tokens in": f"{row['prompt_tokens']:,.0f}",
        "tokens out": f"{row['completion_tokens']:,.0f}",
    }


def other_cells(row: Row) -> dict[str, str]:
    found = {"exact match": row["exact_match"]} if "exact_match" in row else {}
    return percentages(found | {f"pass@{k}": chance for k, chance in row.get("pass_at", {}).items()})


def percentages(shares: dict[str, float]) -> dict[str, str]:
    return {name: f"{share:.1%}" for name, share in shares.items()}


def gain_cells(pair: Row) -> dict[str, str]:
    low, high = (100 * end for end in pair["ci95"])
    return {"points": f"{100 * pair['difference']:+.1f}", "paired 95% interval": f"{low:+.1f} to {high:+.1f}"}


def remarks_on(row: Row) -> list[str]:
    remarks = [f"{row[key]} {said}" for key, said in _COUNTS.items() if row[key]] + row["notes"]
    if search := row.get("search"):
        tokens = search["prompt_tokens"] + search["completion_tokens"]
        remarks.append(f"its search took a further {search['calls']:,} calls and {tokens:,} tokens")
    return remarks
