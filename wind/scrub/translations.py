"""Words for secrets in other languages."""

import json
from collections.abc import Iterator

from wind.scrub.syntax import Pattern

# By the English name that each stands for. A comma divides them, since some have spaces.
_WORDS = {
    b"password": """
        contraseña, contrasena, contrasenya, senha, palavra-passe, mot de passe,
        motdepasse, mot_de_passe, passwort, kennwort, wachtwoord, hasło,
        hasłem, heslo, jelszó, parola, şifre, sifre, lösenord, passord,
        adgangskode, salasana, mật khẩu, mat_khau, kata sandi, kata_sandi, clave,
        пароль, паролем, пароля, κωδικός, 密码, 密碼, 口令, パスワード,
        パスフレーズ, 暗証番号, 비밀번호, 비번,
        패스워드, 암호, كلمة المرور, كلمة مرور, كلمة السر, كلمة سر, رمز عبور, סיסמה,
        पासवर्ड, รหัสผ่าน
    """,
    b"access token": """
        jeton, токен, 令牌, 權杖, トークン, 토큰, رمز الوصول, टोकन, โทเค็น, secreto, segredo,
        segreto, geheimnis, секрет, シークレット, 시크릿
    """,
    b"some key": """
        chave, llave, clé, chiave, schlüssel, schluessel, sleutel, klucz, klíč, nyckel,
        anahtar, khóa, kunci, ключ, 密钥, 秘钥, 私钥, 密鑰, 金鑰, 凭证, 授权码, キー, 鍵, 키,
        مفتاح, מפתח, कुंजी
    """,
}
# Next to one of these, the value is public, or is a fact about a secret or another sort of key.
_NOT_SECRET = """
    públic, publi, pubblic, öffentlich, openbare, открыт, публичн, 公開, 公开, 공개, palabra,
    palavra-c, parola chiave, mot-clé, primari, primári, primaire, primär, foránea, первичн,
    主キー, 外部キー, 기본 키, cache, caché, кэш, кеш, キャッシュ, 캐시, hash, хеш, хэш,
    哈希, ハッシュ, 해시, 指纹, отпечат, huella, empreinte, idempot, идемпот, 冪等,
    идентификатор, identifi, 文件, ファイル, 파일, файл
"""


def _spellings(word: str) -> Iterator[bytes]:
    for cased in dict.fromkeys([word, word.capitalize(), word.upper()]):
        yield cased.encode()
        yield json.dumps(cased)[1:-1].encode().replace(b"\\u", rb"\\+u")


def _listed(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def expression(text: str) -> bytes:
    """Make an expression for the listed words, in UTF-8 or escaped, and in any usual case."""
    spellings = (each.lower() for word in _listed(text) for each in _spellings(word))
    return b"(?i:%s)" % b"|".join(dict.fromkeys(spellings))


TRIGGER = b"|".join(map(expression, _WORDS.values()))
_LISTS = {english: _listed(listed) for english, listed in _WORDS.items()}
_NOT_SECRET_WORDS = _listed(_NOT_SECRET)
_ENDS_COMPOUNDS = ("passwort", "kennwort", "schlüssel", "schluessel", "wachtwoord", "sleutel")
_ID = Pattern(rb"(?<![A-Za-z])(?:ID|[Ii]d)(?![A-Za-z])")


def in_english(text: bytes) -> bytes:
    """Return the English name for the secret that `text` speaks of, or nothing."""
    lower = text.decode(errors="replace").lower()
    for english, words in _LISTS.items():
        if any(_begins_word(text, lower, word) for word in words if word in lower):
            return b"" if is_about_something_else(text) else english
    return b""


def is_about_something_else(text: bytes) -> bool:
    lower = text.decode(errors="replace").lower()
    return bool(_ID.search(text)) or any(word in lower for word in _NOT_SECRET_WORDS)


def _begins_word(text: bytes, lower: str, word: str) -> bool:
    """Tell `dbClave` and `Datenbankpasswort` from `enclave`."""
    before = lower[: lower.rindex(word)][-1:]
    inside = word[0].isascii() and before.isascii() and before.isalpha()
    return not inside or word in _ENDS_COMPOUNDS or word.capitalize().encode() in text
