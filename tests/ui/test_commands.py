"""What `ringsim ui` does with a question, with no browser."""

import json
import os
import tempfile
import time
import unittest
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from harness import PATIENCE_S, result_of, served

JOB = {"--model": ["gpt2"], "--gpus": ["2"], "--context": ["1K"]}
CONFIG = {"model_type": "gpt2", "n_layer": 2, "n_embd": 256, "n_head": 4, "vocab_size": 1000}
NAMED_FILES = {
    "job.yaml": "{model: gpt2}",
    "model.yaml": "{base: gpt2}",
    "cluster.yaml": "{base: dgx-h100}",
    "gpu.yaml": "{base: h100}",
    "software.yaml": "{base: megatron}",
    "lengths.txt": "100\n200\n",
    "hub/config.json": json.dumps(CONFIG),
}


class Commands(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        url, self.pid = self.enterContext(served(self.folder))
        self.host = urlsplit(url).netloc

    def send(self, method, target, body=None):
        connection = HTTPConnection(self.host, timeout=PATIENCE_S)
        self.addCleanup(connection.close)
        connection.request(method, target, body, {"Origin": f"http://{self.host}"})
        return connection

    def ask(self, options, files=(), command="run"):
        body = json.dumps({"command": command.split(), "options": options, "files": dict(files)})
        response = self.send("POST", "/ask", body).getresponse()
        return response.status, response.read().decode()

    def test_no_file_that_a_request_names_is_read_or_told_from_a_missing_one(self):
        naming = [
            ("SCENARIO", "job.yaml"),
            ("--model", "model.yaml"),
            ("--model", "hub"),
            ("--model", f"{self.folder}/hub/config.json"),
            ("--model", "{base: model.yaml}"),
            ("--cluster", "cluster.yaml"),
            ("--set", "cluster.base=cluster.yaml"),
            ("--set", "cluster.gpu=gpu.yaml"),
            ("--set", "software={base: software.yaml}"),
            ("--set", "workload.documents=lengths.txt"),
        ]
        questions = [({**JOB, option: [value]}, {}, command) for option, value in naming for command in ("run", "plan")]
        questions.append(({**JOB, "--model": ["pasted.yaml"]}, {"pasted.yaml": "{base: model.yaml}"}))
        while_missing = [self.ask(*question) for question in questions]
        self.assertEqual({status for status, _ in while_missing}, {422})

        (self.folder / "hub").mkdir()
        for name, text in NAMED_FILES.items():
            (self.folder / name).write_text(text)
        self.assertEqual([self.ask(*question) for question in questions], while_missing)
        for option, value in naming:  # the command itself takes each of them
            typed = {**JOB, option: [value]}
            words = " ".join(f"{name.replace('SCENARIO', '')} '{text}'" for name, [text] in typed.items())
            self.assertTrue(result_of(f"ringsim run {words}", self.folder)["fits"], words)

    def test_a_service_reads_and_writes_no_file(self):
        service = {"--model": ["gpt2"], "--gpus": ["1"], "--concurrency": ["1"], "--set": ["layout.tensor=1"]}
        lengths = {"--prompt-tokens": ["100"], "--output-tokens": ["2"]}
        files = {"lengths.txt": "100\n200\n", "requests.csv": "prompt_tokens,output_tokens\n100,2\n"}
        questions = [
            {**service, **lengths, "--prompt-tokens": ["lengths.txt"]},
            {**service, "--set": ["layout.tensor=1", "traffic.file=requests.csv"]},
        ]
        while_missing = [self.ask(options, command="serving") for options in questions]
        self.assertEqual({status for status, _ in while_missing}, {422})
        outputs = {"--html": ["a.html"], "--csv": ["a.csv"]}
        status, text = self.ask({**service, **lengths, **outputs}, command="serving")
        self.assertEqual((status, list(self.folder.iterdir())), (200, []), text)

        for name, content in files.items():
            (self.folder / name).write_text(content)
        self.assertEqual([self.ask(options, command="serving") for options in questions], while_missing)
        for options in questions:  # the command itself takes each of them
            words = " ".join(f"{name} {value}" for name, values in options.items() for value in values)
            self.assertTrue(result_of(f"ringsim serving {words}", self.folder)["sustained"], words)

    def test_a_pasted_config_is_read_without_the_files_beside_it(self):
        (self.folder / "hf_quant_config.json").write_text("not JSON")
        status, text = self.ask({**JOB, "--model": ["config.json"]}, {"config.json": json.dumps(CONFIG)})
        self.assertEqual(status, 200, text)
        self.assertEqual(json.loads(text)["result"]["scenario"]["model"]["hidden"], 256)

    def test_no_file_is_written(self):
        status, text = self.ask({**JOB, "--html": ["page.html"], "--trace": [f"{self.folder}/trace.json"]})
        self.assertEqual(status, 200, text)
        self.assertTrue(json.loads(text)["report"].startswith("<!DOCTYPE html>"))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_only_the_pages_own_files_and_commands_are_on_offer(self):
        for target in ("/../models/gpt2.yaml", "/%2e%2e/models/gpt2.yaml", "/./main.js"):
            self.assertEqual(self.send("GET", target).getresponse().status, 404)
        self.assertEqual(self.send("GET", "/ask").getresponse().status, 405)
        for command in ("sweep", "ui", "validate", ""):
            self.assertEqual(self.ask({}, command=command), (422, "the page does not run this command\n"))
        for options in ({"--port": ["1"]}, {"--gpus": []}, {**JOB, "--gpus": ["1", "2"]}, {"--gpus": 2}):
            self.assertEqual(self.ask(options)[0], 422, options)
        for body in ("", "{", "[]", "[" * 100_000, b"\xff"):
            self.assertEqual(self.send("POST", "/ask", body).getresponse().status, 422)

    @unittest.skipUnless(os.path.exists("/proc/self/stat"), "reads Linux's account of the server's threads")
    def test_the_work_stops_when_the_client_leaves(self):
        def cpu_s():
            fields = Path(f"/proc/{self.pid}/stat").read_text().split()
            return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

        slow = {"--model": ["llama-3.1-70b"], "--gpus": ["256"], "--context": ["256K"], "--exact": [""]}
        slow["--set"] = ["layout={tensor: 4, ring: 64}", "software.zero=3"]  # minutes of simulation
        service = {"--model": ["llama-3.1-70b"], "--prompt-tokens": ["8K"], "--output-tokens": ["1K"], "--rate": ["50"]}
        service["--requests"] = ["5000000"]
        for command, options in (("run", slow), ("serving", service)):
            start_s = cpu_s()
            connection = self.send("POST", "/ask", json.dumps({"command": [command], "options": options}))
            deadline = time.monotonic() + PATIENCE_S
            while cpu_s() < start_s + 0.5:
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.02)
            connection.close()
            left_s, last_s = cpu_s(), None
            while last_s != cpu_s():
                last_s = cpu_s()
                self.assertLess(last_s - left_s, 3)
                time.sleep(0.4)
        self.assertEqual(self.ask(JOB)[0], 200)


if __name__ == "__main__":
    unittest.main()
