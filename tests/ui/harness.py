"""Starts `ringsim ui`, and drives headless Chromium through its DevTools pipe."""

import base64
import contextlib
import json
import os
import shlex
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PROGRAM = Path(os.environ.get("RINGSIM", Path(__file__).parents[2] / "build/bin/ringsim")).absolute()
PATIENCE_S = 60
KEY_CODES = {"Tab": 9, "Enter": 13, " ": 32, "ArrowLeft": 37, "ArrowRight": 39}


@contextlib.contextmanager
def served(folder: Path) -> Iterator[tuple[str, int]]:
    """Gives the address and the process's id."""
    with subprocess.Popen([PROGRAM, "ui", "--port", "0", "--json"], stdout=subprocess.PIPE, cwd=folder) as server:
        try:
            yield json.loads(server.stdout.readline())["url"], server.pid
        finally:
            server.terminate()


def result_of(command: str, folder: Path) -> Any:
    """What a shell gets from the line, with --json."""
    line = f"PATH={shlex.quote(str(PROGRAM.parent))}:$PATH; {command} --json"
    return json.loads(subprocess.run(line, shell=True, cwd=folder, stdout=subprocess.PIPE).stdout)


class Browser:
    def __init__(self, folder: Path) -> None:
        # It reads descriptor 3 and writes 4. Its sandbox does not start as root, and the page is our own.
        self.process = subprocess.Popen(
            "exec chromium-headless-shell --no-sandbox --disable-gpu --hide-scrollbars --user-data-dir=profile "
            '--no-proxy-server --host-resolver-rules="MAP * ~NOTFOUND, EXCLUDE 127.0.0.1" --remote-debugging-pipe '
            "3<&0 4>&1 >/dev/null 2>&1",
            shell=True,
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.events: list[Any] = []
        self.unread = b""
        self.last_id = 0
        self.session: dict[str, str] = {}
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
        self.call("Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self) -> None:
        self.process.communicate()  # it exits at the end of its pipe

    def call(self, method: str, **params: Any) -> Any:
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            while b"\0" not in self.unread:
                more = self.process.stdout.read1()
                if not more:
                    raise RuntimeError("Chromium has ended")
                self.unread += more
            text, self.unread = self.unread.split(b"\0", 1)
            reply = json.loads(text)
            if "error" in reply:
                raise RuntimeError(f"{method}: {reply['error']}")
            if reply.get("id") == self.last_id:
                return reply["result"]
            self.events.append(reply)

    def value(self, expression: str) -> Any:
        found = self.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        if "exceptionDetails" in found:
            raise RuntimeError(f"{expression}: {found['result'].get('description')}")
        return found["result"].get("value")

    def of(self, selector: str, member: str = "textContent") -> Any:
        return self.value(f"document.querySelector({json.dumps(selector)})?.{member}")

    def wait_for(self, expression: str) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not self.value(f"Boolean({expression})"):
            if time.monotonic() > deadline:
                raise TimeoutError(expression)
            time.sleep(0.03)

    def settle(self) -> None:
        self.wait_for("document.querySelector('main')?.ariaBusy === 'false'")

    def open(self, url: str, width: int = 1440, height: int = 1000) -> None:
        self.call("Page.navigate", url="about:blank")  # or another fragment alone would load nothing
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Page.navigate", url=url)

    def press(self, key: str) -> None:
        text = {"Enter": "\r", " ": " "}.get(key, "")
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, windowsVirtualKeyCode=KEY_CODES[key], text=text)
        self.call("Input.dispatchKeyEvent", type="keyUp", key=key, windowsVirtualKeyCode=KEY_CODES[key])

    def type(self, selector: str, text: str) -> None:
        """In place of what the box holds."""
        self.of(selector, "focus()")
        self.of(selector, "select()")
        self.call("Input.insertText", text=text)

    def click(self, selector: str) -> None:
        self.of(selector, "scrollIntoView({block: 'center'})")
        box = self.of(selector, "getBoundingClientRect().toJSON()")
        at = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2, "button": "left", "clickCount": 1}
        self.call("Input.dispatchMouseEvent", type="mousePressed", **at)
        self.call("Input.dispatchMouseEvent", type="mouseReleased", **at)

    def screenshot(self, file: Path) -> None:
        file.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
