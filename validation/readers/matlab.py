"""Read MATLAB's .mat with SciPy. A damaged file can crash SciPy, so we use a separate process.

That process runs this file as a script, so this file imports nothing of ours.
"""

import io
import math
import pickle
import struct
import subprocess
import sys
from typing import Any, BinaryIO

import numpy as np

SMALL = 10**7  # An array with more cells is loaded only when it is asked for by name.
# Maps a variable's name to a dict with its "shape", "kind" and "array" (None if not loaded).
Variables = dict[str, dict[str, Any]]


def is_mat(stream: BinaryIO) -> bool:
    """Whether this is a .mat file.

    Format 4 has no signature. It starts with five integers: type, rows, columns, is complex, and
    the length of the name.
    """
    start = stream.read(20).ljust(20)
    stream.seek(0)
    for byte_order in "<>":
        kind, _, _, is_complex, name_length = struct.unpack(f"{byte_order}5I", start)
        if kind < 2000 and is_complex < 2 and 1 < name_length < 256:
            return True
    return start.startswith(b"MATLAB 5")


def read_apart(stream: BinaryIO, wanted: str = "") -> Variables:
    """Run `read_variables` in another process. Raise `ValueError` if that fails."""
    stream.seek(0)
    command = [sys.executable, "-P", __file__, wanted]
    child = subprocess.run(command, input=stream.read(), capture_output=True, check=False)
    if child.returncode != 0:
        last_line = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(last_line if child.returncode == 1 else "it crashed SciPy's reader")
    # This is safe: the pickle comes from the last line of this script, not from the user's file.
    return pickle.loads(child.stdout)


def read_variables(content: bytes, wanted: str = "") -> Variables:
    """List the file's variables. Load the `wanted` one, or all small ones if none is named."""
    from scipy.io.matlab import loadmat, varmats_from_mat, whosmat

    # whosmat fails on a file with an object such as a string, so we read each variable separately.
    parts = [("", io.BytesIO(content))]
    if content.startswith(b"MATLAB"):
        parts = [part for part in varmats_from_mat(io.BytesIO(content)) if part[0]]
    variables: Variables = {}
    for title, part in parts:
        if title == "None":  # SciPy calls every object "None". The real name is in its first field.
            name = loadmat(part)["None"][0][0].decode()
            variables[name] = {"shape": (), "kind": "opaque", "array": None}
            continue
        for name, shape, kind in whosmat(part):
            array = None
            if name == wanted or (not wanted and math.prod(shape) <= SMALL):
                array = _checked(loadmat(part, variable_names=[name], spmatrix=False)[name])
            variables[name] = {"shape": tuple(map(int, shape)), "kind": kind, "array": array}
    return variables


def _checked(array: Any) -> Any:
    if hasattr(array, "check_format"):
        array.check_format(full_check=True)  # A damaged sparse index could cause a crash later.
    elif array.dtype == object and all(c.dtype.kind == "U" and c.size == 1 for c in array.flat):
        # A cell array of strings, such as class names, becomes an array of strings.
        return np.array([cell.item() for cell in array.flat])
    return array


if __name__ == "__main__":
    pickle.dump(read_variables(sys.stdin.buffer.read(), sys.argv[1]), sys.stdout.buffer)
