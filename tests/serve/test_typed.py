"""Typed phrases on offer."""

import re

import pytest
from click.testing import CliRunner
from tone_speech import said
from wyoming.audio import AudioStop
from wyoming.wake import Detect

from serve.clients import chunks
from spikewake.cli import main
from spikewake.serve.frames import encode
from spikewake.serve.session import Session


@pytest.fixture
def catalogue(tones, monkeypatch):
    def catalogue(*options):
        made = []
        monkeypatch.setattr("spikewake.serve.service.Service", lambda catalogue, *_: made.append(catalogue))
        monkeypatch.setattr("spikewake.serve.server.run", lambda *_: None)
        result = CliRunner(env={"OPENBLAS_NUM_THREADS": None}).invoke(main, ["serve", *options])
        assert result.exit_code == 0, result.output
        return made[0]

    return catalogue


def test_each_phrase_has_a_safe_id_of_its_own_that_the_others_do_not_change(catalogue):
    texts = "no seat", "No seat", "no-seat", "no/seat <3"
    offers = catalogue(*(f"--text={text}" for text in texts), "--text=北京", "--say=team").offers
    assert [offer.words for offer in offers.values()] == [(text,) for text in (*texts, "北京")]
    assert all(re.fullmatch("typed(-[a-z0-9]+)+", name) for name in offers)
    assert catalogue("--text=no-seat").listed == [list(offers)[2]]
    listing = offers["typed-no-seat"].listing
    assert (listing.phrase, listing.description, listing.languages) == ("No Seat", "no seat (typed)", ["en"])


@pytest.mark.parametrize(("options", "count"), [([], 1), (["--threshold=low"], 0)])
def test_a_client_gets_only_the_phrase_that_it_asked_for(catalogue, options, count):
    sent = []
    session = Session(catalogue("--text=note", "--text=seat", *options), sent.append, len)
    events = [Detect(["typed-seat"]), *chunks(said("N OW T . . . . . S IY T")), AudioStop()]
    list(session.receive(b"".join(map(encode, events))))
    assert [b"typed-seat" in frame for frame in sent if b'"detection"' in frame] == [True] * count


def test_the_shipped_words_can_stay_beside_them(catalogue):
    listed = catalogue("--text=alexa", "--shipped", "--size=small").listed
    assert {"alexa", "alexa-large", "typed-alexa"} <= set(listed)
