"""What each monitor looks at, in the words that the terminal and the viewer both show."""

from typing import NamedTuple

from ledger.quality.health.model import Monitor


class MonitorWords(NamedTuple):
    question: str
    alarm: str


MONITORS: dict[Monitor, MonitorWords] = {
    "calibration": MonitorWords("Does the judge agree with people?", "The judge does not agree with people"),
    "attrition": MonitorWords("Are the judge's quotes really in the text?", "The quote check drops many deductions"),
    "density": MonitorWords("Does the judge still find as many faults?", "The judge has gone quiet"),
    "rejection": MonitorWords("Can the judge's replies be used?", "Many replies are rejected"),
    "model_change": MonitorWords("Does the same model still answer?", "Another model answers"),
    "sprawl": MonitorWords("Are few enough versions of each rubric in use?", "Many versions are in use"),
    "idle_check": MonitorWords("Does each computed check tell items apart?", "A check tells no items apart"),
    "review_overdue": MonitorWords("Was each rubric written or reread lately?", "A rubric is due for review"),
}
