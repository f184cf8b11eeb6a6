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
from wind import files
from wind.scrub.scrubber import Scrubber

HOSTILE = [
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
]

# Lines of a JSON log. Each has a value of its own.
_REQUEST = '{"time":"2026-01-05T09:{d2}:{d2}Z","level":"info","path":"/v1/orders/{d5}",%s}'
LOGS = {
    "a token field": _REQUEST % '"token":"{a32}"',
    "nothing but the token": '{"token":"{a32}"}',
    "a hex token": _REQUEST % '"access_token":"{h40}"',
    "a UUID token": _REQUEST % '"session_token":"{uuid}"',
    "a provider's token": _REQUEST % '"msg":"using ghp_{a36}"',
    "a provider's token, named": _REQUEST % '"api_key":"sk-ant-api03-{a80}"',
    "a base64 key": _REQUEST % '"secret":"{b42}=="',
    "a password with symbols": _REQUEST % '"password":"{a5}!{a4}#{a5}"',
    "a bearer token": _REQUEST % '"headers":{"Authorization":"Bearer {a40}"}',
    "a JWT": _REQUEST % '"authorization":"Bearer eyJhbGciOiJIUzI1NiJ9.eyJ{a90}.{a43}"',
    "a cookie": _REQUEST % '"cookie":"theme=dark; session={a32}"',
    "a query": _REQUEST % '"url":"https://api.example.com/v1?access_token={a32}&page=2"',
    "a URL's password": _REQUEST % '"db":"postgres://app:{a20}@db.internal:5432/app"',
    "a sentence": _REQUEST % '"msg":"the token is {a32}"',
    "three secrets": _REQUEST % '"token":"{a32}","refresh_token":"{a48}","password":"{a14}"',
    "a shared beginning and end": _REQUEST % '"token":"acme_prod_Zk3Qp9Lx{a12}Vb7Nw2Rt5Yh8Jm4C"',
    "the token twice": _REQUEST % '"token":"{same}","msg":"checked {same} again"',
    "a chosen password": _REQUEST % '"password":"{w6}-walnut-{d4}"',
    "a generated password": _REQUEST % '"password":"{a2}{p13}{a1}"',
    "a user and a request id": _REQUEST % '"user":"{w7}","id":"{uuid}","api_key":"{a32}"',
    "a URL's user and password": _REQUEST % '"db":"postgres://{w7}:{a20}@db.internal:5432/app"',
    "an AWS pair": _REQUEST % '"AccessKeyId":"ASIA{U16}","SecretAccessKey":"{b40}"',
    "a name and a value": _REQUEST % '"env":{"name":"API_TOKEN","value":"{a32}"}',
    "a list of one": _REQUEST % '"headers":{"X-Api-Key":["{a32}"]}',
    "a list of two": _REQUEST % '"tokens":["{a32}","{a32}"]',
    "a command": _REQUEST % '"cmd":"deploy --token {a32} --yes"',
    "basic auth": _REQUEST % '"authorization":"Basic {basic}"',
    "spaces after colons": '{"level": "info", "n": 1{d3}, "token": "{u43}", "ok": true}',
    "a page token, harmless": _REQUEST % '"next_page_token":"{a32}"',
    "a cache key, harmless": _REQUEST % '"key":"{h32}"',
    "escaped slashes": _REQUEST.replace("/", "\\/") % '"token":"{a32}"',
}
LOG_TARGET = 10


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


def log_of(line, count, *, quoted=False):
    """Make a log, as it is or as the output of tool calls that each show 200 lines."""
    rng = random.Random(count)
    lines = []
    for _ in range(count):
        same = fakes.shaped(rng, "{a32}")
        made = line.replace("{same}", same).replace("{basic}", fakes.b64(f"ada:{same}"))
        lines.append(fakes.shaped(rng, made) + "\n")
    if quoted:
        lines = [corpus.record("".join(lines[at : at + 200])) for at in range(0, count, 200)]
    return "".join(lines).encode()


def hostile(size=100_000):
    print("hostile input: time for four times the size (linear is 4), and MB/s")
    for unit in HOSTILE:
        small, large = (
            cpu(scrubbing(unit * (n // len(unit)), ["plum-tuesday-41"]), 1)
            for n in (size, 4 * size)
        )
        print(f"  {large / small:5.1f} {4 * size / large / 1e6:8.2f}  {unit!r}", flush=True)


if __name__ == "__main__":
    Scrubber()  # Compiles the rules, which a cache spares the product.
    transcripts(float(sys.argv[1]) if sys.argv[1:] else 100)
    hostile()
