import os
import shutil
import threading

import pytest
from django.contrib.auth.models import User
from django.contrib.staticfiles.handlers import StaticFilesHandler
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.core.wsgi import get_wsgi_application
from selenium import webdriver
from selenium.webdriver.support.select import Select

from tests.needs import need
from tests.test_django.dns.models import Record

QUIET = (
    "headless",
    "disable-gpu",
    "disable-quic",
    "disable-background-networking",
    "disable-component-update",
    "disable-sync",
    "no-first-run",
)


@pytest.fixture
def site(guarded):
    with ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler) as server:
        server.set_app(StaticFilesHandler(get_wsgi_application()))
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/admin"
        server.shutdown()


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = need(shutil.which("chromium"), "Chromium is not installed")
    service = webdriver.ChromeService(need(shutil.which("chromedriver"), "ChromeDriver is not installed"))
    for each in (*QUIET, *(["no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(f"--{each}")
    with webdriver.Chrome(options, service) as driver:
        driver.implicitly_wait(30)
        yield driver


@pytest.mark.slow
@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_the_admin_shows_refusals_in_a_browser(site, browser, tmp_path):
    def find(selector):
        return browser.find_element("css selector", selector)

    def submit(values, button="[name=_save]"):
        for name, value in values.items():
            if (field := find(f"[name={name}]")).tag_name == "select":
                Select(field).select_by_value(value)
            else:
                field.clear()
                field.send_keys(value)
        find(button).click()

    def shown(selector):
        text = find(selector).text
        browser.save_screenshot(tmp_path / f"{len([*tmp_path.iterdir()])}.png")
        return text

    User.objects.create_superuser("root", password="secret")
    browser.get(f"{site}/login/?next=/admin/dns/record/add/")
    submit({"username": "root", "password": "secret"}, "[type=submit]")
    submit({"zone": "2", "name": "www", "ttl": "5"})
    assert shown(".field-ttl .errorlist") == "is too low"

    browser.get(f"{site}/dns/zone/add/")
    submit({"org": "1", "records-0-name": "WWW", "records-0-ttl": "5"})
    assert shown("#records-0 .field-ttl .errorlist") == "is too low"
    submit({"records-0-ttl": "50"})
    assert "added successfully" in shown(".messagelist .success")

    browser.get(f"{site}/dns/zone/add/")
    find(".add-row a").click()
    submit(
        {"org": "1"} | {f"records-{n}-{key}": each for n in (0, 1) for key, each in (("name", "twin"), ("ttl", "50"))}
    )
    assert "must be unique" in shown("#records-group .errorlist")
    assert find("[name=records-1-name]").get_attribute("value") == "twin"

    browser.get(f"{site}/dns/record/2/delete/")
    submit({}, "#content [type=submit]")
    assert shown(".messagelist .error") == "Refused: is pinned"

    browser.get(f"{site}/dns/record/")
    find("#action-toggle").click()
    submit({"action": "delete_selected"}, "[name=index]")
    submit({}, "[name=post] ~ [type=submit]")
    assert shown(".messagelist .error") == "Refused: Record r1: is pinned"
    assert {each.name for each in Record.objects.all()} == {"r0", "r1", "r2", "www"}
