"""Running a drill's server under a real limit on memory, in a cgroup that the user has made."""

import argparse
import re
from pathlib import Path

from loadtests.drills.support import BOUND_MIB, MIB

# The files that hold the limit, the peak and the count of kills, in versions 2 and 1.
_LAYOUTS = [
    ("memory.max", "memory.peak", "memory.events"),
    ("memory.limit_in_bytes", "memory.max_usage_in_bytes", "memory.oom_control"),
]
_UNLIMITED_FROM = 1 << 62  # Version 1 has no word for it.


class Cgroup:
    def __init__(self, folder: str) -> None:
        layout = next((names for names in _LAYOUTS if all(Path(folder, name).exists() for name in names)), None)
        if layout is None:
            raise argparse.ArgumentTypeError(f"{folder} is not a memory cgroup that records its peak.")
        limit, self._peak, self._events = (Path(folder, name) for name in layout)
        if not (value := limit.read_text().strip()).isdigit() or int(value) >= _UNLIMITED_FROM:
            raise argparse.ArgumentTypeError(f"{folder} has no limit. Write {BOUND_MIB * MIB} to {limit}.")
        self._limit_mib = int(value) / MIB
        self._earlier_kills = self._kills()
        self.launcher = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(Path(folder, "cgroup.procs"))]
        """Put before a command, this runs it in the cgroup from its first instruction."""

    def report(self) -> dict[str, bool]:
        """The peak includes cached files and sockets' buffers, and is the highest since the cgroup was made."""
        peak, kills = int(self._peak.read_text()) / MIB, self._kills() - self._earlier_kills
        print(f"The cgroup: a peak of {peak:.0f} MiB under a limit of {self._limit_mib:.0f} MiB, and {kills} OOM kills")
        return {"the kernel killed no process for its memory": kills == 0}

    def _kills(self) -> int:
        (count,) = re.findall(r"^oom_kill (\d+)$", self._events.read_text(), re.MULTILINE)
        return int(count)


def add_cgroup_option(parser: argparse.ArgumentParser) -> None:
    text = "start the server in this memory cgroup, which you have made with a limit, and fail on any OOM kill"
    parser.add_argument("--cgroup", type=Cgroup, metavar="DIR", help=text)
