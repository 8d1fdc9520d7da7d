import pytest

from pagegate.core.redaction import redact

SECRET = "Zq81xTw0pLm3Vb7Kd9Rs2Hj5"


@pytest.mark.parametrize(
    "template",
    [
        "https://a.example/?access_token={}&page=2",
        "https://a.example/?X-Amz-Signature={}",
        "https://a.example/cb?code={}",
        "https://a.example/?key={}",
        "https://user:{}@a.example/",
        "error with sk-proj-{} in python",
        "ghp_{}",
        "Authorization: Bearer {}",
        "AWS_SECRET_ACCESS_KEY={}",
        'password: "{}"',
        "eyJhbGciOiJI.eyJzdWIiOiIx.{}",
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
        "pagegate_{}",
        "SECRET_KEY=dj4ngo-{}",
        "secret_key: '{}'",
        "https://a.example/?authKey={}",
        "DB_PASS={}",
        "Authorization: Token {}",
        "Cookie: theme=dark; id={}",
        "curl -u admin:{} fails",
        'password = "correct horse {}"',
        "https://a.example/?next=https%3A%2F%2Fx%2Fcb%3Faccess_token%3D{}",
        "cannot reach postgres://app:a/b#{}@db.example/main",
        "redis://:x/{}@db.example",
        "docker login --password {} fails",
        "https://hooks.slack.com/services/T01/B02/{}",
        "https://chat.example/api/webhooks/123456789012/{}",
        "https://api.example/bot123456789:{}/getMe",
        "gsk_{}",
    ],
)
def test_secret_is_redacted(template):
    assert SECRET not in redact(template.format(SECRET))
    assert "[redacted]" in redact(template.format(SECRET))


@pytest.mark.parametrize(
    "text",
    [
        "how does bearer authentication work",
        "SyntaxError unexpected token: identifier",
        "docker run -u 1000:1000 fails",
        "docker login --password flag is insecure",
        "http://localhost:3000/@someone",
        "http://[::1]:3000/@someone",
        "sk-learn-classification-report",
        "npm_config_registry_setting_name",
        "https://a.example/@someone?page=2&monkey=3",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    ],
)
def test_text_without_a_secret_is_unchanged(text):
    assert redact(text) == text
