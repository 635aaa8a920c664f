"""Usage: bundle.py CODE_OBJECT OUT. Wraps a gfx90a code object in a HIP fat binary.

Clang would call clang-offload-bundler for this, which Debian keeps in a further large package.
"""

import struct
import sys
from pathlib import Path

ALIGNMENT = 4096


def bundle(code: bytes) -> bytes:
    sizes = {b"host-x86_64-unknown-linux": 0, b"hipv4-amdgcn-amd-amdhsa--gfx90a": len(code)}
    header = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(sizes))
    for target, size in sizes.items():
        header += struct.pack("<QQQ", ALIGNMENT, size, len(target)) + target
    return header.ljust(ALIGNMENT, b"\0") + code


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(bundle(Path(sys.argv[1]).read_bytes()))
