"""The page on which a visitor types a phrase."""

import gzip
import hashlib
import random
import warnings
from dataclasses import replace

import numpy as np
import pytest
from beeps import beep_model, beeps, encode
from tone_speech import said, tone_trunk

from spikewake.errors import TextError
from spikewake.export.web import web_files
from spikewake.model import Model
from spikewake.text import dictionary, plain_letters, pronounce

from .pages import DESKTOP, PHONE, drop, heard, is_in_sight, start_listening, wait_for_file
from .test_export import export

BEEP = beeps([0.5], 1.5, hertz=4000) // 40  # as soft as the phones
MAKE = """async cases => {
    const [{ typedPhrase }, { modelFile }] = await Promise.all([import("typed"), import("model_file")]);
    return Promise.all(cases.map(async ([text, spelling]) => {
        try {
            const typed = typedPhrase(text, spelling);
            const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", modelFile(typed)));
            return [Array.from(digest, byte => byte.toString(16).padStart(2, "0")).join(""), typed.warning];
        } catch (fault) {
            return fault.message;
        }
    }));
}"""
ODD_TEXTS = (
    "plan a|a b c|a cat|7 am|7:30 AM|I am|C-3PO|AT&T|R2D2|U.S.A.|the LED|LED ON|hdmi|my NASAX|ZOQ go|DVDs|Zorblax's|"
    "lightHub|myTVRemote|lighthub|hot tea|the 80s|$1|$25 off|#1 fan|-5°|007|22nd street|2049|shop.com|100%|x+y=z|"
    'constructor|__proto__|$& {figures} {phrase}|</script> "b" \\ c|don\u2019t\u00a0go|Cafe\u0301  Œuvre™|\uff28ello|'
    f"straße|你好|hi 🙂|?!|oh|{'banana ' * 12}"
)
SPELLINGS = (
    "HH EY1 / M AA1 R B AH0 L|hh ey, n aa b uw|ah ow|AH OW T|T V|shiv AWN|hey n-ah-b-oo|oh- n-oh-t|h-ay m-ah-r-q-uh-l|"
    f"HH EY M AA R Q|well-known|{'x' * 2001}"
)


def random_cases(count):
    rng = random.Random(0)
    words = [line.split()[0] for line in gzip.decompress(dictionary.FILE.read_bytes()).decode().splitlines()]
    kinds = {
        lambda: rng.choice(words): 14,
        lambda: rng.choice(words)[:3] + rng.choice(words)[-rng.randint(1, 4) :]: 2,  # mostly unknown
        lambda: str(rng.randrange(10 ** rng.randint(1, 4))): 3,
        lambda: rng.choice(words).replace("e", "é").replace("n", "ñ"): 2,
    }
    cases = []
    for _ in range(count):
        parts = [kind() for kind in rng.choices(list(kinds), list(kinds.values()), k=rng.randint(1, 3))]
        text = rng.choice("   -").join(rng.choice([str, str, str.upper, str.title])(part) for part in parts)
        spelling = plain_letters(pronounce(text)[-1]) if rng.random() < 0.1 else ""
        cases.append([text, spelling])
    return cases


def in_python(text, spelling):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model = Model.from_text(text, say=spelling or ())
        except TextError as fault:
            return str(fault)
    return [hashlib.sha256(model.to_bytes()).hexdigest(), "".join(str(each.message) for each in caught)]


@pytest.fixture
def typing_page(visit, tmp_path, tones):
    def typing_page(*arguments, size=DESKTOP):
        assert export(*arguments, "--typing", "--out", tmp_path / "site").exit_code == 0
        page = visit((tmp_path / "site" / "index.html").as_uri(), size)
        page.wait_for_selector("#use:enabled")
        return page

    return typing_page


def type_in(page, phrase, spelling=""):
    page.get_by_label("Type an English phrase").fill(phrase)
    page.keyboard.press("Tab")
    page.keyboard.insert_text(spelling)
    page.keyboard.press("Enter")


def test_the_page_makes_python_s_bytes_and_gives_its_warnings_and_refusals(typing_page, monkeypatch):
    trunk = tone_trunk()
    worth_q8 = np.random.default_rng(0).integers(0, 12, trunk.readout.worth_q8.shape).astype("<i2") * 16
    trunk = replace(trunk, readout=replace(trunk.readout, worth_q8=worth_q8 + 32))
    monkeypatch.setattr("spikewake.model.typed.typed_trunk", lambda size: trunk)
    cases = [[text, ""] for text in ODD_TEXTS.split("|")] + [["你好", x] for x in SPELLINGS.split("|")]
    cases += random_cases(300)
    expected = [in_python(*case) for case in cases]
    assert sum(isinstance(x, list) for x in expected) > 300
    assert sum(isinstance(x, list) and bool(x[1]) for x in expected) > 10
    for case, ours, python in zip(cases, typing_page().evaluate(MAKE, cases), expected, strict=True):
        if isinstance(python, list):
            assert ours == python, case
        else:  # Python also says which phrase, which on the page is plain
            assert python.endswith(ours), case


def test_a_phrase_is_heard_beside_the_other_words_until_another_replaces_it(typing_page, tmp_path):
    beep_model("beep", 4000).save(tmp_path / "beep.model")
    page = typing_page(tmp_path / "beep.model")
    drop(page, encode(np.concatenate([said("N OW T S" + " ." * 10 + " S IY T S"), BEEP])))
    assert heard(page, 1) == [["beep"]]
    for phrase, letters in ("notes", "n-oh-t-s"), ("Seats", "s-ee-t-s"):
        type_in(page, phrase)
        wait_for_file(page)
        assert page.locator("#said code").all_inner_texts() == [letters]
        assert heard(page, 1) == [[phrase], ["beep"]]
        assert page.locator("#words li").all_inner_texts() == ["beep", phrase]
    for phrase, reason in ("oh", "too short or too common"), ("room 12345", "the number 12345"), ("a" * 101, "is 100"):
        type_in(page, phrase)
        assert reason in page.inner_text("#refusal")
        assert page.inner_text("#save") == "Save Seats.model"


def test_on_a_phone_a_corrected_phrase_stays_text_and_is_saved_by_keyboard(typing_page):
    page, phrase = typing_page(size=PHONE), '../<img src="x"> ' + "w" * 60
    assert page.inner_text("h1") == "Say “hey marble”"
    start_listening(page)
    type_in(page, phrase, "n-oh-t")
    page.wait_for_selector("#status:has-text('Listening')")
    assert (page.inner_text("h1 bdi"), page.inner_text("#said bdi"), page.locator("img").count()) == (phrase, phrase, 0)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    for key in "Tab", "Tab":
        page.keyboard.press(key)
    assert is_in_sight(page, "#save:focus")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert download.value.suggested_filename == f"img-src-x-{'w' * 40}.model"
    assert download.value.path().read_bytes() == Model.from_text(phrase, say="n-oh-t").to_bytes()
    type_in(page, "hey Zorb")
    assert all(text in page.inner_text("#said") for text in ("lacks Zorb", "will often be missed"))
    page.get_by_role("button", name="Stop the microphone").click()


def test_only_the_page_grows_and_only_with_the_option(tones):
    models = {"beep": beep_model()}
    plain, typing = web_files(models), web_files(models, typed=Model.from_text("notes"))
    assert plain["spikewake.js"] == typing["spikewake.js"]
    assert len(plain["index.html"]) < 250_000 < len(typing["index.html"])
