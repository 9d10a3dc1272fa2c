"""Every name that `from ledger import ...` offers."""

from ledger.api import Ledger
from ledger.api.open_run import OpenRun
from ledger.audit.replay import Replay
from ledger.core.events.items import Usage
from ledger.core.report import Verification
from ledger.errors import (
    DamagedError,
    InputError,
    LedgerError,
    RefusedError,
    StoppedError,
    StorageError,
    UnverifiableError,
)
from ledger.exports.results import Exported, ExportPreview
from ledger.judges.function import named_judge
from ledger.judges.policy import Policy
from ledger.judges.protocol import Answer, Failure, Request
from ledger.quality.calibration_model import Calibrated, Calibration, RatingSheet
from ledger.quality.gate.conditions import Gate
from ledger.quality.gate.decision import GateResult
from ledger.quality.health.model import Health
from ledger.quality.stats.model import Stats
from ledger.reading.diff_model import Diff
from ledger.reading.explanation import Explanation
from ledger.reading.records import Record
from ledger.reading.summary import Summary
from ledger.runs.reports import RunInterrupted, Scored
from ledger_scoring.common.rubric import Rubric

__all__ = [
    "Answer",
    "Calibrated",
    "Calibration",
    "DamagedError",
    "Diff",
    "Explanation",
    "ExportPreview",
    "Exported",
    "Failure",
    "Gate",
    "GateResult",
    "Health",
    "InputError",
    "Ledger",
    "LedgerError",
    "OpenRun",
    "Policy",
    "RatingSheet",
    "Record",
    "RefusedError",
    "Replay",
    "Request",
    "Rubric",
    "RunInterrupted",
    "Scored",
    "Stats",
    "StoppedError",
    "StorageError",
    "Summary",
    "UnverifiableError",
    "Usage",
    "Verification",
    "named_judge",
]
