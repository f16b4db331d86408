"""The report's page, in headless Chromium."""

import os
import shutil

import pytest
from helpers import HOSTILE, write_lines
from playwright.sync_api import expect, sync_playwright
from servers import StandIn, completion

import markovtune


@pytest.fixture(scope="module")
def report(compared, tmp_path_factory):
    """Beside `compared`, two tries of AoT at one problem. Its judge prefers the DAG's answer."""

    def respond(body):
        asked = body["messages"][-1]["content"]
        if asked.endswith("Sub-questions:"):
            return completion("Q1: What is 2 + 3? => 5\nQ2 (needs Q1): Twice that? => 10\nAnswer: 10")
        if "Solution 2" in asked:
            return completion("Best: 2")
        return completion("Question: What is twice 5?" if "Known results" in asked else "Answer: 7")

    folder = tmp_path_factory.mktemp("aot")
    task = write_lines(folder / "twice.jsonl", [{"question": "What is twice the sum of 2 and 3?", "answer": 10}])
    with StandIn(respond) as server:
        markovtune.evaluate(models=[server.model], tasks=[task], methods="aot", repeats=2, output_dir=folder / "aot")
    return markovtune.report(compared, folder, output_dir=folder / "report")


@pytest.fixture
def page(report):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page, faults, fetched = browser.new_page(offline=True), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(report.as_uri())
        yield page
        assert (faults, fetched, page.title()) == ([], [report.as_uri()], "markovtune report")


def test_clicking_through_the_explorer(page):
    count, listed, detail = page.locator("#count"), page.locator("#problems button"), page.locator("#detail")
    expect(count).to_have_text("1–50 of 120")
    assert all(image.evaluate("image => image.naturalWidth") for image in page.locator("figure img").all())
    page.get_by_text("Next", exact=True).click()
    listed.nth(3).click()
    expect(detail.locator("h3")).to_have_text("=sums<b>/53")
    page.keyboard.press("ArrowDown")
    expect(detail.locator("h3")).to_have_text("=sums<b>/54")

    for outcome, numbers in (("Fixed", [n for n in range(120) if n % 2 and n % 3]), ("Broken", range(0, 120, 6))):
        page.locator("#outcome").select_option(outcome)
        expect(listed.locator("b")).to_have_text([f"=sums<b>/{n}" for n in numbers])
    page.locator("#search").fill("SAY 114")
    expect(count).to_have_text("1–1 of 1")

    tuned, base = detail.locator("article").first, detail.locator("article").last
    expect(tuned.locator(".state").last).to_contain_text(f"Say 114 softly now. {HOSTILE}")
    expect(tuned.locator(".step del")).to_have_text("loudly")
    expect(tuned.locator(".state ins")).to_have_text("softly")
    expect(tuned.locator(".node b")).to_have_text(["softly", HOSTILE])
    expect(tuned.locator(".dag path")).to_have_count(2)
    first, _, last = (node.bounding_box() for node in tuned.locator(".node").all())
    assert last["y"] > first["y"] + first["height"]
    expect(base.locator("pre")).to_have_text(f"{HOSTILE}\nAnswer: 114")
    expect(detail.locator(".badge")).to_have_text(["wrong", "right"])
    expect(detail.locator("img")).to_have_count(0)

    page.locator("#search").fill("no such words")
    expect(count).to_have_text("No problem matches")
    page.locator("#search").fill("")
    page.locator("#outcome").select_option("All")
    page.locator("#task").select_option(label="twice")
    expect(detail.get_by_text("Try 2")).to_be_visible()
    expect(detail.locator(".candidate.picked").first).to_have_text("its DAG10")
    expect(detail.locator(".state").nth(1)).to_contain_text("What is twice 5?")
