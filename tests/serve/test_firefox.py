"""The page's main jobs in Firefox, at a phone's width and by keyboard. Its microphone is a tone that `beep` hears."""

import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from serve.clients import wait_until
from serve.pages import ALEXA, at_speed
from spikewake import Model
from spikewake.audio.wav import wav_bytes

WIDTH = 360
HOSTILE = "<img src=x> ../\"'&"


class Owner:
    """Moves with Tab alone, so whatever it uses can be reached."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def find(self, selector):
        wait_until(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector))
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def press(self, selector, *keys):
        target = self.find(selector)
        wait_until(lambda: target.is_displayed() and not target.get_attribute("aria-busy"))
        follows = "return Boolean(document.activeElement.compareDocumentPosition(arguments[0]) & 4)"
        for _ in range(100):
            if self.driver.switch_to.active_element == target:
                break
            keyboard = ActionChains(self.driver)
            if self.driver.execute_script(follows, target):
                keyboard.send_keys(Keys.TAB).perform()
            else:
                keyboard.key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(Keys.SHIFT).perform()
        assert self.driver.switch_to.active_element == target
        ActionChains(self.driver).send_keys(*keys or [Keys.ENTER]).perform()

    def sees(self, selector, text):
        try:
            wait_until(lambda: text in self.find(selector).text)
        except AssertionError:
            pytest.fail(f"{selector} has {self.find(selector).text!r}, and the error is {self.find('#error').text!r}")
        assert self.driver.execute_script(
            "return [innerWidth, document.documentElement.scrollWidth <= innerWidth]"
        ) == [WIDTH, True]


@pytest.fixture(scope="module")
def loudspeaker(missing, tmp_path_factory):
    """A sound server of its own, since Firefox runs no audio graph without one. Gives the variables that lead to it."""
    if not shutil.which("pulseaudio"):
        missing("pulseaudio is not installed")
    folder = tmp_path_factory.mktemp("pulse")
    variables = os.environ | dict.fromkeys(["HOME", "PULSE_RUNTIME_PATH", "PULSE_STATE_PATH"], str(folder))
    modules = "module-null-sink norewinds=1", f"module-native-protocol-unix auth-anonymous=1 socket={folder}/native"
    command = ["pulseaudio", "-n", "--exit-idle-time=-1", *(f"--load={module}" for module in modules)]
    with subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until((folder / "native").exists)
            yield os.environ | {"PULSE_SERVER": f"unix:{folder}/native"}
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def owner(missing, loudspeaker, tmp_path_factory):
    firefox, geckodriver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not (firefox and geckodriver):
        missing("Firefox or geckodriver is not installed")
    options, downloads = webdriver.FirefoxOptions(), tmp_path_factory.mktemp("downloads")
    options.binary_location, options.enable_bidi, options.unhandled_prompt_behavior = firefox, True, "ignore"
    options.add_argument("-headless")
    preferences = {"media.navigator.streams.fake": True, "media.navigator.permission.disabled": True}
    preferences |= {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    for name, value in (preferences | {"browser.download.alwaysOpenPanel": False}).items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(geckodriver, env=loudspeaker)) as driver:
        viewport = {"width": WIDTH, "height": 740}
        driver.browsing_context.set_viewport(context=driver.current_window_handle, viewport=viewport)
        yield Owner(driver, downloads)


def test_a_word_is_typed_tried_saved_taught_downloaded_and_deleted(owner, with_page, tmp_path):
    page, row = with_page("--model=alexa-small"), "#usual li:first-child"
    takes = [tmp_path / f"{speed}.wav" for speed in (0.97, 1, 1.03)]
    for take in takes:
        take.write_bytes(wav_bytes(at_speed(ALEXA, float(take.stem))[None]))
    owner.driver.get(page.url)
    owner.press("#phrase", "a")
    owner.sees("#said", "too short")
    owner.press("#phrase", Keys.END, Keys.BACKSPACE, HOSTILE)
    owner.press("#corrections summary")
    owner.press("#say", "alexa")
    owner.sees("#said", f"“{HOSTILE}” is said uh-l-eh-k-s-uh")
    owner.find("#typing [type=file]").send_keys(str(takes[1]))  # the system's dialog is out of reach
    owner.sees("#typing output", "Heard 1 time")
    owner.press("#save")
    owner.sees(row, HOSTILE)
    [key] = [name for name in page.listed() if name.startswith("typed-")]
    assert page.hears(key, ALEXA) and not owner.driver.find_elements(By.TAG_NAME, "img")

    owner.press(f"{row} [data-part=more]")
    owner.press(f"{row} select", Keys.ARROW_DOWN)
    owner.sees(row, "sensitivity high")
    (silence := tmp_path / "silence.wav").write_bytes(wav_bytes(0 * ALEXA[None]))
    owner.find(f"{row} [data-part=files]").send_keys("\n".join(map(str, [*takes, silence])))
    owner.press(f"{row} [data-part=learn]")
    owner.sees("#error", "in take 4")
    owner.press(f"{row} [data-part=learn]")
    owner.sees(row, "It has learned 3 takes")
    owner.press(f"{row} [data-part=download]")
    wait_until(lambda: [x.name for x in owner.downloads.iterdir() if x.stat().st_size] == ["img-src-x.model"])
    assert Model.load(owner.downloads / "img-src-x.model").card.words == [HOSTILE]
    owner.press(f"{row} [role=switch]", Keys.SPACE)
    wait_until(lambda: key not in page.listed())
    owner.press(f"{row} [data-part=remove]")
    owner.driver.switch_to.alert.accept()
    owner.sees("#status", "is deleted")
    assert key not in page.words()


def test_the_microphone_tries_a_word_and_records_a_take(owner, with_page):
    owner.driver.get(with_page("--text=hey marble").url)
    row = "#usual li:first-child"
    owner.sees(row, "beep")
    owner.press(f"{row} [data-part=more]")
    owner.press(f"{row} [data-part=listen]")
    owner.sees(f"{row} output", "Heard 1 time")
    owner.press(f"{row} [data-part=record]")
    owner.sees(row, "1 take so far")
    owner.sees(row, "Try with the microphone")


def test_a_wake_is_played_marked_undone_and_deleted(owner, with_page, tmp_path):
    page, row = with_page(), "#wakes li:last-child"
    owner.driver.get(page.url)
    owner.sees("#keeping", "Turn this on")
    owner.press("#keep", Keys.SPACE)
    owner.sees("#keeping", "It keeps the 3 seconds before each of the last 200 wakes, for up to 7 days")
    assert page.hears("alexa", ALEXA)
    owner.sees(row, "127.0.0.1")
    owner.press(f"{row} [data-part=play]")
    owner.find(f"{row} .live")
    owner.press(f"{row} [data-part=mark]")
    owner.sees(f"{row} [data-part=mark]", "Undo")
    assert not page.hears("alexa", ALEXA)
    owner.sees("#wakes li:first-child", "ignored")
    assert owner.driver.switch_to.active_element.text == "Undo"
    owner.press(f"{row} [data-part=mark]")
    owner.sees("#status", "can wake")
    owner.press(f"{row} [data-part=delete]")
    owner.sees("#status", "Deleted")
    assert not list(tmp_path.rglob("*.wav")) and page.hears("alexa", ALEXA)
    page.kill()
    owner.sees("#error", "does not answer")


def test_a_page_of_another_site_can_neither_read_change_nor_frame_it(owner, with_page):
    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<iframe src="{page.url}"></iframe>'.encode())

    page = with_page()
    attempts = """const [url, done] = arguments, post = {method: "POST", body: '{"on": true}'};
        const ways = [post, {...post, mode: "no-cors"}, {...post, headers: {"X-Spikewake": "1"}}];
        const read = (action, way) => fetch(`${url}api/${action}`, way).then((x) => x.text()).catch(() => "");
        Promise.all(["keep", "state"].flatMap((action) => ways.map((way) => read(action, way)))).then(done);"""
    with HTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        owner.driver.get(f"http://127.0.0.1:{site.server_port}/")
        assert owner.driver.execute_async_script(attempts, page.url) == [""] * 6
        owner.driver.switch_to.frame(0)
        assert not owner.driver.find_elements(By.ID, "phrase")
        owner.driver.switch_to.default_content()
        site.shutdown()
    assert not page.ask("state")["keeps"]
