"""The container's command: `spikewake serve` on every address, with the words in /models. Arguments go to it.

As an add-on it also takes its options from the Supervisor, tells it where Home Assistant finds the service, and serves
the page as its panel.
"""

import json
import os
import socket
import sys
import threading
import time
from http.client import HTTPConnection, HTTPException
from typing import Any

from spikewake.cli import main

PORT = 10400
INGRESS = "172.30.32.2"  # the Supervisor, which lets through only those who are logged in
PATIENCE_S = 30
TOKEN = os.environ.get("SUPERVISOR_TOKEN")


def ask_supervisor(method: str, path: str, message: object = None) -> Any:
    """Raises OSError with the cause."""
    connection = HTTPConnection("supervisor", timeout=PATIENCE_S)
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    try:
        connection.request(method, path, None if message is None else json.dumps(message), headers)
        response = connection.getresponse()
        if response.status != 200:
            raise OSError(f"it answered {response.status} {response.reason}")
        return json.load(response)["data"]
    except (HTTPException, ValueError, KeyError) as fault:
        raise OSError(f"its answer cannot be read ({fault!r})") from None
    finally:
        connection.close()


def is_listening() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0


def announce() -> None:
    while not is_listening():
        time.sleep(0.2)
    host = socket.gethostname()
    try:
        ask_supervisor("POST", "/discovery", {"service": "wyoming", "config": {"uri": f"tcp://{host}:{PORT}"}})
    except OSError as fault:
        print(
            f"Warning: cannot tell the Supervisor of the service: {fault}. "
            f"Add the integration Wyoming Protocol yourself, with the host {host} and the port {PORT}.",
            file=sys.stderr,
        )


if __name__ == "__main__":
    arguments = sys.argv[1:]
    if TOKEN:
        try:
            options = ask_supervisor("GET", "/addons/self/options/config")  # only root may read /data/options.json
        except OSError as fault:
            sys.exit(f"Error: cannot get the add-on's options from the Supervisor: {fault}")
        arguments += [f"--threshold={options['sensitivity']}", f"--size={options['size']}", "--shipped"]
        arguments += [f"--text={phrase}" for phrase in options["phrases"]]
        arguments += ["--web", f"--web-proxy={INGRESS}"]
        threading.Thread(target=announce, daemon=True).start()
    defaults = {"uri": f"tcp://0.0.0.0:{PORT}", "folder": "/models"}
    main(["serve", *arguments], "spikewake", default_map={"serve": defaults})
