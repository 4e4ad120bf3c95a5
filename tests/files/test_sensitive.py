import pytest

from ime.files.sensitive import is_sensitive_path

SENSITIVE_PATHS = """
    .env .env.local production.env .envrc .ENV .env~ S.GPG a.gpg~ a.pgp a.asc a.age server.key
    server.key.bak cert.pem db.kdbx secrets.yaml Secret.yml client_secret_1.json passwords.txt
    MyPasswords.md credentials .git-credentials .htpasswd .netrc _netrc .authinfo id_ed25519
    api_keys.txt recovery-codes.txt 密码.txt 银行密碼.md 助记词.txt secrets/wallet.txt
    Secrets/deep/a.md .ssh/config .password-store/web/a.txt .aws/config
    /dev/shm/pass.Ab3dE/xY-mail.txt /tmp/gopass-edit123/secret /dev/shm/passage.a1/b.txt
    /home/a/.ansible/tmp/ansible-local-12ab/tmpx1.yml /etc/shadow
"""
ORDINARY_PATHS = """
    notes.md secretary.txt keys.py keyboard.md token.py environment.md a.envelope.txt passage.txt
    密码学.md compass.txt message.txt pass-rates/2024/a.md secret-santa/list.md
    /private/var/a.txt .env/lib/a.py
"""


@pytest.mark.parametrize("path", SENSITIVE_PATHS.split())
def test_secret_file_is_sensitive(path):
    assert is_sensitive_path(path)


@pytest.mark.parametrize("path", ["", "a\0b", *ORDINARY_PATHS.split()])
def test_ordinary_file_is_not_sensitive(path):
    assert not is_sensitive_path(path)


@pytest.mark.parametrize(("link", "target"), [("a.txt", ".env"), (".env", "a.txt")])
def test_symbolic_link_is_sensitive_when_either_name_is(tmp_path, link, target):
    (tmp_path / link).symlink_to(tmp_path / target)
    assert is_sensitive_path(tmp_path / link)


def test_relative_path_is_resolved_against_working_directory(tmp_path, monkeypatch):
    (tmp_path / "secrets").mkdir()
    monkeypatch.chdir(tmp_path / "secrets")
    assert is_sensitive_path("a.txt")
