"""The live page in Chromium, against two workers: one open to this machine, one with a token."""

import base64
import http.server
import os
import re
import threading
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.agents.job import Job
from tests.cluster import Worker
from tests.programs import program
from tests.web import shop
from tests.web.shop import GROUPS, MARKUP, USERS

TOKEN = "s3cret:é"
LOGIN = {"http_credentials": {"username": "anyone", "password": TOKEN}}
PATIENCE_MS = 90_000


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            chromium_sandbox=os.geteuid() != 0,
            args=["--disable-gpu", "--disable-quic"],
        )


@pytest.fixture(scope="module")
def site(browser, broker, tmp_path_factory):
    with Job(broker, tmp_path_factory.mktemp("page")) as job:
        hits, spam = shop.add_operators(job)
        job.aggregate("quiet")
        job.add("classifier", "digits", 1, digits_settings(job))
        hits.send([*shop.visits(0), *shop.visits(1), {"t": MARKUP}])
        env = os.environ | {"FAUST_SKETCH_TOKEN": TOKEN}
        guarded = job.enter_context(Worker.run(job.write(), broker, env=env))
        login = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
        guarded.headers = {"Authorization": f"Basic {login}"}
        worker = job.start()
        guarded.wait_until_ready()
        shop.teach(job, spam, [worker, guarded])  # either may be the one that scores the mail
        spam.send(shop.mail(40))
        job.expect(lambda: shop.final_counts(worker), [USERS] * len(GROUPS) * 2)
        yield SimpleNamespace(job=job, hits=hits, worker=worker, guarded=guarded)


def digits_settings(job):
    job.client.create(labels := f"{job.name}.digits.labels", 1)
    return {"labels": labels, "vector": "pixels", "classes": ["one", "two"], "bits": 12}


def address(worker):
    return f"http://127.0.0.1:{worker.port}/"


@pytest.fixture
def visit(browser):
    """Open a page, which must raise no error, break no policy and ask no other server."""
    faults, contexts = [], []

    def open_page(worker, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda it: it.url.startswith(address(worker)) or faults.append(it.url))
        page.goto(address(worker))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


def card(page, section, title):
    return page.get_by_role("region", name=section).get_by_role("article", name=title, exact=True)


def try_message(page, text, section="spam"):
    trial = card(page, section, "Try a message")
    trial.get_by_label("Message").fill(text)
    trial.get_by_role("button").click()
    return trial


def test_it_shows_the_whole_pipeline_and_follows_it(site, visit):
    page = visit(site.worker)
    page.get_by_role("combobox").select_option("eu")
    expect(card(page, "hits", "n").locator(".figure b")).to_have_text("600")
    expect(card(page, "hits", "users").locator(".figure")).to_contain_text(
        re.compile(r"\d+ to \d+")
    )
    # Found and measured in one step, since each refresh replaces all that is inside a card.
    band_height = "card => card.querySelector('.band').getBoundingClientRect().height"
    assert card(page, "hits", "users").evaluate(band_height) > 1
    expect(card(page, "hits", "size").locator(".figure")).to_contain_text(["p50", "p99"])
    expect(card(page, "hits", "pages").locator(".amount")).to_have_text(["200"] * 3)
    expect(card(page, "spam", "Spam rate")).to_contain_text("25%of 40 messages")
    expect(card(page, "spam", "Model quality")).to_contain_text("200 labels learnt")
    expect(card(page, "Health", "Lag")).to_contain_text(site.hits.topic)
    expect(card(page, "Health", "Rejects")).to_contain_text("1rejected in hits")
    lookup = card(page, "hits", "Look up an item")
    lookup.get_by_role("textbox").fill("/1")
    lookup.get_by_role("button").click()
    expect(lookup.locator(".figure")).to_have_text("400exactly")

    site.hits.send([row for row in shop.visits(2) if row["site"] == "eu"][:7])
    expect(card(page, "hits", "n").locator(".figure b")).to_have_text("7")
    page.get_by_role("combobox").select_option("us")
    expect(card(page, "hits", "n").locator(".figure b")).to_have_text("600")


def test_empty_cards_say_what_they_wait_for(site, visit):
    page = visit(site.worker, viewport={"width": 360, "height": 700})
    expect(card(page, "quiet", "n")).to_contain_text("No results yet")
    expect(card(page, "digits", "Classes")).to_contain_text("has been scored yet")
    expect(card(page, "digits", "Model quality")).to_contain_text("No labels yet")
    expect(try_message(page, '{"pixels": [0, 1]}', "digits")).to_contain_text("too few labels")
    expect(try_message(page, '{"other": 1}', "digits").locator(".error")).to_contain_text("pixels")
    expect(page.get_by_role("status")).to_have_text("Live")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_it_says_when_the_worker_is_gone_and_recovers(site, visit):
    page = visit(site.worker)
    page.route("**/api/**", lambda route: route.abort())
    expect(page.get_by_role("status")).to_contain_text("does not answer")
    page.unroute("**/api/**")
    expect(page.get_by_role("status")).to_have_text("Live")


def test_hostile_names_and_words_stay_text(site, visit):
    page = visit(site.worker)
    expect(page.locator("option")).to_have_count(len(GROUPS))
    assert sorted(page.locator("option").all_text_contents()) == sorted(GROUPS)
    expect(card(page, "hits", "pages").locator(".name").filter(has_text=MARKUP)).to_have_count(1)
    expect(card(page, "Health", "Rejects")).to_contain_text("<img src=x")
    trial = try_message(page, "<b>x</b>y casino")
    expect(trial.locator(".figure b")).to_have_text("Spam")
    expect(trial.locator(".word").filter(has_text="x</b>y").first).to_be_visible()
    assert page.locator("main img, .word b").count() == 0
    assert page.evaluate("window.harmed") is None


def test_the_policy_refuses_markup_from_text(site, browser):
    with browser.new_page() as page:
        page.goto(address(site.worker))
        with pytest.raises(Exception, match="TrustedHTML"):
            page.evaluate("text => { document.body.innerHTML = text }", MARKUP)


def test_the_token_is_the_password_in_a_browser(site, visit, browser):
    with browser.new_page(http_credentials={"username": TOKEN, "password": "guess"}) as page:
        assert page.goto(address(site.guarded)).status == 401
    page = visit(site.guarded, **LOGIN)
    expect(page.get_by_role("status")).to_have_text("Live")
    expect(try_message(page, "casino prize").locator(".figure b")).to_have_text("Spam")


@pytest.fixture(scope="module")
def other_port():
    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<body>another site</body>")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


FROM_ANOTHER_SITE = """async (base) => {
  const works = (promise) => promise.then(() => true, () => false);
  const added = (tag, src) => new Promise((resolve, reject) => document.body.append(
    Object.assign(document.createElement(tag), { src, onload: resolve, onerror: reject })));
  const body = JSON.stringify({ id: "forged", text: "hello" });
  const post = { method: "POST", body, mode: "no-cors", credentials: "include" };
  await works(added("iframe", base));
  await works(fetch(base + "api/spam/score", post));
  return Promise.all([
    fetch(base + "api/hits/windows", { credentials: "include" }),
    fetch(base + "metrics"),
    added("script", base + "static/parts.js"),
    added("img", base + "static/icon.svg"),
  ].map(works));
}"""


@pytest.mark.parametrize(("which", "host"), [("worker", "localhost"), ("guarded", "127.0.0.1")])
def test_another_site_can_neither_read_nor_write(site, browser, other_port, which, host):
    base = address(getattr(site, which))
    with browser.new_page(**LOGIN) as page:
        page.goto(base)  # from now on the browser has the password
        page.goto(f"http://{host}:{other_port}/")
        assert page.evaluate(FROM_ANOTHER_SITE, base) == [False] * 4
        assert page.frames[1].locator("#status").count() == 0
        page.evaluate("base => { location = base }", base)  # a link does lead to the page
        expect(page.get_by_role("status")).to_have_text("Live")

    shop.post_until_kept(site.worker, "spam", {"id": which, "text": "hello"})
    posted = site.job.tail(f"{site.job.name}.spam.posted")
    site.job.wait_for(lambda: any(row["id"] == which for row in posted.rows()))
    assert "forged" not in [row["id"] for row in posted.rows()]
