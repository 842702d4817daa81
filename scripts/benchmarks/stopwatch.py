"""`stopwatch.py INPUT OUTPUT COMMAND...` prints the command's status, wall time, CPU time and peak kilobytes.

It is a small process of its own because Linux counts the parent's memory in a child's peak.
"""

import os
import sys
import time

input_path, output_path, *command = sys.argv[1:]
streams = [
    (os.POSIX_SPAWN_OPEN, 0, input_path, os.O_RDONLY, 0),
    (os.POSIX_SPAWN_OPEN, 1, output_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644),
]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ, file_actions=streams), 0)
wall = time.perf_counter() - started
print(os.waitstatus_to_exitcode(status), wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
