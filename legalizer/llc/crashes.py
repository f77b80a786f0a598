"""The way round a crash of llc-22 on resuming a kernel."""

from __future__ import annotations

import re

from legalizer.llc.backend import Backend
from legalizer.site import Job

_LIVE_IN_LINK = re.compile(r"""(virtual-reg:\s*)(['"]?)(%[\w.]+)\2""")


def unlink_unused_live_ins(job: Job, _: Backend) -> None:
    """llc writes a `virtual-reg` for each live-in, but cannot resume if one has no definition."""
    header, defined = job.function.header, job.function.definitions
    if "liveins" in header.sections:
        text = header.sections["liveins"].text
        header.set_text(
            "liveins", _LIVE_IN_LINK.sub(lambda m: m[0] if m[3] in defined else f"{m[1]}''", text)
        )
