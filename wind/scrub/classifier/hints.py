"""The words near which the classifier looks for secrets, as expressions for hyperscan."""

from wind.scrub import translations

# None may match a transcript's own keys, such as `user` and `tokens`: every line has those.
HINTS = (
    rb'(?i:pass?w|pass(?:ph|code)|secret|cred(?:ential|s)|token[^is]|[^_"]tokens|bearer|admin)',
    rb"(?i:auth(?:[^o]|oriz)|log ?[io]n[^a-z]|sign ?in[^a-z]|identify|wi-?fi|unlock|totp|wallet)",
    rb"(?i:(?:api|access|private|licen[cs]e|app|account|the|my)[ _.-]?key)|KEY|Key[^Ewb]",
    rb"""[_.-]key[^a-z]|keys?(?: list| get| for |gen|[sS]tore|[>:]|\\n|\n)""",
    rb"""(?i:key|pass|pin|pat)[\\"']* ?[ :=] ?[\\"']*(?:[\w+/-]{16}|\w*\d)""",
    rb"[a-z_.$-]pass[^a-z]|PASS|[pP]ass(?: is|:|=| -| show)|-pas |(?i:pwd|ps?w[^a-z]|psk)",
    rb"(?i:user ?name|userlist|superuser|[/:n-]user[ :=(]|[._-]cookie|[ _a-z]seed|salt|crypt|hmac)",
    rb"(?i:connect(?:ion)?\(|connect |client\(|jdbc:|mysql|postgres|mongo|ldap|smtp[.(]|snmp|pkcs)",
    rb"""(?: -[pPuUwWAX] |@[a-z\d.-]+\.[a-z]+[\\"']*[, /]|\.(?:com|net|org|io)(?::\d+)?[\\"']+,)""",
    rb"(?i:[^a-z\d](?:mdp|haslo)[^a-z\d])",  # French and Polish.
    translations.TRIGGER,
)
