"""Secrets that are recognized by their shape, wherever they are."""

import re
from collections.abc import Iterator

from signoff.sanitize.masks import Secret
from signoff.sanitize.scanning import scan
from signoff.sanitize.values import is_generated, is_made_up, is_random

_ALNUM = "[A-Za-z0-9]"
_BASE64 = "[A-Za-z0-9+/]"
_URL_SAFE = r"[\w-]"
_HEX = "[0-9a-f]"

# The prefix that each vendor publishes, and what follows it.
_TOKENS = {
    "1Password": ("ops_eyJ", r"[\w+/=-]{40,}+"),
    "age": ("AGE-SECRET-KEY-1", "[A-Z0-9]{40,}+"),
    "Airtable": (rf"pat{_ALNUM}{{14}}\.", _HEX + "{40,}+"),
    "Alibaba Cloud": ("LTAI", _ALNUM + "{12,}+"),
    "Anthropic, OpenAI, OpenRouter": ("sk-", _URL_SAFE + "{20,}+"),
    "Atlassian": ("ATATT|ATCTT|ATBB", r"[\w=-]{24,}+"),
    "AWS": ("AKIA|ASIA", r"[A-Z0-9]{16}\b"),
    "Brevo": ("xkeysib-|xsmtpsib-", _URL_SAFE + "{32,}+"),
    "Buildkite, CircleCI": ("bk[au][at]_|bkct_|CCIPAT_|CCIPRJ_", r"\w{30,}+"),
    "crates.io": ("cio", _ALNUM + r"{32}\b"),
    "Databricks": ("dapi", _HEX + r"{32,}+(?:-\d)?"),
    "DigitalOcean": ("do[opr]_v1_", _ALNUM + "{32,}+"),
    "Discord": (rf"[MNO]{_ALNUM}{{23,26}}\.{_URL_SAFE}{{6}}\.", _URL_SAFE + "{27,}+"),
    "Docker": ("dckr_[po]at_", _URL_SAFE + "{20,}+"),
    "Doppler": (r"dp\.(?:pt|st|sa|ct|scim|audit)\.", r"(?:[\w-]{1,35}\.)?\w{30,}+"),
    "Figma": ("figd_", _URL_SAFE + "{30,}+"),
    "Fly.io": ("fo1_|fm[12][ar]?_", r"[\w+/=-]{30,}+"),
    "GitHub": ("gh[opsru]_|github_pat_", r"\w{20,}+"),
    "GitLab": ("gl(?:pat|dt|rt|ptt|cbt|ft|oas|imt|soat|agent)-", _URL_SAFE + r"{16,}+(?:\.\w\w\.\w{9})?"),
    "Google": (r"AIza|GOCSPX-|1//0", _URL_SAFE + "{24,}+"),
    "Google OAuth": (r"ya29\.", r"(?:\w\.)?[\w-]{20,}+"),
    "Grafana": ("glsa_|glc_", r"[\w+/=]{30,}+"),
    "Groq, Perplexity, Replicate, xAI": ("gsk_|pplx-|r8_|xai-", _ALNUM + "{30,}+"),
    "HashiCorp Terraform": (rf"{_ALNUM}{{14}}\.atlasv1\.", _URL_SAFE + "{30,}+"),
    "HashiCorp Vault": (r"hv[sbr]\.", _URL_SAFE + "{20,}+"),
    "Heroku": ("HRKU-", _URL_SAFE + "{30,}+"),
    "Hugging Face, npm": ("hf_|npm_", _ALNUM + "{30,}+"),
    "JFrog": ("AKCp|cmVmdGtu", _ALNUM + "{40,}+"),
    "JSON Web Token": ("eyJ", r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}+"),
    "LangSmith, Pinecone": ("lsv2_(?:pt|sk)_|pcsk_", r"\w{30,}+"),
    "Linear, Notion": ("lin_(?:api|oauth)_|ntn_|secret_", _ALNUM + "{32,}+"),
    "Mailgun": ("key-", _HEX + r"{32}\b"),
    "Mapbox": (r"sk\.eyJ", r"[\w-]{20,}+\.[\w-]{16,}+"),
    "Netlify, Render": ("nf[pcou]_|rnd_", _ALNUM + "{24,}+"),
    "New Relic": ("NRAK-|NRII-", _URL_SAFE + "{24,}+"),
    "NuGet": ("oy2", r"[a-z0-9]{43}\b"),
    "PlanetScale": ("pscale_(?:tkn|pw|oauth)_", _URL_SAFE + "{24,}+"),
    "Postman": ("PMAK-", _URL_SAFE + "{40,}+"),
    "Pulumi": ("pul-", _HEX + "{40}"),
    "PyPI": ("pypi-", _URL_SAFE + "{32,}+"),
    "Resend": ("re_", rf"{_ALNUM}{{8}}_{_ALNUM}{{24}}\b"),
    "RubyGems": ("rubygems_", _HEX + "{32,}+"),
    "SendGrid": (r"SG\.", r"[\w-]{16,}+\.[\w-]{16,}+"),
    "Sentry": ("sntry[su]_", r"[\w+/=]{30,}+"),
    "Shopify": ("shp(?:at|ca|pa|ss)_", _ALNUM + "{24,}+"),
    "Signoff": ("signoff_[a-z]{1,16}_", _HEX + "{48}"),
    "Slack": (r"xox[abcdeprs]-|xoxe\.xox[bp]-|xapp-", _URL_SAFE + "{10,}+"),
    "SonarQube": ("sq[apu]_", _HEX + "{40}"),
    "Square": ("sq0(?:atp|csp)-", _URL_SAFE + "{22,}+"),
    "Stripe": ("[sr]k_(?:live|test|prod)_|whsec_", _ALNUM + "{16,}+"),
    "Supabase": ("sbp_|sb_secret_", _URL_SAFE + "{24,}+"),
    "Tailscale": ("tskey-", _URL_SAFE + "{16,}+"),
    "Telegram": (r"\d{8,10}:AA", _URL_SAFE + "{30,}+"),
    "Twilio": ("SK", _HEX + r"{32}\b"),
}
# Paths whose next part is the secret: those of Slack, Discord, Zapier and Teams.
_WEBHOOKS = (
    r"/(?:services|workflows|triggers)/T[A-Z0-9]{2,16}/(?:[A-Z0-9]{2,20}/){1,2}",
    r"/api/webhooks/\d{1,24}/",
    r"/hooks/catch/\d{1,12}/",
    r"/webhookb2/[\w@-]{1,80}/IncomingWebhook/",
)

SHORTEST = 16
"""Every shape has a run of this many letters, digits and `_.:/+-`."""

_PREFIXES = "|".join(prefix for prefix, _ in _TOKENS.values())
_START = re.compile(rf"(?:(?<![\w-])|(?<=\\n)|(?<=/bot))(?=[\w.:/+-]{{{SHORTEST}}})(?:{_PREFIXES})", re.ASCII)
_TOKEN = re.compile("|".join(f"(?:{prefix}){rest}" for prefix, rest in _TOKENS.values()), re.ASCII)
_WEBHOOK = re.compile(rf"(?:{'|'.join(_WEBHOOKS)})([\w-]{{6,200}})", re.ASCII)
_REST_OF_A_HOST = re.compile(r"\.[a-z]")

_KEY_HEADER = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s{1,40}[\w-]{1,20}: [\w ,.-]{1,80}){0,3}"
)
_KEY_LINE = re.compile(rf"""(?:\s|\\[nr]|(?<=\\n)["'][ +,]*\n[ \t+]*["']){{0,64}}+({_BASE64}++=*+)""")
_AFTER_A_KEY_LINE = re.compile(r"""[ \t]{0,8}(?:[\r\n"']|\\[nr]|-----END|\Z)| [A-Za-z0-9+/=]{4}""")


def may_be_in(text: str) -> bool:
    """A quick test of whether a short text may hold a known shape."""
    return "hook" in text or "/T" in text or _START.search(text) is not None


def find(text: str) -> Iterator[Secret]:
    read_to = 0
    for start in scan(_START, text):
        if start.start() >= read_to and (token := _TOKEN.match(text, start.start())):
            read_to = token.end()
            if _is_issued(token[0]) and not _REST_OF_A_HOST.match(text, read_to):
                yield Secret.at(text, *token.span())
    if "hook" in text or "/T" in text:
        yield from (Secret.at(text, *found.span(1)) for found in scan(_WEBHOOK, text))
    if "PRIVATE KEY" in text:
        for header in scan(_KEY_HEADER, text):
            yield from key_body(text, header.end())


def is_clearly_a_key(value: str) -> bool:
    """Whether it is clearly a key and not a command, so that it may be masked even where its use is unknown."""
    return is_generated(value) or any(token.value == value for token in find(value))


def key_body(text: str, position: int) -> Iterator[Secret]:
    """The lines of base64 that start at a position, as one secret. A line that could be a command ends them."""
    lines: list[re.Match[str]] = []
    while (line := _KEY_LINE.match(text, position)) and _AFTER_A_KEY_LINE.match(text, line.end()):
        data = line[1]
        is_last = bool(lines) and (data.endswith("=") or (len(data) % 4 == 0 and data != data.lower()))
        is_full = is_random(data) or (len(data) >= 40 and "/" not in data)
        if "///" in data[:8] or data.startswith(("/usr/", "/bin/", "/sbin/", "/tmp/")) or not (is_full or is_last):
            break
        lines.append(line)
        position = line.end()
    if lines:
        yield Secret(lines[0].start(1), lines[-1].end(1), "".join(line[1] for line in lines))


def _is_issued(token: str) -> bool:
    """Whether it is a real token, and not a placeholder or a name such as `sk-learn-compatible-estimator`."""
    if token.startswith(("AKIA", "ASIA")) or (len(token) > 45 and token.count("-") < 4):
        return True
    return is_made_up(token) and not token.lower().endswith("x" * 12)
