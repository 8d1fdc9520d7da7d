import pytest

from pagegate.core.document import Link
from pagegate.retrieval.links import MAX_LINKS, select_links

PAGE_URL = "https://boats.example/guide/"
LINKS = [
    Link("Home", "https://boats.example/"),
    Link("Installing, on this page", f"{PAGE_URL}#install"),
    Link("Installation", "https://boats.example/start"),
    Link("Installation on Linux", "https://boats.example/start#linux"),
    Link("Read more", "https://boats.example/docs/config.html"),
    Link("Pricing", "https://boats.example/plans"),
    Link("", "https://boats.example/wiki/%E7%81%AF%E5%A1%94"),
    Link("台灯", "https://boats.example/lamp"),
    Link("Información", "https://boats.example/es"),
    Link("Source", "https://forge.example/boats"),
    Link("Catalogue", "https://boats.example/all"),
]
GUIDE_LINKS = [Link(f"Guide {index}", f"https://boats.example/{index}") for index in range(500)]


@pytest.mark.parametrize(
    ("prompt", "expected_paths"),
    [
        ("How do I install it?", ["/start"]),
        ("install on linux", ["/start#linux"]),
        ("Where is the configuration described?", ["/docs/config.html"]),
        ("Please tell me the prices", ["/plans"]),
        ("灯塔在哪里？", ["/wiki/%E7%81%AF%E5%A1%94"]),
        ("información", ["/es"]),
        ("boats", ["https://forge.example/boats"]),
        ("cat", []),
        ("What is on this page?", []),
        ("", []),
    ],
)
def test_link_matches_by_text_or_url(prompt, expected_paths):
    links = select_links(prompt, LINKS, PAGE_URL)
    assert [link.url.removeprefix("https://boats.example") for link in links] == expected_paths


def test_rare_term_outranks_frequent_term():
    assert select_links("pricing guide", GUIDE_LINKS + LINKS, PAGE_URL)[0].text == "Pricing"


def test_link_count_is_limited():
    assert len(select_links("guide", GUIDE_LINKS + LINKS, PAGE_URL)) == MAX_LINKS


def test_overlong_url_is_excluded():
    assert select_links("pricing", [Link("Pricing", PAGE_URL + "a" * 100_000)], PAGE_URL) == []
