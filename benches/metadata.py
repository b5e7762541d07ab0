#!/usr/bin/env python3
"""Times `Metadata` for all topics of a served cluster, from the request to the last byte of the answer.

usage: benches/metadata.py BROKERSIM CLUSTER
"""

import socket
import struct
import subprocess
import sys
import time

# Version 12, as request 3 with no client id, for every topic.
REQUEST = struct.pack(">hhih", 3, 12, 1, -1) + bytes(5)


def main(brokersim: str, cluster: str) -> None:
    with subprocess.Popen([brokersim, "serve", cluster], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            host, port = server.stdout.readline().decode().split(":")
            stream = socket.create_connection((host, int(port))).makefile("rwb")
            times = []
            for _ in range(5):
                start = time.perf_counter()
                stream.write(struct.pack(">i", len(REQUEST)) + REQUEST)
                stream.flush()
                answer = stream.read(struct.unpack(">i", stream.read(4))[0])
                times.append(time.perf_counter() - start)
        finally:
            server.kill()
    print(f"{'metadata':16} {max(times):6.2f} s at worst, of five answers of {len(answer) / 1e6:.1f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
