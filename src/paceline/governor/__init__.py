"""Permits, lanes, waiting and retries: the shell that makes callers wait on the ledger."""

from paceline.governor.context import lane
from paceline.governor.governor import Governor
from paceline.governor.hold import Hold
from paceline.governor.permit import Permit
from paceline.governor.stream import Stream
from paceline.rules import Verdict

__all__ = ["Governor", "Hold", "Permit", "Stream", "Verdict", "lane"]
