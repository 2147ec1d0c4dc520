#!/usr/bin/env bash
# Redraws docs/images/ui.png, the top of the interactive page. Needs chromium-headless-shell and a build.
set -euo pipefail
cd "$(dirname "$0")/.."

PYTHONPATH=tests/ui python3 -B - <<'PYTHON'
import tempfile
from pathlib import Path

from harness import Browser, served

with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, served(Path(scratch)) as (url, _):
    browser = Browser(Path(scratch))
    browser.open(f"{url}#cluster=dgx-h100&price=2.5&cluster=dgx-b200&price=4", width=1440, height=1236)
    browser.settle()
    browser.screenshot(Path("docs/images/ui.png"))
    browser.close()
PYTHON
