"""Which blocks main content selection keeps and drops."""

import pytest

from pagegate import extract
from pagegate.extraction import explain

MENU = "<ul>" + "".join(f'<li><a href="/{index}">MENU entry {index}</a></li>' for index in range(6)) + "</ul>"
SENTENCES = {
    "en": "On day %d the float rose with the water, and a wire turned the drum on which the pen drew its curve.",
    "zh": "第%d天，浮子随着水位上升，钢丝带动滚筒转动，记录笔在纸上画出了当天的潮位曲线。",
    "ja": "%d日目、浮きは水位とともに上がり、ワイヤーがドラムを回して、ペンがその日の曲線を描きました。",
    "ru": "На %d-й день поплавок поднялся вместе с водой, и трос повернул барабан, на котором перо чертило кривую.",
    "ar": "في اليوم %d ارتفعت العوامة مع الماء، وأدار السلك الأسطوانة التي يرسم عليها القلم منحنى المد.",
}
parametrize_page_size = pytest.mark.parametrize("paragraph_count", [2, 20], ids=["small", "large"])


def build_prose(paragraph_count, start=0, language="en"):
    return "".join(
        f"<p>{SENTENCES[language] % day} {SENTENCES[language] % (day + 100)}</p>"
        for day in range(start, start + paragraph_count)
    )


def build_page(content, head=""):
    return f"<title>Gauges</title>{head}<nav>{MENU}</nav>{content}<footer><p>FOOTER All rights reserved.</p></footer>"


@parametrize_page_size
@pytest.mark.parametrize("language", SENTENCES)
def test_content_is_found_in_any_language_without_semantic_markup(language, paragraph_count):
    html = f"<div>{MENU}</div><div><h1>潮</h1>{build_prose(paragraph_count, 0, language)}</div><div>{MENU}</div>"
    assert (
        extract(html).markdown
        == extract(f"<h1>潮</h1>{build_prose(paragraph_count, 0, language)}", full_page=True).markdown
    )


@parametrize_page_size
@pytest.mark.parametrize(
    "boilerplate",
    [
        '<div class="share-buttons"><a href="/s">NOISE Share</a> <a href="/t">Tweet</a></div>',
        '<div class="newsletter"><h3>NOISE Stay informed</h3><p>NOISE Get our best stories in your inbox '
        "every week.</p><form><input></form></div>",
        f'<aside class="related"><h2>NOISE Related</h2>{MENU}</aside>',
        '<div class="ad-slot">NOISE Advertisement</div>',
        '<div id="cookie-banner"><p>NOISE We use cookies to improve your experience, and to show you offers '
        "that suit you.</p></div>",
        '<div class="code-header"><button>NOISE Copy</button></div>',
        '<ol class="breadcrumb"><li><a href="/">NOISE Home</a><li>NOISE Gauges</ol>',
    ],
)
def test_boilerplate_inside_content_is_dropped(boilerplate, paragraph_count):
    markdown = extract(
        build_page(
            f"<main><h1>Gauges</h1>{build_prose(paragraph_count)}{boilerplate}{build_prose(paragraph_count, 50)}</main>"
        )
    ).markdown
    assert (
        markdown
        == extract(
            f"<h1>Gauges</h1>{build_prose(paragraph_count)}{build_prose(paragraph_count, 50)}", full_page=True
        ).markdown
    )


@parametrize_page_size
@pytest.mark.parametrize(
    "part",
    [
        '<section id="cookies"><h2>Cookies</h2><p>KEPT</p></section>',
        '<section id="related-work"><h2>Related work</h2><p>KEPT</p></section>',
        '<aside class="callout"><p>KEPT</p></aside>',
        '<div class="alert alert-info">KEPT</div>',
        "<details><summary>More</summary>KEPT</details>",
        '<div class="code-toolbar"><pre>KEPT</pre></div>',
        "<blockquote><p>Mind the ebb.</p><footer>KEPT</footer></blockquote>",
        '<ul><li><a href="/a">KEPT</a></li><li><a href="/b">Other download</a></li></ul>',
    ],
)
def test_content_resembling_boilerplate_is_kept(part, paragraph_count):
    assert (
        "KEPT"
        in extract(
            build_page(
                f"<main><h1>Gauges</h1>{build_prose(paragraph_count)}{part}{build_prose(paragraph_count, 50)}</main>"
            )
        ).markdown
    )


@parametrize_page_size
@pytest.mark.parametrize("name", ["post", "comment", "message", "answer"])
def test_short_post_is_kept(name, paragraph_count):
    bodies = [build_prose(paragraph_count), build_prose(1, 60), "<p>Untick it.</p>", "Thanks!"]
    posts = "".join(
        f'<div class="{name}"><a href="/u">user</a><div class="{name}-body">{body}</div></div>' for body in bodies
    )
    markdown = extract(build_page(f"<div><h1>Gauges</h1>{posts}</div>")).markdown
    assert "Untick it." in markdown
    assert "Thanks!" in markdown


def test_content_wrapper_with_boilerplate_class_is_kept():
    markdown = extract(
        build_page(f'<div class="has-sidebar with-ads share-enabled"><h1>Gauges</h1>{build_prose(3)}</div>')
    ).markdown
    assert markdown == extract(f"<h1>Gauges</h1>{build_prose(3)}", full_page=True).markdown


def test_index_page_keeps_its_links():
    assert extract(f"<h1>Index</h1>{MENU}").markdown.count("MENU") == 6
    assert extract(f"<h1>Index</h1><nav>{MENU}</nav>").markdown.count("MENU") == 6


def test_news_article_keeps_only_its_body():
    article = f"""<article><h1>Gauges</h1><div class="byline">By the harbour desk</div>{build_prose(10)}
    <figure><img src="https://t.example/q.jpg"><figcaption>The quay. Photo: office</figcaption></figure>
    <p>Read also: <a href="/other">Why the weir gauge was moved last winter</a></p>{build_prose(10, 50)}</article>
    <div id="comments"><h2>Comments</h2><div class="comment"><p>Great story, thanks for writing it.</p></div></div>"""
    document = extract(build_page(article, '<meta property="og:type" content="article">'))
    first, second = (extract(build_prose(10, start), full_page=True).markdown for start in (0, 50))
    assert document.markdown == f"{first}\n\n![The quay. Photo: office](https://t.example/q.jpg)\n\n{second}"
    assert document.title == "Gauges"


def test_note_is_added_when_most_text_is_dropped():
    html = build_page(f"<nav>{MENU * 20}</nav><main>{build_prose(2)}</main>")
    assert "Pass --all for all of it" in extract(html).get_notes("--all")[0]
    assert extract(html).get_notes(None) == ()
    assert extract(html, full_page=True).get_notes("--all") == ()
    assert extract(build_page(f"<main>{build_prose(9)}</main>")).get_notes("--all") == ()


def test_explain_reports_decision_for_each_block():
    lines = explain(build_page(f"<main>{build_prose(2)}</main>").encode(), "text/html").splitlines()
    assert lines[:2] == ["drop 0.00  menu link or no text  [nav > ul > li]", "    MENU entry 0"]
    assert [line[:4] for line in lines[::2]] == ["drop"] * 6 + ["keep"] * 2 + ["drop"]


@parametrize_page_size
def test_article_keeps_closing_faq(paragraph_count):
    faq = "<section class=faq><h2>FAQ</h2><details><summary>Is it free?</summary><p>Yes.</p></details></section>"
    html = build_page(
        f"<article><div>{build_prose(paragraph_count)}</div>{faq}</article>", "<meta property=og:type content=article>"
    )
    assert extract(html).markdown.endswith("## FAQ\n\nIs it free?\n\nYes.")


@parametrize_page_size
def test_product_page_keeps_product_details(paragraph_count):
    output_format = "<form><h1>Gauge G2</h1><div class=price>$249.00</div><button>Add to cart</button></form>"
    specifications = "<table><tr><th>Weight<td>2 kg<tr><th>Range<td>10 m</table>"
    html = build_page(
        f"<main>{output_format}<div>{build_prose(paragraph_count)}</div>{specifications}</main>",
        "<meta property=og:type content=product>",
    )
    markdown = extract(html).markdown
    assert markdown.startswith("# Gauge G2\n\n$249.00\n\nOn day 0")
    assert markdown.endswith("| Range | 10 m |")


@parametrize_page_size
def test_thread_keeps_post_authors(paragraph_count):
    posts = "".join(
        f"<div class=post><div><a class=username href=/u>{name}</a></div><div class=content>{text}</div></div>"
        for name, text in (("ann", build_prose(paragraph_count)), ("bob", "No."), ("cy", build_prose(1, 50)))
    )
    assert "[bob](/u)\n\nNo.\n\n[cy](/u)\n\nOn day 50" in extract(build_page(f"<h1>Leak</h1>{posts}")).markdown


@parametrize_page_size
def test_short_answer_to_long_question_is_kept(paragraph_count):
    question = f"<div class=question><div class=post-body>{build_prose(paragraph_count)}</div></div>"
    answer = "<div class=answer><div class=post-body><p>Use wax.</p></div></div>"
    assert extract(build_page(f"<h1>Leak</h1>{question}{answer}")).markdown.endswith("Use wax.")


@parametrize_page_size
def test_list_under_kept_heading_is_kept(paragraph_count):
    downloads = "<h2>Downloads</h2><ul><li><a href=/a>Firmware</a><li><a href=/b>Manual</a></ul>"
    html = build_page(f"<main>{build_prose(paragraph_count)}{downloads}</main>")
    assert extract(html).markdown.endswith("## Downloads\n\n- [Firmware](/a)\n- [Manual](/b)")


@parametrize_page_size
def test_section_with_id_from_heading_is_kept(paragraph_count):
    section = "<div id=pagination><h2>Pagination</h2><p>Pass the cursor.</p></div>"
    html = build_page(f"<main>{build_prose(paragraph_count)}{section}{build_prose(1, 50)}</main>")
    assert "## Pagination\n\nPass the cursor." in extract(html).markdown


@pytest.mark.parametrize("name", ["related-work", "feedback-loop", "has-nav", "no-ads", "menu"])
def test_subject_or_layout_class_is_not_boilerplate(name):
    html = build_page(f"<main>{build_prose(2)}<div class={name}><p>The gain is 3.</p></div>{build_prose(1, 50)}</main>")
    assert "The gain is 3." in extract(html).markdown


def test_self_linking_headline_is_kept():
    html = build_page(f"<div><h1><a href=/post>Gauges</a></h1><div>{build_prose(3)}</div></div>")
    assert extract(html).markdown.startswith("# [Gauges](/post)")
