"""MATLAB's .mat, through SciPy. A damaged file can crash SciPy, so it runs in its own process.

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

SMALL = 10**7  # cells. A larger array is loaded only when it is asked for by name
Variables = dict[str, dict[str, Any]]  # by name: its "shape", its "kind" and its "array" or None


def is_mat(stream: BinaryIO) -> bool:
    """Format 4 has no signature. It starts with: type, rows, columns, is complex, name's length."""
    start = stream.read(20).ljust(20)
    stream.seek(0)
    for byte_order in "<>":
        kind, _, _, is_complex, name_length = struct.unpack(f"{byte_order}5I", start)
        if kind < 2000 and is_complex < 2 and 1 < name_length < 256:
            return True
    return start.startswith(b"MATLAB 5")


def read_apart(stream: BinaryIO, wanted: str = "") -> Variables:
    """`read_variables`, in another process. Raises `ValueError` if that fails."""
    stream.seek(0)
    command = [sys.executable, "-P", __file__, wanted]
    child = subprocess.run(command, input=stream.read(), capture_output=True, check=False)
    if child.returncode != 0:
        last_line = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(last_line if child.returncode == 1 else "it crashed SciPy's reader")
    return pickle.loads(child.stdout)  # written below, and not taken from the file


def read_variables(content: bytes, wanted: str = "") -> Variables:
    """The file's variables. The `wanted` one is loaded, or else each small one."""
    from scipy.io.matlab import loadmat, varmats_from_mat, whosmat

    # whosmat raises on a file that holds an object such as a string, so each variable goes alone.
    parts = [("", io.BytesIO(content))]
    if content.startswith(b"MATLAB"):
        parts = [part for part in varmats_from_mat(io.BytesIO(content)) if part[0]]
    variables: Variables = {}
    for title, part in parts:
        if title == "None":  # SciPy's title for an object, whose first field is its name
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
        array.check_format(full_check=True)  # a damaged index would crash whoever used it
    elif array.dtype == object and all(c.dtype.kind == "U" and c.size == 1 for c in array.flat):
        return np.array([cell.item() for cell in array.flat])  # such as the classes' names
    return array


if __name__ == "__main__":
    pickle.dump(read_variables(sys.stdin.buffer.read(), sys.argv[1]), sys.stdout.buffer)
