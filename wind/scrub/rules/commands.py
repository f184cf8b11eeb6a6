"""Passwords on command lines, where only the program's name says what a flag means."""

from collections.abc import Callable, Iterator
from functools import partial

from wind.scrub import names
from wind.scrub.names import Name, Strength
from wind.scrub.rule import ALWAYS, Cut, Rule
from wind.scrub.rules import changes
from wind.scrub.rules.parsing import Value, cut_if_secret, ends_line, secret_at, value_at
from wind.scrub.rules.web import is_url_password
from wind.scrub.syntax import QUOTE, Pattern, starts_word
from wind.scrub.values import is_random, is_structural
from wind.scrub.verdict.candidate import Syntax
from wind.scrub.view import View

# More of the same command, which a backslash may carry over to the next line.
_ARGUMENTS = rb"(?:[^\r\n\\|;&]|&(?![& ])|\\+\r?\n|\\{2,}+(?:r\\++)?n|\\++(?![nr])){0,400}?"
_WORD = rb"""(?:[^\s\\"'-][^\s\\]{0,200}+|\\*+["'][^\s"']{0,200}["'])"""

# A program, and what comes just before its password.
_FLAGS = {
    rb"mysql(?:dump|admin|import|sh|check)?|mariadb(?:-dump|-admin)?|7za?|unrar": rb" -p",
    rb"sshpass": rb" -p ?",
    rb"(?:docker|podman|buildah|skopeo|oras|nerdctl|az|oc|cf|registry) login": rb" -p[ =]",
    rb"mongo(?:sh|dump|restore|export|import)?|cqlsh|cypher-shell|twine": rb" -p ",
    rb"redis-cli|valkey-cli|redis-benchmark": rb" (?:-a|AUTH|auth) ",
    rb"sqlcmd|bcp|isql|ipmitool|mosquitto_[ps]ub|unzip|zip": rb" -P ?",
    rb"ldap(?:search|add|modify|delete|whoami|passwd)|add-generic-password": rb" -w ",
    rb"ssh-keygen": rb" -[NP] ",
    rb"openssl": rb" (?:-k |-pass(?:in|out|word)? %s?pass:)" % QUOTE,
    rb"htpasswd": rb" -[a-zA-Z]{0,3}(?:n[a-zA-Z]{0,2}b|b[a-zA-Z]{0,2}n)[a-zA-Z]{0,3} %s "
    rb"| -[a-zA-Z]{0,3}b[a-zA-Z]{0,3}(?: -\w)* %s %s " % (_WORD, _WORD, _WORD),
    rb"rabbitmqctl": rb" (?:add_user|change_password) %s " % _WORD,
    rb"secret set|secrets create": rb" (?:--value|--body|-b)[ =]",
    rb"put-parameter": rb" --value[ =](?=.{0,300}? SecureString)"
    rb"| SecureString.{0,200}? --value[ =]",
    rb"mc alias set": rb"(?<=set) %s %s %s " % (_WORD, _WORD, _WORD),
    rb"poetry config": rb" http-basic\.\S{1,60} %s " % _WORD,
    rb"doctl auth|snyk auth|codecov": rb" -t |(?<=snyk auth) ",
    rb"vault login": rb"(?<=login) (?!-)",
    rb"signtool|xfreerdp|schtasks": rb" /[rR]?[pP][ :]",
    rb"nuget push": rb" -k ",
    rb"(?:unlock|create)-keychain": rb" -p ",
    rb"net user": rb"(?<=user) %s (?![/*])" % _WORD,
    rb"net use": rb" /(?i:user):%s " % _WORD,
    rb"--password-stdin|--with-token": rb" <<< ?",
}
# A program, and what comes just before its user:password.
_LOGINS = {
    rb"curl|etcdctl": rb" (?:-[a-zA-Z]{0,4}[uU] ?|--user[ =]|--proxy-user[ =])",
    rb"https?": rb" (?:-a |--auth[ =])",
    rb"smbclient|rpcclient|lftp": rb" (?:-[uU] ?|--user=)",
}
_Read = Callable[[Pattern, bytes, int], Iterator[Cut]]
_BETWEEN_WORDS = Pattern(rb"""\\*+["'](?:, ?\\*+["'])?""")
_LISTED = Pattern(rb"""(?:[^\n"'\\]{1,200}+\\*+["'], ?\\*+["']){1,30}[^\n"'\\]{0,200}+""")
_USER_THEN_PASSWORD = Pattern(rb" (?:-[uU]|--user(?:name)?)[ =]%s -[pP] (?!-)" % _WORD)
_USER = Pattern(rb"[^\s:%,]{0,120}+[:%,]")
_PIPED = Pattern(rb"(?:echo|printf)(?: -n| '%s')? ")
_READS_PASSWORD = Pattern(
    rb" ?\| ?(?:sudo (?:-\w+ ){0,3}-\w*S|(?:sudo )?(?P<pair>chpasswd|base64)|kinit"
    rb"|gh (?:secret|auth)|(?:npx )?wrangler secret|docker secret create"
    rb"|[^|\r\n]{0,200}?(?:--password-stdin|--passphrase-fd|passwd --stdin))"
)
_TO_FILE = Pattern(rb" ?>>? ?(?:[\w.~$-]{0,60}+/){0,8}([\w.-]{1,60}+)")
_SQL = Pattern(
    rb"(?i:identified (?:with \w{1,40} )?by |password for \S{1,80} = |password ?\( ?)(?=\S)"
)


def _read_flag(flag: Pattern, data: bytes, at: int) -> Iterator[Cut]:
    found = flag.match(data, at) if starts_word(data, at) else None
    if found and not data.startswith((b" -", b"--"), found.end() - 1):
        yield from secret_at(data, found.end(), names.PASSWORD, Syntax.ENV)


def _read_login(flag: Pattern, data: bytes, at: int) -> Iterator[Cut]:
    if starts_word(data, at) and (found := flag.match(data, at)):
        yield from _after_user(data, value_at(data, found.end()))


def _after_user(data: bytes, value: Value | None, *, sure: bool = True) -> Iterator[Cut]:
    if not value:
        return
    user = _USER.match(data, value.start, value.end + 1)
    if user and user.end() < value.end:
        if not sure:
            if user[0].endswith(b":") and user[0][:1].isalnum():
                password = value._replace(start=user.end())
                yield from cut_if_secret(data, password, names.PASSWORD, Syntax.NEAR)
        elif is_url_password(data[user.end() : value.end]):
            yield Cut(user.end(), value.end, "password")
    elif user:  # Some APIs take the key as the user, with no password.
        key = value._replace(end=user.end() - 1)
        yield from cut_if_secret(data, key, names.TOKEN, Syntax.NEAR)


def _read_piped(data: bytes, at: int) -> Iterator[Cut]:
    echo = _PIPED.match(data, at)
    value = echo and value_at(data, echo.end())
    if value and (reader := _READS_PASSWORD.match(data, value.after)):
        if reader["pair"]:
            yield from _after_user(data, value, sure=reader["pair"] != b"base64")
        else:
            yield from cut_if_secret(data, value, names.PASSWORD, Syntax.ENV)
    elif value and (target := _TO_FILE.match(data, value.after)):
        name = names.classify(target[1])
        if name.strength >= Strength.TOKEN and b"=" not in data[value.start : value.end - 2]:
            yield from cut_if_secret(data, value, name, Syntax.SAID)


def _read_encoded_login(data: bytes, at: int) -> Iterator[Cut]:
    yield from _after_user(data, value_at(data, at + len(b"btoa(")), sure=False)


def _read_sql(data: bytes, at: int) -> Iterator[Cut]:
    if (clause := _SQL.match(data, at)) and (value := value_at(data, clause.end())):
        yield from changes.both_values(data, clause.end(), names.PASSWORD)
        shouted = clause[0][:8].isupper()
        if value.quoted and (shouted or data[value.start - 1] == ord("'")):
            yield from cut_if_secret(
                data, value, names.PASSWORD, Syntax.ENV if shouted else Syntax.CONFIG
            )
        elif shouted:
            yield from cut_if_secret(data, value, names.PASSWORD, Syntax.SAID)


def _read_secure_string(data: bytes, at: int) -> Iterator[Cut]:
    start = at + len(b"ConvertTo-SecureString ")
    start += len(b"-String ") * data.startswith(b"-String ", start)
    if (value := value_at(data, start)) and value.quoted:
        yield from cut_if_secret(data, value, names.PASSWORD, Syntax.ENV)


def _read_user_and_password(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `-u USER -p X` for any program, warily: to some, X is a port or a database."""
    if (flags := _USER_THEN_PASSWORD.match(data, at)) and (value := value_at(data, flags.end())):
        text = data[value.start : value.end]
        if b":" not in text and (is_random(text) or not (text.islower() or text.isupper())):
            yield from cut_if_secret(data, value, names.PASSWORD, Syntax.NEAR)


def _read_login_command(data: bytes, at: int) -> Iterator[Cut]:
    """Cut X in `cargo login X`, for any program."""
    value = value_at(data, at + len(b" login "))
    if value and ends_line(data, value.after) and not is_structural(data[value.start : value.end]):
        yield from cut_if_secret(data, value, Name(Strength.MAYBE, "token"), Syntax.NEAR)


def _read_list(flag: Pattern, read: _Read, data: bytes, at: int) -> Iterator[Cut]:
    """Read a command that is a list of its words as if spaces stood between them."""
    if words := _LISTED.match(data, at):
        gaps = _BETWEEN_WORDS.compiled.finditer(words[0])
        view = View(words[0], ((*gap.span(), b" ") for gap in gaps))
        for cut in map(view.in_source, read(flag, view.text, 0)):
            yield cut.moved(at + cut.start, at + cut.end)


def _rules(commands: dict[bytes, bytes], read: _Read) -> Iterator[Rule]:
    for programs, flag in commands.items():
        command = Pattern(rb"(?:%s)(?= )%s(?:%s)" % (programs, _ARGUMENTS, flag))
        yield Rule(rb"(?:%s) " % programs, partial(read, command), only_value=ALWAYS)
        if b" " not in programs:
            yield Rule(
                rb"(?:%s)%s, ?%s-" % (programs, QUOTE, QUOTE), partial(_read_list, command, read)
            )


RULES = [
    *_rules(_FLAGS, _read_flag),
    *_rules(_LOGINS, _read_login),
    Rule(rb" (?:-[uU]|--user(?:name)?)[ =]\S+ -[pP] ", _read_user_and_password),
    Rule(rb" login [\w-]{20}", _read_login_command),
    Rule(rb"btoa\(%s" % QUOTE, _read_encoded_login),
    Rule(rb"(?:echo|printf) ", _read_piped),
    Rule(rb"(?i:identified (?:with \w+ )?by )|PASSWORD(?: FOR | ?\()", _read_sql),
    Rule(rb"ConvertTo-SecureString ", _read_secure_string),
]
