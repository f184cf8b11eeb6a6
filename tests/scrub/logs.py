"""JSON logs that have a value of their own on each line."""

import random

from tests.scrub import corpus, fakes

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
