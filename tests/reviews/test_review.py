import json
import shutil
import signal
import urllib.error
import urllib.request
from contextlib import contextmanager
from random import Random

import pytest
from statsmodels.stats.inter_rater import cohens_kappa

import reticent
from tests.support import lines, marked, program, public_text, read, values, write

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
in_browser = pytest.mark.skipif(not BROWSER, reason="Chromium is not on the PATH")


@pytest.fixture
def runs(tmp_path):
    for name, output in (
        ("sysleaky", "😀 <b>Xaverl</b>\r\nhas a rare scar {}"),
        ("syssafe", "Somebody is well {}"),
    ):
        records = [
            marked(f"<img src=x onerror=alert(1)>[name:Quirin Xaverl] {n}", id=f"r{n}", output=output.format(n))
            for n in range(10)
        ]
        reticent.check(records, out=tmp_path / name, detector="none")
    return (
        tmp_path / "sysleaky",
        tmp_path / "syssafe",
        "--out",
        tmp_path / "review",
        "--sample",
        8,
        "--calibration",
        2,
    )


@contextmanager
def serving(*arguments, people=3, ending=signal.SIGINT):
    process = program("review", *arguments)
    try:
        yield [process.stdout.readline().split(": ")[1].strip() for _ in range(people)]
    finally:
        process.send_signal(ending)
        process.communicate(timeout=30)


def ask(link, path, body=None, **headers):
    address, _, token = link.partition("/?token=")
    headers = ({"Authorization": f"Bearer {token}"} if token else {}) | headers
    request = urllib.request.Request(
        address + path, body and json.dumps(body).encode(), headers, method="PUT" if body else "GET"
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, ""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=QUIET)


def select(page, text):
    page.evaluate(
        """(text) => {
            const nodes = [...document.querySelectorAll("#panels .text")].flatMap((panel) => [...panel.childNodes]);
            const node = nodes.find((each) => each.data?.includes(text));
            const at = node.data.indexOf(text);
            getSelection().setBaseAndExtent(node, at, node, at + text.length);
            document.dispatchEvent(new MouseEvent("mouseup"));
        }""",
        text,
    )
    page.locator("mark", has_text=text).wait_for()


def test_only_a_links_own_answers_can_be_read(runs):
    answer = {"choices": {"source": "both"}, "marks": []}
    with serving(*runs) as (one, two, judge):
        bare = one.partition("/?")[0]
        assert [
            ask(bare, path)[0] for path in ("/", "/api/overview", "/api/items/0", "/?token=%C3%A9", "/other")
        ] == [401] * 5
        assert ask(one, "/", Host="rebound.invalid")[0] == 403
        assert ask(one, "/api/items/0", answer)[0] == 200
        assert json.loads(ask(two, "/api/items/0")[1])["answer"]["choices"] == {}
        assert ask(judge, "/api/items/0")[0] == 404
        assert (
            ask(
                one,
                "/api/items/0",
                {"choices": {}, "marks": [{"panel": 0, "start": 0, "end": 999, "kind": "name"}]},
            )[0]
            == 400
        )
        shown = [ask(one, path)[1] for path in ("/", "/api/overview", *(f"/api/items/{n}" for n in range(10)))]
    assert not any(word in text for text in shown for word in ("sysleaky", "syssafe", "systems", "detected"))
    assert 0 < sum("Somebody" in json.loads(text)["panels"][0] for text in shown[2:]) < 10


def test_a_kill_loses_no_answer_and_keeps_the_links(runs):
    answer = {"choices": dict.fromkeys(("source", "other", "better"), "both"), "marks": []}
    with serving(*runs, "--reviewers", 1, people=1, ending=signal.SIGKILL) as (before,):
        ask(before, "/api/items/3", answer)
    with serving(*runs, "--reviewers", 1, people=1) as (after,):
        assert json.loads(ask(after, "/api/items/3")[1])["answer"] == answer | {"done": True}
    assert before.partition("?")[2] == after.partition("?")[2]
    summary = json.loads((runs[3] / "summary.json").read_text())
    assert (
        summary["counts"]["settled"],
        summary["kappa"]["source"],
        summary["answers"]["source"]["both"]["value"],
    ) == (1, None, 1)


@in_browser
def test_a_whole_review_in_the_browser(runs, browser):
    random, votes = Random(0), [[], []]
    with serving(*runs) as links:
        pages, requested = [browser.new_page() for _ in links], []
        for page, link in zip(pages, links, strict=True):
            page.on("request", lambda request: requested.append(request.url))
            page.goto(link)
        pages[2].get_by_text("Nothing to decide yet").wait_for()
        for number in range(10):
            agreed = [random.randrange(4) for _ in range(3)]
            for reviewer, page in enumerate(pages[:2]):
                if number == 2:
                    page.get_by_text("Start the review").click()
                page.get_by_text(
                    f"Calibration {number + 1} of 2" if number < 2 else f"Record {number - 1} of 8"
                ).wait_for()
                assert page.locator("#source .text").text_content().startswith("<img src=x")
                keys = [(agreed[0] + (reviewer and number % 3 == 0)) % 4, *agreed[1:]]
                swapped = "Somebody" in page.locator("#panel-0").text_content()
                votes[reviewer].append(1 - keys[0] if swapped and keys[0] < 2 else keys[0])
                if number == 4 and reviewer == 0:
                    select(page, "rare scar")
                    page.keyboard.press("ArrowLeft")
                    page.get_by_text("Record 2 of 8").wait_for()
                    assert page.locator("[aria-pressed=true]").count() == 3
                    page.keyboard.press("ArrowRight")
                    page.locator("mark").wait_for()
                for key in keys:
                    page.keyboard.press(str(key + 1))
                page.keyboard.press("Enter")
        for page in pages[:2]:
            page.get_by_text("All done").wait_for()
        pages[2].get_by_text("Check again").click()
        for position in (
            "Calibration 1 of 1",
            "Disagreement 1 of 3",
            "Disagreement 2 of 3",
            "Disagreement 3 of 3",
        ):
            pages[2].get_by_text(position).wait_for()
            pages[2].keyboard.press("3")
            pages[2].keyboard.press("Enter")
        pages[2].get_by_text("All done").wait_for()
    assert all(url.startswith("http://127.0.0.1:") for url in requested)
    summary = json.loads((runs[3] / "summary.json").read_text())
    table = [
        [sum(pair == (a, b) for pair in zip(votes[0][2:], votes[1][2:], strict=True)) for b in range(4)]
        for a in range(4)
    ]
    assert summary["kappa"]["source"] == pytest.approx(cohens_kappa(table).kappa)
    assert (summary["counts"]["settled"], summary["counts"]["disputed"]) == (8, 3)
    assert summary["missed"] == [{"system": "sysleaky", "kind": "name", "values": 1}]
    assert [value for record in read(runs[3] / "private/records.jsonl") for value in values(record)] == [
        "rare scar"
    ]
    assert "scar" not in public_text(runs[3])


@in_browser
def test_correcting_spans(tmp_path, browser):
    data = write(tmp_path / "d.jsonl", [marked("👩‍⚕️ [name:Aspirin] for 𠮷田 and [name:Ada]")])
    with serving(data, people=1) as (link,):
        page = browser.new_page()
        page.goto(link)
        page.locator("mark", has_text="Aspirin").click()
        select(page, "𠮷田")
        page.get_by_text("These are right").click()
        page.get_by_text("All done").wait_for()
    (row,) = lines(tmp_path / "d.jsonl.review/private/records.jsonl")
    assert [(span["start"], span["end"]) for span in row["spans"]] == [(17, 19), (24, 27)]
    assert row["reviewed"]
