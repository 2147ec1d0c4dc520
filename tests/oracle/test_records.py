"""The record must describe today's cases and pinned releases, though only a few cases are rerun."""

import unittest

from validation.oracle.job import read_job
from validation.oracle.records import CASES, frameworks, read_cases, read_record


class RecordsTest(unittest.TestCase):
    def test_every_case_is_recorded_as_it_stands(self) -> None:
        for framework in frameworks():
            recorded = {name: case["scenario"] for name, case in read_record(framework)[1].items()}
            self.assertEqual(recorded, {name: case["scenario"] for name, case in read_cases(framework).items()})

    def test_the_recorded_releases_are_the_pinned_ones(self) -> None:
        pins = (CASES.parent / "requirements.txt").read_text().replace("_", "-").splitlines()
        for framework in frameworks():
            for package, version in read_record(framework)[0].items():
                self.assertIn(f"{package}=={version}".replace("_", "-"), pins)

    def test_a_batch_must_be_whole_micro_batches(self) -> None:
        scenario = {"model": "llama-3.1-8b", "gpus": 16, "layout": {"tensor": 2, "ring": 4}, "software": {}}
        job = read_job(scenario | {"workload": {"context": "1M", "batch": 12, "micro_batch": 2}})
        self.assertEqual((job.data, job.micro_batches, job.local_context), (2, 3, 2**18))
        with self.assertRaisesRegex(ValueError, "whole micro-batches"):
            read_job(scenario | {"workload": {"context": "1M", "batch": 6, "micro_batch": 2}})
