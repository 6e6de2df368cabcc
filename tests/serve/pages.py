"""`spikewake serve --web` as a process, and its page's requests."""

import base64
import json
import subprocess
import sys
import urllib.error
import urllib.request

import numpy as np
from conftest import CHECKOUT
from wyoming.audio import AudioStop
from wyoming.info import Describe, Info
from wyoming.wake import Detect

from serve.clients import PATIENCE_S, chunks, gist, talk
from spikewake.serve.wakes import read_clip

ALEXA = read_clip(CHECKOUT / "examples" / "alexa.wav")
OWN = {"X-Spikewake": "1"}
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Refused(Exception):
    pass


class Running:
    def __init__(self, log, *arguments):
        """It logs to a file, since a pipe that nobody reads would stop it."""
        self.log = log
        command = [sys.executable, "-m", "spikewake", "serve", "--uri=tcp://127.0.0.1:0", *map(str, arguments)]
        with log.open("w") as file:
            self.process = subprocess.Popen(command, stderr=file)

    def is_ready(self):
        text = self.log.read_text("utf-8")
        last_words = {line.split()[0]: line.split()[-1] for line in text.splitlines() if line and text.endswith("\n")}
        self.url, self.uri = last_words.get("The"), last_words.get("Serving")
        return self.uri or self.process.poll() is not None

    def kill(self):
        self.process.kill()
        self.process.wait()

    def request(self, path, body=None, headers=OWN, method=None):
        """The status, the headers and the body."""
        try:
            with _DIRECT.open(
                urllib.request.Request(self.url + path, body, headers, method=method), None, PATIENCE_S
            ) as x:
                return x.status, x.headers, x.read()
        except urllib.error.HTTPError as refusal:
            with refusal:
                return refusal.code, refusal.headers, refusal.read()

    def ask(self, action, **fields):
        status, headers, body = self.request(f"api/{action}", json.dumps(fields).encode())
        if status != 200:
            raise Refused(json.loads(body)["error"])
        return json.loads(body) if "json" in headers["Content-Type"] else body

    def words(self):
        return {word["key"]: word for word in self.ask("state")["words"]}

    def wakes(self):
        return self.ask("state")["wakes"]

    def listed(self):
        return [model.name for model in Info.from_event(*talk(self.uri, Describe())).wake[0].models]

    def hears(self, name, samples):
        return name in gist(talk(self.uri, Detect([name]), *chunks(samples, 3200), AudioStop()))


def at_speed(samples, speed):
    return np.interp(np.arange(0, len(samples), speed), np.arange(len(samples)), samples).astype(np.int16)


def in_base64(takes):
    return [base64.b64encode(take.tobytes()).decode() for take in takes]
