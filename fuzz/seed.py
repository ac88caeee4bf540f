"""Writes each target's first inputs into corpus/. Run it in this folder."""

import json
import os
import re
import struct
from pathlib import Path


def seed(target, inputs):
    folder = Path("corpus", target)
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(content)


def pastes():
    files = [*Path("../docs/examples").glob("*.txt"), *Path("../tests/fabric/samples").glob("*.txt")]
    if captures := os.environ.get("IBSCOPE_CAPTURES"):
        files += Path(captures).rglob("*.txt")
    return [file.read_bytes() for file in sorted(files)]


def labelled():
    text = b"CA 'mlx5_0'\nPort 1:\nState: Active\nRate: 100\n"
    yield b"---------------\nn[1-3] (3)\n---------------\n" + text + b"clush: n4: timeout\n"
    yield b"".join(b"n[1-2]: " + line for line in text.splitlines(True)) + b"n2: LMC: 0\n"
    yield b"0: CA 'a'\nsrun: error: n1: tasks 0-1: Exited\n"
    yield b"=== n1 ===\n" + text + b"=== n2 ===\n" + text


def config_spaces():
    # A ConnectX-5 with the PCI Express capability, and AER among the extended ones.
    config = bytearray(0x140)
    config[:12] = bytes.fromhex("b31517100600100000000702")
    config[0x34] = 0x60
    config[0x60:0x74] = bytes.fromhex("10000200e28f00003f2900000301000000000311")
    config[0x100:0x104] = bytes.fromhex("01000100")
    yield bytes(config)
    for paste in pastes():
        for dump in re.findall(rb"(?:^[0-9a-f]{2,3}:(?: [0-9a-f]{2}){16}\n)+", paste, re.M)[:4]:
            yield bytes.fromhex(re.sub(rb"\w+:", b"", dump).decode())


def btf():
    strings = b"\0s\0a\0b\0e\0"
    s, a, b, e = 1, 3, 5, 7
    types = [
        [a, 1 << 24, 4, 32],  # int
        [0, 3 << 24, 0, 1, 1, 4],  # int[4]
        [0, 5 << 24 | 1, 16, a, 2, 0],  # union { int a[4]; }
        [b, 8 << 24, 3],  # typedef
        [s, 4 << 24 | 2, 32, 0, 3, 0, b, 4, 128],  # struct s
        [e, 6 << 24 | 1, 4, a, 7],  # enum e
    ]
    body = b"".join(struct.pack(f"={len(words)}I", *words) for words in types)
    header = struct.pack("=HBB5I", 0xEB9F, 1, 0, 24, 0, len(body), len(body), len(strings))
    yield header + body + strings


def snapshots():
    whole = json.loads(Path("../tests/samples/snapshot-format-1.json").read_text())["snapshot"]
    for part in [{"hosts": [host]} for host in whole["hosts"]] + [{"fabric": whole.get("fabric")}]:
        yield json.dumps(part, separators=(",", ":")).encode()


def mads():
    # A GetResp of each class, for the attributes with low numbers.
    for mad_class in (0x01, 0x81, 0x03, 0x04):
        for attribute in (0x01, 0x02, 0x10, 0x11, 0x12, 0x15, 0x19, 0x1D, 0x20):
            yield struct.pack(">4B12xH238x", 1, mad_class, 1, 0x81, attribute)


def sa_requests():
    for method in (0x01, 0x02, 0x12, 0x14, 0x15):
        for attribute in (0x01, 0x03, 0x11, 0x12, 0x15, 0x20, 0x31, 0x35, 0x38, 0x3A, 0xF3):
            yield struct.pack(">4B12xH238x", 1, 3, 2, method, attribute)
    # The second host creates a group.
    port_gid = 0xFE80 << 48, 0x0002C90300000020
    yield struct.pack(">4B12xH30x5Q8xH6xB151x", 1, 3, 2, 2, 0x38, 0x130C7, 0xFF15 << 48, 1, *port_gid, 0xFFFF, 1)


def sm_files():
    yield b"Default=0x7fff, ipoib, mtu=5 : ALL=full;\nb=0x11, indx0 :\n mgid=ff12::1,sl=1\n 0x7=both, SELF;\n"
    yield b"lmc 2\nqos TRUE\nqos_ca_vlarb_low 0:4,1:8\nqos_sl2vl 0,1,2\npart_enforce in\n"
    yield b"0x0002c9030000000f 0x000e 0x000e\n\n"


seed("sa", sa_requests())
seed("sm_files", sm_files())
seed("paste", [paste[:8192] for paste in pastes()] + list(labelled()))
seed("hex_dump", config_spaces())
seed("btf", btf())
seed("snapshot", snapshots())
seed("mad", mads())
