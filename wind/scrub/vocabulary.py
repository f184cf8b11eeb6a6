"""Words that tell code, labels and stand-ins from secrets."""

from wind.scrub.syntax import words

# One of these makes a wordy value a stand-in.
STAND_INS = words("""
    your yours example examples placeholder dummy fake changeme changeit changethis replaceme
    replace redacted removed hidden masked omitted elided censored scrubbed filtered sample todo
    fixme tbd insert enter paste here goes xxx mock mocked stub invalid notset unset lorem
""")

SENSITIVE = words("""
    password passwords passwd pwd pw pass passphrase passcode secret secrets token tokens key keys
    apikey auth authorization credential credentials creds cred bearer jwt cookie salt
""")

# One of these makes several words a sentence.
GRAMMAR = words("""
    a an the is are was were be been not no of to for from in on at by with or and if as it its
    this that must should will can cannot may has have had do does you we they please when which
    used use optional required none de du la le el der die das ist und
""")

# One of these makes a sentence a message or a description, and no passphrase.
MESSAGE = words("""
    is are was were be been not no must should will can cannot may do does you please when which if
    used use optional required least most characters letters digits contain contains match from
    that this by or de du la le el der die das ist und
""")

# A value made only of these is a name, a type or a setting.
COMMON = (SENSITIVE | STAND_INS | GRAMMAR) | words("""
    true false null nil nan undefined void yes off enabled disabled enable disable auto default
    empty blank missing unknown set present absent valid expired revoked correct incorrect wrong
    ok error failed failure success denied allow deny always never inherit include omit same origin
    ask prompt ignore ignored skip skipped passed pending provided configured specified changed
    change me updated unchanged reset rotated generated encrypted hashed hash plain plaintext raw
    encoded decoded required sensitive protected private public secure strong weak random computed
    str string strings text bytes byte bytearray char int integer uint number float bool boolean any
    object dict list tuple map array vec option nullable type types varchar nvarchar blob binary
    callable function func lambda await async new return yield raise break continue self this
    value values val var variable name names id field input output param params parameter arg args
    argument arguments data config conf settings env environment file path header headers query
    body form request response result results item entry line content context options opts payload
    user username login account admin client server app application api access refresh session
    db database my some other old current next prev previous first last test testing temp tmp
    foo bar baz abc xyz something anything whatever the basic digest oauth csrf xsrf id identifier
    keyword operator literal comment whitespace stdin stdout keychain keyring vault store storage
    show hide confirm confirmation forgot repeat check verify validate validation answer reply
    length min max minimum maximum size signing encryption master root service personal actual real
    write read only flag instead credentials www proxy local remote dev prod production development
    schema model label getpass reference ref manager provider helper policy rules security
    files systemd compat matches create
""")

# What a password can be said to be, besides the words that their endings give away.
PREDICATES = words("""
    short long longer shorter small large big easy hard simple simpler complex stronger weaker safe
    safer unsafe insecure good better best bad worse worst fine okay great right fresh stale gone
    lost found known shown sent kept given taken stolen broken written chosen forgotten built held
    left clear cleartext unique common similar equal identical static dynamic numeric alphanumeric
    lowercase uppercase ascii unicode below above there elsewhere somewhere nothing everything
    enough too very also only now still just again already later twice once ready due free open
    case one what where how why about under over inside within between than less more out obsolete
    legacy mine ours theirs different important irrelevant relevant sufficient insufficient constant
    redundant consistent inconsistent permanent normal crucial critical essential trivial literal
    global internal external personal illegal legal minimal manual vital central generic specific
    adequate accurate separate appropriate unclear awful poor tricky guessable reused bogus junk
    garbage exact part implicit explicit ephemeral opaque bcrypt
""")
PREDICATE_ENDINGS = tuple(
    words("ed ing ly able ible ive ous ful less ary ory ial ical where thing")
)
PREDICATE_BEGINNINGS = (b"un", b"non", b"mis")

# A name that ends in one of these is a type.
TYPE_ENDINGS = words("""
    controller control element builder factory handler service source wrapper interface validator
    widget view box edit state props info kind holder reader writer container property attribute
    string str text bytes
""")

# One of these makes a token a value of a design system.
DESIGN = words("""
    color colors colour colours palette brand accent surface background bg foreground fg border
    radius radii shadow elevation opacity space spacing gap padding margin inset size sizes sizing
    font fonts typography heading weight leading motion duration easing breakpoint layer theme
    neutral gray grey slate blue red green primary secondary button icon text muted subtle ink
    desktop mobile
""")

# What people name machines, accounts and stored secrets after.
INFRASTRUCTURE = words("""
    tls ssl cert certs creds regcred registry db database sql postgres postgresql pg mysql mongo
    redis kafka rabbitmq broker queue bucket cache index search storage backup ingress gateway proxy
    web www site frontend backend api app apps svc service worker job cron bot agent runner builder
    build ci cd deploy deployer deployment release pipeline cluster node host server edge platform
    infra ops team prod production staging stage dev qa uat preview sandbox canary internal external
    shared main primary replica wildcard eu us east west central auth oauth sso oidc ldap smtp mail
    mailer email webhook billing payments payment ledger orders shop store portal partner
    reporting reports analytics metrics monitoring grafana ingest etl users accounts rotation
    version env config vault
""")

# With digits, these are still no secret: sha256, utf-8, int64, v2.
TECHNICAL = words("""
    sha md aes rsa des hs rs es ps ed ec ecdsa hmac pbkdf argon bcrypt scrypt scram blake chacha
    poly gcm cbc ctr cfb pkcs x p secp curve tls tlsv ssl sslv oauth saml http ipv base utf ucs iso
    latin cp ascii hex crc uuid uuidv int uint i u f b float bytes char varchar str string v id d
    bit bits byte chars character characters digit digits rfc pep cve win python node ms s m h k
    fa le be url encoded hashed based r only long days day hours minutes seconds line lines arg
    array clamped buffer param value var item field input text step pass phase tmp temp
    crypt yescrypt
""")

# Which letters often follow each letter, in English and in identifiers.
_FOLLOWERS = """
    a:bcdfgiklmnprstuvwxyz b:aeijlorsuy c:acehiklorstuy d:abdeilmnoprstuy e:abcdefgilmnopqrstuvwxy
    f:aefilorstuy g:aeghilnorstu h:aeilortuy i:abcdefgklmnoprstvxz j:aeosu k:aeilnsy
    l:acdefiklmnopstuvy m:abeilmopsuy n:acdefgiklmnoprstuvy o:abcdefgiklmnoprstuvwxy
    p:aehiloprstuy q:lu r:abcdefgiklmnoprstuvwy s:acdefhiklmnopqrstuwy t:acefhilmnoprstuwy
    u:abcdefgilmnoprst v:aeio w:adehinors x:aceipt y:aeilmnopst z:aeio
"""
COMMON_PAIRS = frozenset(
    (row[0], follower) for row in _FOLLOWERS.encode().split() for follower in row[2:]
)
