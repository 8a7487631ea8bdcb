"""The budget planner: whether a workload fits, priced by the governor's rules."""

from paceline.plan.document import as_document
from paceline.plan.measured import with_measured
from paceline.plan.planner import Plan, make_plan
from paceline.plan.reading import read_workload
from paceline.plan.text import as_text

__all__ = ["Plan", "as_document", "as_text", "make_plan", "read_workload", "with_measured"]
