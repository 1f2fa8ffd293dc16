"""The page says only what it knows, whatever fails behind it."""

import os
import signal

from playwright.sync_api import expect

from tests.support.console import Bench, Console
from tests.support.page import click, enter, expect_last, expect_record, idle, read


def rename(page, old, new):
    click(page, f"Rename or merge {old}")
    enter(page, new, "Enter")


def test_changes_wait_for_a_stopped_service_and_a_rename_never_becomes_a_merge(bench, visit):
    bench.teach_three_classes()
    request_id = bench.ask("a")
    page = visit(bench.console().url)
    expect_record(page, "a")
    bench.stop_service()
    expect(page.locator("#trouble")).to_contain_text("service is not running")
    enter(page, "refund", "Enter")
    expect_last(page, "waiting")
    bench.deployment.recreate("labels")
    assert bench.answers(1) == [(request_id, "refund")]

    bench.deployment.send("labels", [{"vector": [5, 5, 5, 5], "label": "payment"}])
    page.click("nav >> text=Overview")
    rename(page, "transfer", "payment")
    expect(page.locator("#classes")).to_contain_text("waiting to become payment")
    page.reload()
    expect(page.locator("#trouble")).to_contain_text("2 changes are waiting")

    bench.start_service()
    expect(page.locator("#notice")).to_contain_text("Refused: rename “transfer” to “payment”")
    expect(page.locator("#trouble")).to_be_hidden()
    expect(page.locator("#classes td.labels")).to_have_text(["6", "1", "7", "6"])
    page.click("#account")
    expect(page.locator("#history .status")).to_have_text(["refused", "applied"])


def test_a_lost_reply_is_settled_and_a_refused_name_is_kept(kafka, tmp_path, visit):
    with Bench(kafka, tmp_path, dimension=4, max_classes=3) as bench:
        bench.teach_three_classes()
        _, first = bench.ask("b"), bench.ask("a")
        page = visit(bench.console().url)
        expect_record(page, "a")

        def lose_reply(route):
            route.fetch()
            route.abort()

        page.route("**/api/changes", lose_reply, times=2)
        enter(page, "refund", "Enter")
        expect_last(page, "applied")
        idle(page, 3)
        expect(page.locator("#notice")).to_be_hidden()
        assert bench.answers() == [(first, "refund")]

        enter(page, "a fourth class", "Enter")
        expect(page.locator("#notice")).to_contain_text("Too many classes")
        expect_record(page, "b")
        expect(page.locator("#name")).to_have_value("a fourth class")


def test_a_merge_during_a_stalled_broker_is_reported_once_it_is_known(own_kafka, tmp_path, visit):
    broker = own_kafka()
    with Bench(broker.address, tmp_path) as bench:
        bench.teach_three_classes()
        page = visit(bench.console().url + "#overview")
        rename(page, "transfer", "refund")
        expect(page.locator("#rename-effect")).to_contain_text("6 labels")
        read(page)
        os.kill(broker.pid(), signal.SIGSTOP)
        late = Console(bench.settings)
        try:
            click(page, "Merge")
            expect(page.locator("#trouble")).to_contain_text("Kafka is not answering")
            expect_last(page, "sending")

            newcomer = visit(late.url, "bob")
            expect(newcomer.locator("#trouble")).to_contain_text("Kafka")
            expect(newcomer.locator("#request")).to_contain_text("The queue is not known yet")
        finally:
            os.kill(broker.pid(), signal.SIGCONT)
            late.close()
        expect(page.locator("#last")).to_contain_text("applied", timeout=90_000)
        expect(page.locator("#classes td.labels")).to_have_text(["6", "12"])
        expect(page.locator("#notice")).to_be_hidden()
