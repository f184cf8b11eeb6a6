"""Fake secrets and look-alikes, made at run time from a seeded generator."""

import base64
import json
import re
import string
import uuid

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "a": ALNUM,
    "u": ALNUM + "-_",
    "b": ALNUM + "+/",
    "h": "0123456789abcdef",
    "H": "0123456789ABCDEF",
    "U": string.ascii_uppercase + string.digits,
    "l": string.ascii_lowercase + string.digits,
    "L": string.ascii_letters,
    "w": string.ascii_lowercase,
    "d": string.digits,
    "s": ALNUM + "!#$%&()*+,-./:;<=>?@[]^_{|}~",
    "p": ALNUM + "!#%*+@^_-",
}
WORDS = """
    plum tuesday walnut harbor maple otter copper violet thunder pickle saddle meadow lantern falcon
    ginger marble pepperoni cactus winter dragon monkey sunset rocket banana purple coffee
""".split()  # noqa: SIM905


def b64(data, *, url=False):
    data = data.encode() if isinstance(data, str) else data
    if url:
        return base64.urlsafe_b64encode(data).decode().rstrip("=")
    return base64.b64encode(data).decode()


def shaped(rng, shape):
    """`ghp_{a36}`: each {letter and count} becomes that many characters of an alphabet."""
    shape = shape.replace("{uuid}", str(uuid.UUID(int=rng.getrandbits(128), version=4)))
    return re.sub(
        r"\{([a-zA-Z])(\d+)\}", lambda m: "".join(rng.choices(ALPHABETS[m[1]], k=int(m[2]))), shape
    )


def chosen(rng):
    """A password as people make them up."""
    one, two = rng.sample(WORDS, 2)
    number = rng.randint(10, 2030)
    return rng.choice(
        [
            f"{one}-{two}-{number}",
            f"{one.title()}{number}!",
            f"{one}{number}",
            f"{one.title()}{two.title()}{number}",
            f"{one.title()}@{number}",
            f"{one.title()}#{two}{number}",
        ]
    )


def personal(rng):
    """A password in any of the other ways that people make them up."""
    one, two, three = rng.sample(WORDS, 3)
    usual = rng.choice(["my", "super", "secret", "admin", "prod", "pass", "db", "app", "welcome"])
    number, symbol = rng.choice([1, 7, 42, 123, 2024, 2026]), rng.choice("!#$*@_.")
    spelled = one.translate(str.maketrans("aeios", rng.choice(["4310s", "@e10$", "a3i05"])))
    return rng.choice(
        [
            one,
            f"{one}{two}",
            f"{one}-{number}",
            f"{one.title()}{number}",
            f"{one}.{two}{number}",
            f"{one}{number}",
            f"{one}_{two}_{number}",
            f"{one}-{two}-{three}",
            f"{usual}-{one}-{number}",
            f"{usual}_{one}{number}",
            f"{usual.title()}{one.title()}{number}{symbol}{two[0]}",
            f"{one.title()}{two.title()}{three.title()}",
            f"{spelled.title()}{symbol}{number}",
            f"{spelled}-{two}{number}",
            f"{number}{one.title()}{symbol}{two}",
            shaped(rng, rng.choice(["{a8}", "{a10}", "{l10}", "{U10}", "{a1}{p8}{a1}"])),
        ]
    )


def password(rng):
    if rng.random() < 0.5:
        return chosen(rng)
    return shaped(rng, rng.choice(["{a12}", "{a20}", "{a2}{p13}{a1}", "{h24}", "{l16}"]))


def key(rng):
    return shaped(rng, rng.choice(["{a32}", "{h32}", "{h64}", "{a1}{u39}", "{b43}=", "{uuid}"]))


def jwt(rng):
    claims = json.dumps({"sub": shaped(rng, "{a12}"), "iat": rng.getrandbits(30)})
    parts = [json.dumps({"alg": "HS256", "typ": "JWT"}), claims, rng.randbytes(32)]
    return ".".join(b64(part, url=True) for part in parts)


def wrapped(text, width=64):
    return "\n".join(text[at : at + width] for at in range(0, len(text), width))


def body(rng, size=None):
    return wrapped(b64(rng.randbytes(size or rng.randint(110, 700))))


def pem(rng, label="RSA PRIVATE KEY", size=None):
    return f"-----BEGIN {label}-----\n{body(rng, size)}\n-----END {label}-----"


MAKERS = {
    "pw": password,
    "chosen": chosen,
    "personal": personal,
    "key": key,
    "jwt": jwt,
    "body": body,
    "word": lambda rng: "".join(rng.sample(WORDS, 2)),
    "one": lambda rng: rng.choice([word for word in WORDS if len(word) > 5]),
    "three": lambda rng: " ".join(rng.sample(WORDS, 3)),
    "numbered": lambda rng: "{}-{}-{}".format(*rng.sample(WORDS, 2), rng.randint(10, 99)),
    "dashed": lambda rng: "-".join(rng.sample(WORDS, 4)),
    "phrase": lambda rng: " ".join(rng.sample(WORDS, 4)),
    "seed": lambda rng: " ".join(rng.sample(WORDS, 12)),
    "basic": lambda rng: b64(f"deploy:{password(rng)}"),
    "b64pw": lambda rng: b64(password(rng)),
    "b64pem": lambda rng: b64(pem(rng)),
    "b64pem76": lambda rng: wrapped(b64(pem(rng)), 76),
    "b64env": lambda rng: b64(f"HOST=db\nDB_PASSWORD={password(rng)}\n"),
    "b64docker": lambda rng: b64(
        json.dumps({"auths": {"r.example": {"auth": b64(f"ci:{password(rng)}")}}})
    ),
    "b64cert": lambda rng: b64(pem(rng, "CERTIFICATE")),
    "escaped": lambda rng: body(rng).replace("\n", "\\n"),
}


def make(rng, name):
    """A maker's name, or a shape, which may hold makers' names in braces."""
    if name in MAKERS:
        return MAKERS[name](rng)
    return shaped(rng, re.sub(rf"\{{({'|'.join(MAKERS)})\}}", lambda m: MAKERS[m[1]](rng), name))
