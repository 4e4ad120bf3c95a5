"""The list of paths that may hold secrets. Nothing is learned from a file that matches it.

`ime learn`, the editor, the language server, `ime run` and `ime serve` all use this list.
docs/reference/sensitive-paths.md describes it for users.
"""

import os
import re

# Each pattern is matched against an absolute path in lower case.
_SENSITIVE_PATTERNS = (
    # Encrypted files, private keys and password databases, and their backups (a.gpg~, a.key.bak).
    r"\.(gpg|pgp|asc|age|enc|kdbx?|psafe3|1pux|pem|key|p8|p12|pfx|jks|keystore|ppk|ovpn|tfvars)"
    r"([.~#][^/]*)?\Z",
    r"/id_(rsa|dsa|ecdsa|ed25519)[^/]*\Z",
    # Environment files: .env, .env.local, .env-test, production.env, .envrc.
    r"\.env(rc)?([-_.~#][^/]*)?\Z",
    # Configuration files that store credentials.
    r"/[._](netrc|authinfo|pgpass|npmrc|pypirc|my\.cnf|s3cfg|vault-token)([.~#][^/]*)?\Z",
    r"/etc/g?shadow[^/]*\Z",
    # File names that describe their content as secret. 密码学 (cryptography) does not.
    r"(pass(words?|wd|phrases?)|secrets?|credentials?|wallets?"
    r"|(api|access|private)[-_ ]?keys?|(api|access|auth)[-_ ]?tokens?"
    r"|(recovery|backup)[-_ ]?codes?|seed[-_ ]?phrases?)([^a-z/][^/]*)?\Z",
    r"(密[码碼](?![学學])|口令|[密秘私金][钥鑰]|助[记記][词詞])[^/]*\Z",
    # Every file under a key store, a password store or a directory named for secrets.
    r"/\.(ssh|gnupg|password-store|passage|aws|azure|kube|docker)/",
    r"/(\.?(secrets?|passwords?|credentials|keyrings)|gopass/stores|密[码碼])/",
    # Decrypted temporary files of pass, gopass, passage and ansible-vault.
    r"/((go)?pass|passage|ansible-local)[.-][^/]*/[^/]*\Z",
)


def is_sensitive_path(path: str | os.PathLike[str]) -> bool:
    """Return whether `path`, or the target of its symbolic links, may hold secrets.

    Only names are examined, so the file need not exist. A relative `path` is resolved against the
    working directory. An empty `path`, as of an unnamed buffer, is not sensitive.
    """
    name = os.fspath(path)
    if not name:
        return False
    try:
        names = {os.path.abspath(name), os.path.realpath(name)}  # noqa: PTH100 (keeps links)
    except OSError, ValueError:  # no working directory, or a name that no file can have
        names = {f"/{name}"}
    pattern = "|".join(_SENSITIVE_PATTERNS)
    return any(re.search(pattern, each.lower()) for each in names)
