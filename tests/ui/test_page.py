"""The page of `ringsim ui`, used as a person would use it. The command is the reference for every figure."""

import json
import shutil
import sys
import tempfile
import time
import unittest
from pathlib import Path
from urllib.parse import parse_qs, quote

from harness import PATIENCE_S, Browser, result_of, served

SMALL = "model=gpt2&context=2K&gpus=2&batch=2&tokens=1B&curve=scaling"
SERVICE = "question=serving&model=gpt2&prompt=512&output=8&concurrency=2&service_gpus=1"
ONE_DEPLOYMENT = SERVICE + "&max_ttft=&max_tpot=&set=layout.tensor%3D1"
CONFIG = '{"model_type": "gpt2",\n "n_layer": 2,\n "n_embd": 256, "n_head": 4, "vocab_size": 1000}'


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        cls.url, _ = cls.enterClassContext(served(cls.folder))
        cls.browser = Browser(cls.folder)
        cls.addClassCleanup(cls.browser.close)

    def open(self, fragment=SMALL, **size):
        self.browser.open(f"{self.url}#{fragment}", **size)
        self.browser.settle()

    def tearDown(self):
        for event in self.browser.events:
            self.assertNotEqual(event["method"], "Runtime.exceptionThrown", event)
        for entry in self.events("Log.entryAdded"):
            self.assertIn("status of 422", entry["entry"]["text"])  # bad input
        for sent in self.events("Network.requestWillBeSent"):
            self.assertTrue(sent["request"]["url"].startswith((self.url, "data:", "about:")), sent["request"]["url"])
        self.browser.events.clear()

    def events(self, method):
        return [event["params"] for event in self.browser.events if event["method"] == method]

    def enter(self, name, text):
        self.browser.type(f"[name={name}]:not([type=range])", text)
        self.browser.settle()

    def address(self):
        return parse_qs(self.browser.value("location.hash")[1:])

    def chart(self, section, title):
        return json.loads(self.browser.of(f"{section} canvas[aria-label^='{title}']", "dataset.chart"))

    def rows(self):
        return self.browser.value("[...document.querySelectorAll('#cases tr')].slice(1).map((row) => row.innerText)")

    def saved(self, button, name):
        self.browser.click(button)
        deadline = time.monotonic() + PATIENCE_S
        while not (self.folder / name).exists() or not (self.folder / name).stat().st_size:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.03)
        return (self.folder / name).read_text()

    def assert_shows_its_command(self):
        """The bars add up to the step of the command on the page."""
        result = result_of(self.browser.of("#command"), self.folder)
        drawn_s = sum(sum(part["values"]) for part in self.chart("#details", "Time")["parts"])
        self.assertAlmostEqual(drawn_s / result["step_time_s"], 1, places=9)
        return result

    def test_the_results_follow_a_slider_and_the_address_brings_them_back(self):
        self.open()
        self.browser.of("label:has([name=context]) + input", "focus()")
        self.browser.press("ArrowRight")
        self.browser.settle()
        self.assertIn("at 4,096 tokens on 2 GPUs", self.browser.of("h1"))
        self.assertIn("--seq-length 4096", self.browser.of("#launch"))
        self.assertEqual(self.assert_shows_its_command()["scenario"]["workload"]["context"], 4096)
        self.assertIn(
            "lanes",
            self.browser.value(
                "[...document.querySelectorAll('canvas')].map((one) => JSON.parse(one.dataset.chart).type)"
            ),
        )
        plan = result_of(self.browser.of("#curve-command"), self.folder)
        points = self.chart("#curve", "step time")["series"][0]["points"]
        self.assertEqual(
            [(point["x"], point["y"]) for point in points], [(row["gpus"], row["step_time_s"]) for row in plan["rows"]]
        )
        self.assertEqual([row["gpus"] for row in plan["rows"]], [1, 2, 4, 8])

        self.assertEqual(self.address()["context"], ["4K"])
        before = self.browser.of("main")
        self.open(self.browser.value("location.hash")[1:])
        self.assertEqual(self.browser.of("main"), before)

    def test_each_input_reaches_the_scenario(self):
        self.open(
            SMALL + "&cluster=dgx-h200&price=2.5&nic=100Gb/s&nvlink=200GB/s&oversubscription=4&precision=fp8"
            "&software=torchtitan&set=software.recompute%3Dfull"
        )
        result = self.assert_shows_its_command()
        links = {"nic_bandwidth": "12.5GB/s", "nvlink_bandwidth": "200GB/s", "oversubscription": 4}
        self.assertEqual(result["scenario"]["cluster"], {"base": "dgx-h200", **links})
        workload, software = result["scenario"]["workload"], result["scenario"]["software"]
        self.assertEqual((workload["batch"], workload["precision"]), (2, "fp8"))
        self.assertEqual((software["base"], software["recompute"]), ("torchtitan", "full"))
        self.assertAlmostEqual(result["budget"]["cost"] / result["budget"]["gpu_hours"], 2.5)
        self.enter("batch_tokens", "16K")
        self.assertEqual(self.assert_shows_its_command()["batch"], 16 // 2)

    def test_a_stale_result_is_marked_at_once_and_its_request_is_cancelled(self):
        self.open()
        slow = "model=llama-3.1-405b&context=64K&gpus=4096&batch=512"
        # The second change comes as soon as the first one's request has left.
        state = self.browser.value(f"""new Promise((done) => {{
            const send = fetch;
            window.fetch = (...request) => {{
                window.fetch = send;
                const [reply, signal] = [send(...request), request[1].signal];
                const look = (id) => getComputedStyle(document.querySelector(`#${{id}} > *`)).opacity < 0.5;
                const seen = ["summary", "curve", "details"].map(look);
                seen.push(document.querySelector("#pin").ariaDisabled);
                signal.onabort = () => done(seen);
                location.hash = "{SMALL.replace("2K", "1K")}";
                return reply;
            }};
            location.hash = "{slow}";
        }})""")
        self.assertEqual(state, [True, True, True, "true"])
        self.browser.settle()
        self.assertRegex(self.browser.of("h1"), "gpt2 .* 1,024 tokens")
        self.assertIsNone(self.browser.of(".stale"))

    def test_a_pinned_case_stays_beside_the_current_one(self):
        self.open()
        first = self.assert_shows_its_command()
        self.browser.click("#pin")
        self.enter("gpus", "1")
        second = self.assert_shows_its_command()
        pinned = self.rows()[1]
        self.assertIn("2 GPUs", pinned)
        self.assertIn(f"{first['tokens_per_s'] / second['tokens_per_s']:.2f} times the shown case", pinned)
        self.open(self.browser.value("location.hash")[1:])
        self.assertEqual(self.rows()[1], pinned)
        self.browser.click("#restore-0")
        self.browser.settle()
        self.assertEqual(self.browser.of("[name=gpus]", "value"), "2")
        self.browser.click("#unpin-0")
        self.browser.settle()
        self.assertEqual(self.rows(), [])
        self.assertNotIn("pin", self.address())

    def test_clusters_are_ranked_by_cost_only_when_each_has_its_price(self):
        self.open(SMALL.replace("gpus=2", "gpus=1") + "&cluster=dgx-h100&price=2")
        self.browser.click("#add-cluster")
        self.browser.settle()
        self.assertNotIn("--gpu-hour-price", self.browser.of("#curve-command"))
        self.assertIn("Give every cluster a price", self.browser.of("#curve-hint"))
        self.browser.type(".cluster:nth-child(2) [name=price]", "5")
        self.browser.click("#show-1")
        self.browser.settle()
        self.assertIn("--gpu-hour-price 2 --gpu-hour-price 5", self.browser.of("#curve-command"))
        plan = result_of(self.browser.of("#curve-command"), self.folder)
        self.assertIn(self.browser.of("#curve .lead").removeprefix("The"), plan["answer"])
        ranked = self.browser.value("""[...document.querySelectorAll("#curve > .table tr:has(td)")]
            .map(({ cells }) => [cells[0].textContent, Number(cells[1].textContent)])""")
        self.assertEqual(ranked, [[row["cluster"], row["gpus"]] for row in plan["ranking"]])
        self.assertEqual(self.browser.value("document.querySelectorAll('#curve figure').length"), 2)  # a brief report
        self.assertIn("cost", self.browser.of("#cases tr"))
        self.assertEqual(self.assert_shows_its_command()["scenario"]["cluster"], "dgx-b200")

    def test_two_quotes_for_one_cluster_keep_their_own_prices(self):
        self.open(SMALL + "&shown=2" + "".join(f"&cluster=dgx-h100&price={price}" for price in (2, 3, 4)))
        self.assertIn("--gpu-hour-price 4", self.browser.of("#command"))
        self.browser.click(".remove")
        self.browser.settle()
        self.assertIn("--gpu-hour-price 4", self.browser.of("#command"))
        self.assertEqual(self.address()["shown"], ["1"])

    def test_no_other_key_overrides_what_an_input_shows(self):
        self.open(SMALL + "&cluster=dgx-h100&cluster=dgx-b200&nic=100Gb/s&set=gpus%3D1")
        for line in ("cluster=dgx-a100", "cluster.nic_bandwidth = 1Gb/s", "workload={}"):
            self.enter("set", line)
            self.assertIn("override", self.browser.of(".field:has([name=set]) .error"))
            self.assertEqual(["No answer" in row for row in self.rows()], [True, True])
        self.enter("set", "workload.precision=fp8")  # whose own input is empty
        self.assertIsNone(self.browser.of(".error, .stale"))

    def test_a_job_without_a_budget_is_answered_and_other_work_is_not_compared_with_it(self):
        for fragment, hint in [
            (SMALL.replace("tokens=1B", "tokens=") + "&kind=prefill", "Give a budget"),
            (SMALL + "&kind=attention", "no budget"),
        ]:
            self.open(f"{fragment}&price=2&pin={quote(SMALL)}")
            self.assertIsNone(self.browser.of(".error, .stale"))
            self.assertIn(hint, self.browser.of("#budget-hint"))
            self.assertNotIn("times the shown case", self.rows()[1])

    def test_users_text_stays_text(self):
        name = "</main><img src=x><h2>"
        fragment = f"{SMALL}&set={quote(f'model.name={name}')}"
        self.open(f"{fragment}&pin={quote(fragment.replace('gpus=2', 'gpus=1'))}")
        for part in ("h1", "#summary", "#command", "#curve-command"):
            self.assertIn(name, self.browser.of(part))
        self.enter("set", "")
        self.assertIn(name, self.rows()[1])
        self.assertIsNone(self.browser.of("img"))

    def test_bad_input_is_explained_beside_its_field(self):
        self.open()
        for name, bad, message, good in [
            ("context", "<img src=x>", "'<img src=x>' is not a whole number", "2K"),
            ("context", "", "give the tokens", "2K"),
            ("nic", "400", "not a bandwidth with its unit", ""),
            ("price", "-1", "not a number of zero or more", ""),
            ("set", "layout.rang=2", "did you mean 'ring'", ""),
        ]:
            self.enter(name, bad)
            self.assertIn(message, self.browser.of(f".field:has([name={name}][aria-invalid=true]) .error"))
            self.assertEqual(self.browser.of("#summary", "className"), "flow stale")
            self.assertEqual(self.browser.of("#save-yaml", "ariaDisabled"), "true")
            self.assertIsNone(self.browser.of("img"))
            self.enter(name, good)
            self.assertIsNone(self.browser.of(".error, .stale"))
        self.open("model=gpt3")
        self.assertIn("is not a model preset", self.browser.of(".field:has([name=model]) .error"))

    def test_a_pasted_model_and_the_exports_reproduce_the_step(self):
        self.open(SMALL.replace("gpt2", "pasted"))
        self.enter("config", CONFIG.replace('"n_layer": 2', '"n_layer": -2'))
        refusal = self.browser.of(".field:has([name=config]) .error")
        self.assertRegex(refusal, r"my-gpt2-\w+.json:2: n_layer")
        self.enter("config", CONFIG)
        self.assertEqual(self.address()["config"], [CONFIG])
        config_name = self.browser.of("#command").split()[3]
        self.assertNotIn(config_name, refusal)  # or the command could read a config that was saved before
        self.assertEqual(self.saved("#save-config", config_name), CONFIG)
        result = self.assert_shows_its_command()

        self.browser.click("#copy-command")
        self.browser.wait_for("document.querySelector('#notice').textContent.startsWith('Copied')")
        command = self.browser.value("navigator.clipboard.readText()")
        self.assertEqual(command, self.browser.of("#command"))
        for button, name, line in [
            ("#save-report", "run.html", command),
            ("#save-curve-report", "plan.html", self.browser.of("#curve-command")),
        ]:
            report = self.saved(button, name)
            result_of(f"{line} --html {name}", self.folder)
            written = (self.folder / name).read_text()
            self.assertTrue(report.split("To reproduce")[0] == written.split("To reproduce")[0], name)
        self.assertIn("\nlayout:\n", self.saved("#save-yaml", "job.yaml"))
        (self.folder / config_name).unlink()
        self.assertEqual(result_of("ringsim run job.yaml", self.folder)["step_time_s"], result["step_time_s"])

    def test_a_result_keeps_its_range_its_marks_and_its_chosen_batch(self):
        self.open(SMALL.replace("batch=2", "batch=") + "&cluster=tpu-v4&cluster=dgx-h100")
        result = self.assert_shows_its_command()
        self.assertRegex(self.rows()[0], rf"at a batch of {result['batch']}\b")
        beyond = result["outside_validation"]
        self.assertTrue(beyond)
        self.assertIn("beyond the validated runs", self.browser.of("#status"))
        self.assertIn("error not known", self.browser.of("#summary"))
        self.assertIn(beyond[0], self.rows()[0])
        self.assertRegex(self.rows()[1], r"[\d.]+ ms to [\d.]+ ms")

    def assert_shows_its_service(self):
        """The ring is at the figures of the command on the page."""
        result = result_of(self.browser.of("#command"), self.folder)
        self.assertEqual(self.browser.of("h1"), result["answer"])
        ring = next(series for series in self.chart("#details", "time per token")["series"] if series["ringed"])
        self.assertEqual(
            [(point["x"], point["y"]) for point in ring["points"]],
            [(result["output_tokens_per_s_per_gpu"], result["tpot_s"][result["percentile"] or "p90"])],
        )
        return result

    def test_each_input_of_a_service_reaches_its_plan_and_the_exports_reproduce_it(self):
        self.open(SERVICE + "&engine=sglang&max_ttft=3s&max_tpot=40ms&percentile=99&price=2", width=360, height=740)
        self.assertLessEqual(self.browser.value("document.documentElement.scrollWidth"), 360)
        result = self.assert_shows_its_service()
        asked = [result[key] for key in ("gpus", "concurrency", "max_ttft_s", "max_tpot_s", "percentile")]
        self.assertEqual((asked, result["cost_per_hour"]), ([1, 2, 3, 0.04, "p99"], 2))
        self.assertEqual([result["scenario"]["traffic"][key] for key in ("prompt", "output")], [512, 8])
        self.assertIn("sglang", self.browser.of("#details > pre"))
        shown_after_a_click_on_the_legend = self.browser.value("""{
            const chart = Chart.getChart(document.querySelector("#details canvas"));
            chart.options.plugins.legend.onClick(null, chart.legend.legendItems[0], chart.legend);
            chart.getVisibleDatasetCount() }""")
        self.assertEqual(shown_after_a_click_on_the_legend, 0)  # the ring goes with its curve

        self.assertIn("\ntraffic:", self.saved("#save-yaml", "service.yaml"))
        self.assertEqual(result_of("ringsim serving service.yaml", self.folder)["tpot_s"], result["tpot_s"])
        self.assertIn("against throughput", self.saved("#save-report", "serving.html"))
        result_of(self.browser.of("#command") + " --csv own.csv", self.folder)
        self.assertEqual(self.saved("#save-csv", "serving.csv"), (self.folder / "own.csv").read_text())

    def test_each_question_keeps_its_own_inputs_and_pins(self):
        self.open(f"{ONE_DEPLOYMENT}&context=2K&gpus=1&batch=2&pin={quote(SMALL)}")
        self.assertEqual(self.rows(), [])
        self.assertNotIn("context", self.address())
        self.browser.click("#pin")
        self.enter("concurrency", "4")
        self.assertEqual(self.assert_shows_its_service()["concurrency"], 4)
        self.assertRegex(self.rows()[1], r"Pinned: dgx-h100\s*2 clients")

        self.browser.click("[name=question][value=step]")
        self.browser.settle()
        self.assertEqual(self.assert_shows_its_command()["scenario"]["workload"]["context"], 2048)
        self.assertIn("2 GPUs", self.rows()[1])
        self.assertEqual(self.browser.of("[name=prompt]", "offsetWidth"), 0)
        self.browser.click("[name=question][value=serving]")
        self.browser.settle()
        self.assertIn("--concurrency 4", self.browser.of("#command"))

    def test_a_services_bad_input_is_explained_beside_its_field(self):
        self.open(ONE_DEPLOYMENT)
        for name, bad, message, good in [
            ("prompt", "<img src=x>", "<img src=x>", "512"),
            ("output", "", "give the tokens", "8"),
            ("concurrency", "-1", "-1", "2"),
            ("service_gpus", "many", "many", "1"),
            ("max_tpot", "0s", "above 0", ""),
            ("set", "traffic.rate=1", "override", "layout.tensor=1"),
        ]:
            self.enter(name, bad)
            self.assertIn(message, self.browser.of(f".field:has([name={name}][aria-invalid=true]) .error"))
            self.assertEqual(self.browser.of("#save-csv", "ariaDisabled"), "true")
            self.assertIsNone(self.browser.of("img"))
            self.enter(name, good)
            self.assertIsNone(self.browser.of(".error, #summary.stale"))
        self.enter("rate", "often")
        self.assertIn("often", self.browser.of(".field:has([name=rate]) .error"))
        self.assertNotIn("concurrency", self.address())  # a rate takes its place

    def test_a_narrow_window_works_by_keyboard(self):
        self.open(SMALL + "&cluster=dgx-h100&cluster=dgx-b200", width=360, height=740)
        self.assertLessEqual(self.browser.value("document.documentElement.scrollWidth"), 360)
        controls = self.browser.value("""
            window.unvisited = new Set(
                [...document.querySelectorAll("a, button, select, textarea, input, summary")]
                    .filter((one) => one.offsetWidth && (one.type !== "radio" || one.checked)));
            [...unvisited].map((one) => one.ariaLabel ?? (one.labels?.[0] ?? one).textContent.trim())""")
        self.assertNotIn("", controls)  # each has a name
        self.browser.value("addEventListener('focusin', ({ target }) => unvisited.delete(target))")
        for _ in range(len(controls) + self.browser.value("document.querySelectorAll('.table').length")):
            self.browser.press("Tab")
        self.assertEqual(self.browser.value("[...unvisited].map((one) => one.outerHTML)"), [])
        self.assertEqual(self.browser.of("h1", "parentElement.getBoundingClientRect().top"), 0)  # still in sight
        self.browser.of("#pin", "focus()")
        self.browser.press("Enter")
        self.browser.settle()
        self.assertEqual(len(self.rows()), 3)


if __name__ == "__main__":
    if shutil.which("chromium-headless-shell") is None:
        sys.exit(77)
    unittest.main()
