"""Prints the scrubber's CPU time as ratios: against not scrubbing, and against size.

python -m tests.bench.scrub_speed [MEGABYTES]
"""

import gzip
import json
import random
import sys
import tempfile
import time
from pathlib import Path

from tests.bench.make_transcript import generate
from tests.scrub import corpus, fakes
from tests.scrub.logs import LOGS, log_of
from wind.scrub.scrubber import Scrubber
from wind.util import files

HOSTILE = [
    *(b"secret: |\n  a1B2c3D4e5F6secret:\n", b'"a1B2c3D4e5F6": "a1B2c3D4e5F6g7H8secrets:",\n'),
    *(b"\\", b'"', b"a", b"A", b"[", b'{"a":', b" ", b"\n", b'\\"', b"\\n", b"\x1b[0m", b"\\u0041"),
    *(b"password", b"password=", b'password="', b"password:\n", b"password is ", b"--token "),
    *(b"secret_", b"token: |\n", b"<password>", b'"password",', b"password,", b"password|"),
    *(b"eyJ", b"sk-", b"AKIA", b"ghp_", b"://a:", b"://a:b@", b"Cookie: a=b; ", b"Bearer "),
    *(
        b"-----BEGIN PRIVATE KEY-----",
        b"-----END PRIVATE KEY-----\n",
        b"MHcCAQEEI",
        b"cGFzc3dvcmQg",
    ),
    *(b"kind: Secret\ndata:\n", b"mysql ", b"curl -u ", b"echo ", b'"kty":"d":"', b"secrets:\n"),
    *(b'"domain":', b'value="a" name=', b'token="a1B2c3D4e5F6g7H8" + ', b'"mysql", "-a", '),
    *(b"Cookie: a; ", b"1:a:a:", b"token is:\n", b"password is walnut ", b"<D>", b" -u a -p "),
    *(b"a:b@c:5432", b'a, password = "', b'"a" # api key', b"Bearer\n", b"/reset-password/"),
    *(
        b"insert into a (token) values (",
        b"plum-tuesday-41",
        b"[REDACTED:a]",
        b"PASSWORD=a1b2c3d4 ",
    ),
    *(
        b"name: token\n",
        b'value: a\nkey: "token", ',
        b"token: {a: ",
        b"secret: true, ",
        b'<token a="',
    ),
    *(b"user  password\n", b"a,token\nb,a1B2c3D4e5F6g7H8\n", b"NAME  VALUE\n", b"token  a1 "),
    *(b"token\na1b2\n", b"token a1 ", b"token: a -> ", b"secret set a1 ", b"echo a | ", b" <<< "),
    *("密码".encode(), "密码  a\n".encode(), b"senha ", b"token, a = '", b"@a:11", b"pass: a\n"),
    *(b"login Qx7Zk3Vb9Nw2 ", b"login a1B2/", b"[REDACTED:token] a1B2c3D4 "),
]

LOG_TARGET = 10
CLOCK_TICK = 0.004  # Some systems count CPU time no finer.


def cpu(work, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def scrubbing(data, known=()):
    pieces = (data[at : at + files.BLOCK_BYTES] for at in range(0, len(data), files.BLOCK_BYTES))
    blocks = list(files.line_blocks(pieces))

    def work():
        scrubber = Scrubber(known=known)
        scrubber.learn(blocks)
        return sum(map(len, scrubber.blocks(blocks)))

    return work


def not_scrubbing(data):
    return lambda: (all(map(json.loads, data.splitlines())), gzip.compress(data, 6))


def with_secrets(data, rng):
    lines = data.splitlines(keepends=True)
    for case in rng.sample(corpus.cases("secrets", seed=1), 100):
        lines.insert(rng.randrange(len(lines)), corpus.record(case.text).encode())
    return b"".join(lines)


def transcripts(megabytes):
    with tempfile.TemporaryDirectory() as folder:
        generate(megabytes, 1, path := Path(folder, "transcript.jsonl"))
        data = path.read_bytes()
    naive = cpu(not_scrubbing(data), 1)
    rng = random.Random(1)
    known = [fakes.password(rng) for _ in range(20)]
    print(f"learn + blocks on {megabytes:g} MB, as a share of json.loads + gzip 6 ({naive:.2f} s)")
    print(f"  as generated                    {cpu(scrubbing(data)) / naive:.3f}")
    planted = scrubbing(with_secrets(data, rng), known)
    print(f"  100 secrets and 20 known values {cpu(planted) / naive:.3f}")


def logs(sizes=(10_000, 40_000)):
    print(f"JSON logs, as a multiple of json.loads + gzip 6, at most {LOG_TARGET}")
    print(f"  {'':28}" + "".join(f"{size:>8}" for size in sizes) + "  in tool results")
    for name, line in LOGS.items():
        made = [*(log_of(line, size) for size in sizes), log_of(line, sizes[0], quoted=True)]
        ratios = [cpu(scrubbing(data), 2) / cpu(not_scrubbing(data), 2) for data in made]
        print(f"  {name:28}" + "".join(f"{ratio:8.1f}" for ratio in ratios), flush=True)


def hostile(size=100_000):
    print("hostile input: time for four times the size (linear is 4), and MB/s")
    for unit in HOSTILE:
        small, large = (
            max(cpu(scrubbing(unit * (n // len(unit)), ["plum-tuesday-41"]), 1), CLOCK_TICK)
            for n in (size, 4 * size)
        )
        print(f"  {large / small:5.1f} {4 * size / large / 1e6:8.2f}  {unit!r}", flush=True)


if __name__ == "__main__":
    Scrubber()  # Compiles the rules, which a cache spares the product.
    transcripts(float(sys.argv[1]) if sys.argv[1:] else 100)
    logs()
    hostile()
