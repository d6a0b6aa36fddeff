"""Start a program so that it, and all that it starts, ends when we say so or when we end.

This needs a process group, or on Windows a job object. With both, Ctrl-C reaches only us, and we
then end the program.
"""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

import psutil

if sys.platform != "win32":

    class ProcessGroup:
        def __init__(self) -> None:
            # The guard is a small shell that leads the group. It kills the group when its input
            # closes. That happens whenever we end, even if we are killed.
            self._guard = subprocess.Popen(
                "read line; kill -s KILL 0", shell=True, stdin=subprocess.PIPE, process_group=0
            )
            self._process: subprocess.Popen[bytes] | None = None

        def start(self, command: Any, **options: Any) -> subprocess.Popen[bytes]:
            self._process = subprocess.Popen(command, process_group=self._guard.pid, **options)
            return self._process

        def close(self) -> None:
            if self._process is not None and self._process.poll() is None:
                with suppress(psutil.Error):
                    # Descendants may have left the group, as under `timeout` or `setsid`.
                    for descendant in psutil.Process(self._process.pid).children(recursive=True):
                        with suppress(psutil.Error):
                            descendant.kill()
                self._process.kill()
            with suppress(ProcessLookupError, PermissionError):  # a group of only dead processes
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.communicate()

else:
    from ctypes import wintypes

    _CREATE_SUSPENDED = 0x4
    _EXTENDED_LIMIT_INFORMATION = 9
    _KILL_ON_JOB_CLOSE = 0x2000
    _DIE_ON_UNHANDLED_EXCEPTION = 0x400  # a crash must not open a dialog, and look like a hang
    _SET_QUOTA_AND_TERMINATE = 0x101  # the rights that putting a process in a job needs

    class _Limits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

        _fields_ = (
            ("times", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set", ctypes.c_size_t * 2),
            ("processes", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("classes", wintypes.DWORD * 2),
            ("io", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t * 4),
        )

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE

    def _checked(result: int | None) -> wintypes.HANDLE:
        if not result:
            raise ctypes.WinError(ctypes.get_last_error())
        return wintypes.HANDLE(result)

    class ProcessGroup:
        def __init__(self) -> None:
            # Windows closes our handle however we end, and then kills all that is in the job.
            self._job = _checked(_kernel.CreateJobObjectW(None, None))
            limits = _Limits(flags=_KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION)
            setting = _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
            _checked(_kernel.SetInformationJobObject(self._job, *setting))

        def start(self, command: Any, **options: Any) -> subprocess.Popen[bytes]:
            """Start the program paused, and resume it inside the job, so that all its children are
            too.
            """
            flags = _CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP
            process = subprocess.Popen(command, creationflags=flags, **options)
            try:
                handle = _checked(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, process.pid))
                try:
                    _checked(_kernel.AssignProcessToJobObject(self._job, handle))
                finally:
                    _kernel.CloseHandle(handle)
                psutil.Process(process.pid).resume()
            except BaseException:
                process.kill()
                raise
            return process

        def close(self) -> None:
            _kernel.TerminateJobObject(self._job, 1)
            _kernel.CloseHandle(self._job)
