"""Who gets into the page, and what it lets in."""

import base64
import http.client
import http.server
import ssl
import subprocess
import threading

import numpy as np
import pytest
from playwright.sync_api import expect

from a2ing.demo.digits import picture
from tests.support.console import TOKEN
from tests.support.page import check_accessible, click, enter, expect_last, expect_record

PICTURE = picture(np.zeros(64, np.float32))


@pytest.fixture
def other_site():
    """Serves a blank page and an image, and lists the paths that were fetched."""
    fetched = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)
            self.send_response(200)
            self.end_headers()
            image = base64.b64decode(PICTURE.partition(",")[2])
            self.wfile.write(image if self.path.endswith(".png") else b"<html></html>")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port, fetched
        server.shutdown()


@pytest.fixture
def sign_in_proxy(tmp_path):
    """Starts a proxy with TLS that serves a console under /a2ing/, as another host and person."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run([*make, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            added = {"Host": "console.internal", "X-Forwarded-Email": "zoë@example.com".encode()}
            upstream = http.client.HTTPConnection("127.0.0.1", server.console_port)
            path = self.path.removeprefix("/a2ing")
            upstream.request(self.command, path, body, dict(self.headers) | added)
            with upstream.getresponse() as reply:
                self.send_response_only(reply.status)
                for header in reply.getheaders():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply.read())
            upstream.close()

        do_POST = do_GET

    def start(console):
        server.console_port = console.port
        return f"https://127.0.0.1:{server.server_port}/a2ing/"

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield start
        server.shutdown()


def test_meta_stays_text_and_images_load_only_from_allowed_hosts(bench, visit, other_site):
    port, fetched = other_site
    markup = f"<img src=http://127.0.0.1:{port}/markup.png onerror=alert(1)>"
    bench.deployment.send("labels", [{"vector": [1, 0, 0, 0], "label": markup}])
    bench.deployment.read("events", 1)
    meta = {
        "text": markup,
        markup: "javascript:alert(1)",
        "photo": f"http://127.0.0.1:{port}/allowed.png",
        "image": f"http://localhost:{port}/blocked.png",
        "inline": PICTURE,
    }
    bench.ask(meta, [markup], id=markup, reason=markup)
    page = visit(bench.console(image_hosts=(f"127.0.0.1:{port}",)).url, name=markup)
    expect_record(page, markup)
    expect(page.locator(".option bdi")).to_have_text(markup)
    expect(page.locator("#record a")).to_have_text([meta["image"]])
    expect(page.locator("#record img")).to_have_count(2)
    for image in page.locator("#record img").all():
        expect(image).to_have_js_property("naturalWidth", 50)
    page.click("nav >> text=Overview")
    expect(page.locator("#classes bdi")).to_have_text(markup)
    page.click("nav >> text=Labels")
    expect(page.locator(".label-row .class-name")).to_have_text(markup)
    assert set(fetched) == {"/allowed.png"}


def test_another_sites_page_can_neither_read_nor_submit(bench, visit, other_site):
    request_id, url = bench.ask("private"), bench.console().url
    page = visit(f"http://127.0.0.1:{other_site[0]}/", name=None)
    outcomes = page.evaluate(
        """async ([url, request_id]) => {
          const body = JSON.stringify({by: "eve", changes: [
            {kind: "answer", id: "1", request_id, label: "forged", creates: true},
          ]});
          const headers = {"Content-Type": "application/json"};
          await fetch(url + "api/changes", {method: "POST", body, mode: "no-cors"}).catch(() => {});
          const calls = await Promise.allSettled([
            fetch(url + "api/changes", {method: "POST", body, headers}),
            fetch(url + "api/overview"),
          ]);
          return calls.map((call) => call.status);
        }""",
        [url, request_id],
    )
    assert outcomes == ["rejected", "rejected"]
    assert bench.answers() == []


def test_a_token_is_typed_once_outlives_an_outdated_link_and_goes_on_signing_out(bench, visit):
    bench.ask("private")
    url = bench.console(token=TOKEN).url
    page = visit(url, name=None)
    page.fill("#token", "wrong")
    enter(page, "", "Enter")
    expect(page.locator("#token-refused")).to_be_visible()
    check_accessible(page)
    page.fill("#token", TOKEN)
    enter(page, "", "Enter")
    page.fill("#person", "ada")
    check_accessible(page)
    enter(page, "", "Enter")
    expect_record(page, "private")

    page.goto("about:blank")
    page.goto(f"{url}#token=an-outdated-token")
    expect(page.locator("#notice")).to_contain_text("out of date")
    expect_record(page, "private")
    assert page.url == url

    page.click("#account")
    click(page, "Sign out")
    expect(page.locator("#token")).to_be_visible()
    assert page.evaluate("localStorage.length") == 0
    page.goto(f"{url}#token={TOKEN}")
    expect(page.locator("#person")).to_be_visible()


def test_behind_a_tls_proxy_its_header_names_the_person(bench, visit, sign_in_proxy):
    bench.ask("private")
    console = bench.console(token=TOKEN, user_header="X-Forwarded-Email", sign_out_url="/bye")
    page = visit(f"{sign_in_proxy(console)}#token={TOKEN}", name=None, ignore_https_errors=True)
    expect_record(page, "private")
    enter(page, "cat", "Enter")
    expect_last(page, "applied")
    assert [each["by"] for each in bench.written(1)] == ["zoë@example.com"]
    page.click("#account")
    click(page, "Sign out")
    page.wait_for_url("**/bye")
