"""Files that are one secret, and files that are only named like them."""

import pytest

from live_memory.repo.credential_files import is_credential


@pytest.mark.parametrize(
    "path",
    [
        *("token.txt", "deploy/github_token.txt", "API_KEY.txt", "apikey.txt", "password.txt"),
        *(".vault_pass", "ansible/.vault_pass.txt", ".vault-password", "vault_password_file"),
        *(".token", "github.token", "jwt.secret", "db_password", "gh_pat.txt"),
        *("secrets/db_password.txt", "secrets/postgres", "docker/.secrets/smtp.txt"),
    ],
)
def test_a_file_that_is_one_secret_is_a_credential(path):
    assert is_credential(path)


@pytest.mark.parametrize(
    "path",
    [
        *("llm/tokens.txt", "token.py", "src/password.go", "common-passwords.txt", "go/token"),
        *("docs/token.txt", "templates/password.txt", "mail/reset_password.txt", "bin/api-token"),
        *("scripts/get-token", "tests/compile-pass.txt", "public_key.txt", "bypass.txt"),
        *("secrets/README.txt", "secrets/Makefile", "secrets/store.go", "secrets/.gitkeep"),
        *("secrets/db_password.example.txt", "secrets/db_password_example.txt"),
    ],
)
def test_code_docs_and_word_lists_are_not(path):
    assert not is_credential(path)
