from marionette_driver.keys import Keys

from tests.support.console import near
from tests.support.deployment import wait_for


def test_firefox_labels_undoes_and_shows_every_view(bench, firefox):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def wait_for_texts(selector, are_right):
        script = "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)"
        wait_for(lambda: are_right(firefox.execute_script(script, [selector])))

    def expect_record(text):
        wait_for_texts("#record .main-text", [text].__eq__)

    bench.teach_three_classes()
    asked = {text: bench.ask(text, vector=near("refund", ord(text) / 99)) for text in "cba"}
    firefox.navigate(bench.console().url)
    find("#person").send_keys("ada", Keys.ENTER)
    expect_record("a")
    find("#name").send_keys("tra", Keys.ENTER)
    expect_record("b")
    mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.pause(700).click(find(".option.candidate")).pause(60).click().perform()
    expect_record("c")
    find("#name").send_keys(Keys.CONTROL, "z")
    expect_record("b")
    labels = [("a", "transfer"), ("b", "refund"), ("b", None)]
    assert bench.answers(3) == [(asked[text], label) for text, label in labels]

    find("nav a[href='#/labels']").click()
    wait_for_texts(".label-row", lambda rows: len(rows) >= 19)
    find(".label-row .record").click()
    wait_for_texts("#stored h3", ["History"].__eq__)
    find("#stored button").send_keys(Keys.ESCAPE)
    find("nav a[href='#/overview']").click()
    wait_for_texts("#graph text", lambda names: "refund" in names)
