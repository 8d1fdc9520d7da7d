"""Detect HTML that is not the requested content: a script shell, a bot wall or a login wall."""

import re
from dataclasses import dataclass
from typing import Literal

from pagegate.extraction.dom import Node, Tree, parse_name_set
from pagegate.extraction.segment import Block, Container

# Frameworks that are built on others come first.
_FRAMEWORK_MARKERS = frozendict(
    {
        "Next.js": ("__NEXT_DATA__", "/_next/static/", "self.__next_f"),
        "Nuxt": ("__NUXT", "/_nuxt/"),
        "Astro": ("<astro-island", "/_astro/", "data-astro-"),
        "Svelte": ("__sveltekit", "data-sveltekit", "/_app/immutable/", 'class="svelte-'),
        "Angular": ("<app-root", "ng-version=", " ng-app"),
        "Vue": ("data-v-app", " v-cloak", "vue.global", "vue.min.js", "/chunk-vendors."),
        "React": ("data-reactroot", "react-dom", '<div id="root"', "<div id=root"),
    }
)
_SCRIPT_TYPES = parse_name_set("module text/javascript application/javascript text/babel") | {""}
_ANALYTICS_SCRIPT = re.compile(
    r"googletagmanager|google-analytics|gtag\(|plausible|matomo|cloudflareinsights|goatcounter"
)
_DOM_MUTATION = re.compile(
    r"innerHTML|innerText|textContent|outerHTML|\.write|append|prepend|insert|replace|createElement|attachShadow"
    r"|fetch\b|XMLHttpRequest|import\b|location|\.html\(|\.text\(|render|mount|eval\(|submit\(|setHTML"
)
_LOADING_MESSAGE = re.compile(
    r"^\W*(?:loading|please wait)\b.{0,30}$|(?:enable|requires?|turn on|without|needs?) javascript"
    r"|javascript (?:is |must be )?(?:required|disabled|enabled|not available)",
    re.I,
)
_BOT_WALL_TEXT = re.compile(
    r"just a moment|checking (?:your browser|if the site connection)|verify(?:ing)? (?:that )?you are (?:a )?human"
    r"|are you a (?:robot|human)|not a (?:ro)?bot|attention required|enable (?:javascript|js) and (?:cookies|disable)"
    r"|pardon our interruption|press (?:&|and) hold|unusual traffic|security checkpoint|client challenge|ddos-guard"
    r"|complete the security check|human verification",
    re.I,
)
_BOT_WALL_MARKERS = (
    "_cf_chl_opt", "cf-browser-verification", "captcha-delivery.com", "px-captcha", "Incapsula incident",
    "_Incapsula_Resource?SWUDNSAI", "_Incapsula_Resource?CWUDNSAI", "anubis_challenge", "awsWafCookieDomainList",
    "sec-if-cpt",
)  # fmt: skip
_LOGIN_TEXT = re.compile(
    r"\b(?:log|sign)[ -]?(?:in|on)\b|anmeld|connexion|iniciar sesi|войти|вход|登录|登入|ログイン|로그인", re.I
)
_MOUNT_POINT_IDS = ("root", "app", "__next", "__nuxt", "svelte", "___gatsby")

# Thresholds for the result of `measure_content_size`.
MAX_BARE_LOGIN_SIZE, MIN_CONTENT_SIZE, MAX_SPARSE_SIZE, MAX_INCOMPLETE_SIZE = 40, 200, 500, 1000


@dataclass(frozen=True)
class ScriptSignals:
    """What shell detection needs from the tree, collected before normalization removes it."""

    scripts: list[tuple[str, str]]  # The `src` and the text of each.
    has_empty_mount_point: bool


def collect_script_signals(tree: Tree) -> ScriptSignals:
    scripts = [
        node
        for node in tree.find_by_tag("script")
        if node.get("type").lower() in _SCRIPT_TYPES or "-text/" in node.get("type")
    ]
    mount_points = [
        *(tree.by_id[name] for name in _MOUNT_POINT_IDS if name in tree.by_id),
        *tree.find_by_tag("app-root", "main"),
    ]
    return ScriptSignals(
        [(node.get("src"), node.get_text()) for node in scripts],
        any(
            len(node.children) < 4
            and not any(child.children for child in node.get_child_elements())
            and len(node.get_text().strip()) < 30
            for node in mount_points
        ),
    )


def detect_framework(html: str) -> str | None:
    return next(
        (name for name, markers in _FRAMEWORK_MARKERS.items() if any(marker in html for marker in markers)), None
    )


def measure_content_size(blocks: list[Block]) -> int:
    """Return the size of the text outside navigation, header and footer, stopping past `MAX_INCOMPLETE_SIZE`.

    The unit is UTF-8 bytes, since a Chinese character carries as much as three letters. Link text counts a quarter.
    """
    content_size = 0
    for block in blocks:
        # An unclosed header contains the whole page, so only its short blocks are skipped.
        landmarks = ("footer",) if len(block.text) > MIN_CONTENT_SIZE else ("nav", "header", "footer")
        container: Container | None = block.container
        while container and container.node.tag not in landmarks:
            container = container.parent
        if container is None:
            content_size += max(
                len(block.text.encode(errors="replace")) - block.link_length * 3 // 4 - block.control_length, 0
            )
            if content_size > MAX_INCOMPLETE_SIZE:
                break
    return content_size


def detect_incomplete_page(
    html: str, title: str, blocks: list[Block], content_size: int, signals: ScriptSignals
) -> Literal["shell", "bot_wall"] | None:
    if content_size > MAX_INCOMPLETE_SIZE:
        return None
    leading_text = " ".join([title, *(block.text[:300] for block in blocks[:8])])
    if any(marker in html for marker in _BOT_WALL_MARKERS) or (
        signals.scripts and content_size < MAX_SPARSE_SIZE and _BOT_WALL_TEXT.search(leading_text)
    ):
        return "bot_wall"
    if not _can_scripts_add_content(signals):
        return None
    if content_size < MIN_CONTENT_SIZE or signals.has_empty_mount_point:
        return "shell"
    has_loading_message = any(_LOADING_MESSAGE.search(block.text) for block in blocks[:500] if len(block.text) < 200)
    is_mostly_markup = len(html) > 100 * content_size
    return (
        "shell"
        if has_loading_message or (content_size < MAX_SPARSE_SIZE and (is_mostly_markup or detect_framework(html)))
        else None
    )


def _can_scripts_add_content(signals: ScriptSignals) -> bool:
    for script_url, text in signals.scripts:
        if (script_url or _DOM_MUTATION.search(text)) and not (
            len(text) < 1000 and _ANALYTICS_SCRIPT.search(script_url or text)
        ):
            return True
    return False


def is_login_wall(tree: Tree, title: str, blocks: list[Block], content_size: int) -> bool:
    """Return whether a visible login form is named by the title or heading, or is the only content."""
    if content_size > MAX_INCOMPLETE_SIZE:
        return False
    fields = [node for node in tree.find_by_tag("input") if _is_in_page_body(node, tree)]
    password_fields = [node for node in fields if node.get("type").lower() == "password"]
    headings = [title, *[block.text for block in blocks if block.heading_level in (1, 2)][:1]]
    has_login_heading = any(_LOGIN_TEXT.search(text[:200]) for text in headings)
    if not password_fields:  # Single sign-on asks for the username first.
        return (
            has_login_heading
            and content_size < MAX_SPARSE_SIZE
            and any("username" in node.get("autocomplete") for node in fields)
        )
    if len(password_fields) > 1 or password_fields[0].get("autocomplete") == "new-password":
        return False
    form = next((ancestor for ancestor in password_fields[0].iter_ancestors() if ancestor.tag == "form"), None)
    size_outside_form = measure_content_size(
        [block for block in blocks if form not in (block.container.node, *block.container.node.iter_ancestors())]
    )
    return size_outside_form < (MAX_SPARSE_SIZE if has_login_heading else MAX_BARE_LOGIN_SIZE)


def _is_in_page_body(node: Node, tree: Tree) -> bool:
    ancestors = list(node.iter_ancestors())
    return (
        bool(ancestors)
        and ancestors[-1] is tree.root
        and not any(ancestor.tag in ("nav", "header", "footer", "aside") for ancestor in ancestors)
    )
