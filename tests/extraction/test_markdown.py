"""Each construct gives exactly the expected Markdown, and survives selection in every common page layout."""

import pytest

from pagegate import extract

URL = "https://t.example/docs/page.html"
KATEX = (
    '<span class="katex"><span class="katex-mathml"><math><semantics><mi>x</mi><annotation '
    'encoding="application/x-tex">'
    'x_1^2</annotation></semantics></math></span><span class="katex-html" aria-hidden="true">x12</span></span>'
)

CODE = {
    "language on code": ('<pre><code class="hljs language-c++">a</code></pre>', "```c++\na\n```"),
    "sphinx": (
        '<div class="highlight-python notranslate"><div class="highlight"><pre>a</pre></div></div>',
        "```python\na\n```",
    ),
    "github": ('<div class="highlight highlight-source-shell"><pre>ls</pre></div>', "```shell\nls\n```"),
    "pandoc": ('<pre class="sourceCode haskell"><code>a</code></pre>', "```haskell\na\n```"),
    "data attribute": ('<pre data-language="toml">a</pre>', "```toml\na\n```"),
    "mdn": ('<pre class="brush: js notranslate">a</pre>', "```js\na\n```"),
    "div lines": (
        '<pre><code><div>a</div><div>  b</div><div class="line"></div><div>c</div></code></pre>',
        "```\na\n  b\n\nc\n```",
    ),
    "span lines with newlines": (
        '<pre><span class="line">a</span>\n<span class="line"></span>\n<span class="line">b</span></pre>',
        "```\na\n\nb\n```",
    ),
    "span lines without": ('<pre><span class="line">a</span><span class="line">b</span></pre>', "```\na\nb\n```"),
    "docusaurus": (
        '<pre><span class="token-line">a<br></span><span class="token-line"><span>\n</span><br></span><span '
        'class="token-line">b<br></span></pre>',
        "```\na\n\nb\n```",
    ),
    "hugo": (
        '<pre><span class="line"><span class="ln">1</span><span class="cl">a\n</span></span><span '
        'class="line"><span class="ln">2</span><span class="cl">b\n</span></span></pre>',
        "```\na\nb\n```",
    ),
    "hugo inline styles": (
        '<pre><span style="display:flex"><span style="user-select:none">1</span><span>a\n</span></span></pre>',
        "```\na\n```",
    ),
    "numbers are code too": ('<pre class="line-numbers"><code>1\n2</code></pre>', "```\n1\n2\n```"),
    "gutter without a class": (
        "<table><tr><td><pre>1\n2</pre></td><td><pre>a\nb</pre></td></tr></table>",
        "```\na\nb\n```",
    ),
    "row per line": (
        '<table class="js-file-line-container"><tr><td class="blob-num">1</td><td>a</td></tr>\n <tr><td '
        'class="blob-num">2</td><td>  b</td></tr></table>',
        "```\na\n  b\n```",
    ),
    "doxygen": (
        '<div class="fragment"><div class="line">a</div>\n<div class="line">  b</div></div>',
        "```\na\n  b\n```",
    ),
    "copy label": ('<div><span class="copy">Copy</span><pre>a</pre></div>', "```\na\n```"),
    "copy button": ("<pre><button>Copy</button>a</pre>", "```\na\n```"),
    "links and bold in a code block": ('<pre><a href="/x">a_b</a> <b>*c</b></pre>', "```\na_b *c\n```"),
    "first line indented": ("<pre>\n    a\n  b</pre>", "```\n    a\n  b\n```"),
    "tabs and no-break spaces": ("<pre>a\n\tb\n&nbsp;&nbsp;c</pre>", "```\na\n\tb\n  c\n```"),
    "nested pre": ("<pre><code><pre>a\nb</pre></code></pre>", "```\na\nb\n```"),
    "code with no pre": ("<div><code>a<br>b</code></div>", "```\na\nb\n```"),
    "in a quotation": ("<blockquote><pre>a\n\n b</pre></blockquote>", "> ```\n> a\n>\n>  b\n> ```"),
    "span is literal": ("<p>Use <code>a_b*&lt;c&gt;</code>.</p>", "Use `a_b*<c>`."),
    "span holds a link": ('<p>See <code><a href="/f">f()</a></code></p>', "See [`f()`](https://t.example/f)"),
    "span in parts": ("<p>Run <code><span>ls</span> <em>dir</em></code></p>", "Run `ls dir`"),
    "keys": ("<p>Press <kbd>Ctrl</kbd>+<kbd>C</kbd></p>", "Press `Ctrl`+`C`"),
    "adjacent keys": ("<p>Press <kbd>Ctrl</kbd><kbd>C</kbd></p>", "Press `Ctrl` `C`"),
}
HEADER_ROW = "<tr><th>A</th><th>B</th></tr>"
MARKDOWN_HEADER = "| A | B |\n| --- | --- |\n"
TABLES = {
    "pipes": (
        f"<table>{HEADER_ROW}<tr><td>a|b</td><td><code>c|d</code></td></tr></table>",
        MARKDOWN_HEADER + "| a\\|b | `c\\|d` |",
    ),
    "line break": (
        f"<table>{HEADER_ROW}<tr><td>a<br>b</td><td>\nc\nd</td></tr></table>",
        MARKDOWN_HEADER + "| a<br>b | c d |",
    ),
    "empty cells": (f"<table>{HEADER_ROW}<tr><td></td><td>b</td></tr></table>", MARKDOWN_HEADER + "|  | b |"),
    "caption": (
        f"<table><caption>Tides</caption>{HEADER_ROW}<tr><td>a<td>b</table>",
        f"Tides\n\n{MARKDOWN_HEADER}| a | b |",
    ),
    "footer first": (
        f"<table><thead>{HEADER_ROW}</thead><tfoot><tr><td>y<td>z</tfoot><tbody><tr><td>a<td>b</table>",
        MARKDOWN_HEADER + "| a | b |\n| y | z |",
    ),
    "longer row": (
        f"<table>{HEADER_ROW}<tr><td>a<td>b<td>c</table>",
        "| A | B |  |\n| --- | --- | --- |\n| a | b | c |",
    ),
    "row headers": ("<table><tr><th>a<td>1<tr><th>b<td>2</table>", "|  |  |\n| --- | --- |\n| a | 1 |\n| b | 2 |"),
    "bad spans": (
        f'<table>{HEADER_ROW}<tr><td colspan="x">a<td colspan="99999" rowspan="-1">b</table>',
        MARKDOWN_HEADER + "| a | b |",
    ),
    "span to the end": (
        f'<table>{HEADER_ROW}<tr><td rowspan="0">a<td>b<tr><td>c</table>',
        MARKDOWN_HEADER + "| a | b |\n| a | c |",
    ),
    "code block in a cell": (
        f"<table>{HEADER_ROW}<tr><td>a<td><pre>x\ny</pre></table>",
        MARKDOWN_HEADER + "| a | `x`<br>`y` |",
    ),
    "table in a cell": (
        f"<table>{HEADER_ROW}<tr><td>a<td><table><tr><td>w<td>x<tr><td>y<td>z</table></table>",
        MARKDOWN_HEADER + "| a | w; x<br>y; z |",
    ),
    "data inside layout": (
        f"<table><tr><td><table>{HEADER_ROW}<tr><td>a<td>b</table></td></tr></table>",
        MARKDOWN_HEADER + "| a | b |",
    ),
    "hidden cell": (f"<table>{HEADER_ROW}<tr><td hidden>x<td>a<td>b</table>", MARKDOWN_HEADER + "| a | b |"),
    "check mark": (
        f'<table>{HEADER_ROW}<tr><td>a<td><svg></svg><span class="sr-only">Yes</span></table>',
        MARKDOWN_HEADER + "| a | Yes |",
    ),
    "roles": (
        '<div role="table"><div role="row"><span role="columnheader">A</span><span '
        'role="columnheader">B</span></div><div role="row"><span role="cell">a</span><span '
        'role="cell">b</span></div></div>',
        MARKDOWN_HEADER + "| a | b |",
    ),
    "javadoc": (
        '<div class="summary-table"><div class="table-header">A</div><div class="table-header">B</div>'
        "<div>a</div><div>b</div></div>",
        MARKDOWN_HEADER + "| a | b |",
    ),
    "docbook note": (
        '<table><tr><td rowspan="2"><img src="n.png"><th>Note<tr><td><p>Mind the ebb.</table>',
        "Note\n\nMind the ebb.",
    ),
    "one line": ("<table><tr><td>int f<td>(<td>x<td>)</table>", "int f ( x )"),
    "in a list": (
        f"<ul><li>x<table>{HEADER_ROW}<tr><td>a<td>b</table></ul>",
        "- x\n\n  | A | B |\n  | --- | --- |\n  | a | b |",
    ),
}
LISTS = {
    "nested": ("<ol><li>a<ul><li>b<ol><li>c</ol></ul><li>d</ol>", "1. a\n   - b\n     1. c\n2. d"),
    "list directly in list": ("<ul><li>a</li><ul><li>b</li></ul><li>c</li></ul>", "- a\n  - b\n- c"),
    "wide numbers": ('<ol start="9"><li>a<li>b<ul><li>c</ul></ol>', "9. a\n10. b\n    - c"),
    "value": ('<ol><li>a<li value="7">b<li>c</ol>', "1. a\n7. b\n8. c"),
    "reversed": ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
    "wrapped items": ("<ol><div><li>a</li></div><div><li>b</li></div></ol>", "1. a\n2. b"),
    "tasks": ('<ul><li><input type="checkbox" checked> a<li><input type="checkbox">b</ul>', "- [x] a\n- [ ] b"),
    "text after sublist": ("<ul><li>a<ul><li>b</ul>c</ul>", "- a\n  - b\n\n  c"),
    "definitions": ("<dl><dt>Ebb<dd>Falls<dt>Flood<dd>Rises</dl>", "Ebb\n\nFalls\n\nFlood\n\nRises"),
    "nested quotations": ("<blockquote><p>a<blockquote>b</blockquote></blockquote>", "> a\n>\n> > b"),
}
LINKS_AND_IMAGES = {
    "no scheme": ('<p>See <a href="//c.example/x">x</a></p>', "See [x](https://c.example/x)"),
    "fragment": ('<p>See <a href=" #top\n">x</a></p>', f"See [x]({URL}#top)"),
    "script": ('<p>See <a href="javascript:go()">x</a></p>', "See x"),
    "mail": ('<p>Ask <a href="mailto:a@t.example">us</a></p>', "Ask [us](mailto:a@t.example)"),
    "brackets": ('<p>See <a href="/x">a] [b</a></p>', "See [a\\] \\[b](https://t.example/x)"),
    "after an exclamation mark": ('<p>Look!<a href="/x">x</a></p>', "Look\\![x](https://t.example/x)"),
    "empty": ('<p>a<a href="/x"> </a>b</p>', "a b"),
    "card": ('<a href="/x"><h3>Ebb</h3><p>It falls.</p></a>', "### [Ebb](https://t.example/x)\n\nIt falls."),
    "linked image": (
        '<p><a href="/x"><img alt="A chart" src="c.png"></a></p>',
        "[![A chart](https://t.example/docs/c.png)](https://t.example/x)",
    ),
    "source set": (
        '<p><img alt="A chart" srcset="c.png 1x, d.png 2x"></p>',
        "![A chart](https://t.example/docs/c.png)",
    ),
    "noscript fallback": (
        '<p><img alt="A chart" class="lazy" src="data:,"><noscript><img alt="A chart" src="c.png"></noscript></p>',
        "![A chart](https://t.example/docs/c.png)",
    ),
    "inline data": ('<p><img alt="A chart" src="data:image/png;base64,AAAA"></p>', "![A chart]()"),
    "no alt text": ('<p>a <img src="c.png"> <img alt="c.png" src="c.png"> b</p>', "a b"),
    "captioned": (
        '<figure><img src="c.png"><figcaption>The well</figcaption></figure>',
        "![](https://t.example/docs/c.png)\n\nThe well",
    ),
    "emoji": ('<p>Done <img class="emoji" alt="🎉" src="e.png"></p>', "Done 🎉"),
}
MATH = {
    "katex": (f"<p>So {KATEX} grows</p>", "So $x_1^2$ grows"),
    "katex display": (f'<span class="katex-display">{KATEX}</span>', "$$x_1^2$$"),
    "mathjax 2": (
        '<p>So <span class="MathJax"><nobr>x1</nobr></span><script type="math/tex">x_1</script></p>',
        "So $x_1$",
    ),
    "mathjax 3": (
        "<p>So <mjx-container><mjx-math>x</mjx-math><mjx-assistive-mml><math><msup><mi>x</mi><mn>2</mn>"
        "</msup></math></mjx-assistive-mml></mjx-container></p>",
        "So $x^{2}$",
    ),
    "wikipedia": (
        '<p>So <span class="mwe-math-element"><span style="display:none"><math alttext="{\\displaystyle '
        'a^2}"></math></span><img alt="a^2" src="a.svg"></span></p>',
        "So $a^2$",
    ),
    "bare mathml": (
        "<p>So <math><mfrac><mi>π</mi><msqrt><mn>2</mn></msqrt></mfrac></math></p>",
        "So $\\frac{\\pi}{\\sqrt{2}}$",
    ),
    "sphinx": ('<p>So <span class="math notranslate">\\(a_1 * b_2\\)</span></p>', "So $a_1 * b_2$"),
    "raw brackets": ("<p>So \\(a_1\\) and \\[\\sum_i x_i\\]</p>", "So $a_1$ and $$\\sum_i x_i$$"),
    "raw over lines": ("<p>$$<br>a_{1} \\\\<br>b_{2}<br>$$</p>", "$$a_{1} \\\\ b_{2}$$"),
    "raw environment": (
        "<p>\\begin{align} a_{1} &amp;= b \\\\ c \\end{align}</p>",
        "$$\\begin{align} a_{1} &= b \\\\ c \\end{align}$$",
    ),
    "image": ('<p>So <img class="latex" alt="e^x" src="l.php"></p>', "So $e^x$"),
    "prices": ("<p>From $5 to $10, or *free*</p>", "From $5 to $10, or \\*free\\*"),
    "less than": ('<p>So <span class="math">\\(a&lt;b\\)</span></p>', "So $a<b$"),
    "no tags in tex": ("<p>$a_1&lt;img src=x&gt;$</p>", "$a_1< img src=x>$"),
    "powers": (
        "<p>10<sup>3</sup> of H<sub>2</sub>O on the 1<sup>st</sup></p>",
        "10<sup>3</sup> of H<sub>2</sub>O on the 1st",
    ),
}
FOOTNOTES = {
    "pandoc": (
        '<p>Ebb<a href="#fn1" class="footnote-ref" id="r1"><sup>1</sup></a></p><section class="footnotes">'
        '<ol><li id="fn1"><p>Falls.<a href="#r1" class="footnote-back">↩︎</a></p></li></ol></section>',
        "Ebb[^1]\n\n[^1]: Falls.",
    ),
    "wikipedia": (
        '<p>Ebb<sup id="r" class="reference"><a href="#n">[1]</a></sup></p><ol class="references"><li '
        'id="n"><span class="mw-cite-backlink"><a href="#r">^</a></span> Falls.</li></ol>',
        "Ebb[^1]\n\n[^1]: Falls.",
    ),
    "sphinx": (
        '<p>Ebb<a class="footnote-reference" href="#n" id="r">[1]</a></p><aside class="footnote" id="n">'
        '<span class="label">[<a role="doc-backlink" href="#r">1</a>]</span><p>Falls.</p></aside>',
        "Ebb[^1]\n\n[^1]: Falls.",
    ),
    "word": (
        '<p>Ebb<a href="#_ftn1" name="_ftnref1">[1]</a></p><p><a href="#_ftnref1" name="_ftn1">[1]</a> Falls.</p>',
        "Ebb[^1]\n\n[^1]: Falls.",
    ),
    "substack": (
        '<p>Ebb<a class="footnote-anchor" id="r" href="#n">1</a></p><div class="footnote"><a id="n" '
        'href="#r" class="footnote-number">1</a><div><p>Falls.</p><p>Twice.</p></div></div>',
        "Ebb[^1]\n\n[^1]: Falls.\n\n    Twice.",
    ),
    "note is missing": ('<p>In 1974<sup><a href="#gone">1</a></sup></p>', "In 1974<sup>1</sup>"),
    "sidenote": ('<p>Ebb<span class="sidenote">It falls.</span> comes.</p>', "Ebb (It falls.) comes."),
}
TEXT = {
    "needless escapes": (
        "<p>snake_case, 2 * 3, a &lt; b, [1], C:\\dir, AT&amp;T, ~5</p>",
        "snake_case, 2 * 3, a < b, [1], C:\\dir, AT&T, ~5",
    ),
    "would be emphasis": ("<p>__init__ and *args</p>", "\\_\\_init\\_\\_ and \\*args"),
    "would be a link": ("<p>a[i](x) and ![y](z)</p>", "a\\[i\\](x) and !\\[y\\](z)"),
    "would be an entity": ("<p>Write &amp;lt; there</p>", "Write \\&lt; there"),
    "after a break": ("<p>a<br>- b<br>===<br>&gt; c</p>", "a  \n\\- b  \n\\===  \n\\> c"),
    "split over spans": ("<p><span>1</span>. a &lt;<span>b</span>&gt;</p>", "1\\. a \\<b>"),
    "source line breaks": ("<p>a\n   # b</p>", "a # b"),
    "double break": ("<div>a<br>\n<br>b</div>", "a\n\nb"),
    "kept line breaks": ('<div style="white-space: pre-wrap">a\nb</div>', "a  \nb"),
    "adjacent bold": ("<p><b>a</b><strong>b</strong> <b><b>c</b></b></p>", "**ab c**"),
    "punctuation in bold": ("<p><b>Note:</b>text 是<b>「重要」</b>的</p>", "**Note**:text 是「**重要**」的"),
    "bold around blocks": ("<strong><div>a</div><div>b</div></strong>", "**a**\n\n**b**"),
    "struck": ("<p>Now <s>9</s> 7</p>", "Now ~~9~~ 7"),
    "invisible characters": ("<p>ti\u00adde\u200b \u202ega\U000e0041uge می\u200cرود</p>", "tide gauge می\u200cرود"),
    "wrapped chinese": ("<p>潮位\n记录</p>", "潮位记录"),
    "word break hint": ("<p>tide<wbr>gauge</p>", "tidegauge"),
    "ruby": ("<p><ruby>潮<rp>(</rp><rt>しお</rt><rp>)</rp></ruby>です</p>", "潮(しお)です"),
    "heading in parts": ('<h2>a<br><b>b</b> #<a class="headerlink" href="#a">¶</a></h2>', "## a b \\#"),
    "paragraph in heading": ("<h2><p>Ebb</p></h2><p>It falls.</p>", "## Ebb\n\nIt falls."),
    "empty heading": ("<h2></h2><p>It falls.</p>", "It falls."),
    "blocks in heading": ("<h2><div>1.</div><div>Ebb</div></h2><p>It falls.</p>", "## 1. Ebb\n\nIt falls."),
}
HIDDEN = {
    "for screen readers": ('<p>a <span class="sr-only">x</span>b</p>', "a b"),
    "by inline style": (
        '<p>a<i style="DISPLAY : none !important">x</i><i style="font-size:0">x</i><i '
        'style="opacity:0">x</i><i style="position:absolute;left:-9999px">x</i></p>',
        "a",
    ),
    "white on white": ('<p>a<span style="color:#fff;background:#fff">x</span></p>', "a"),
    "by style sheet": (
        '<style>.q{display:none} @media print{.p{display:none}}</style><p>a<i class="q">x</i> <span '
        'class="p">b</span></p>',
        "a b",
    ),
    "non-text elements": (
        "<p>a<!-- x --><template>x</template><svg><title>x</title></svg><select><option>x</select></p>"
        "<dialog>x</dialog>",
        "a",
    ),
    "tooltip block": ("<div>a <span>b<div hidden>x</div></span> c</div>", "a b c"),
    "small screens only": ('<p class="hidden md:block">a</p>', "a"),
    "about to fade in": ('<p style="opacity:0;transform:translateY(9px)">a</p>', "a"),
    "until found": ('<p hidden="until-found">a</p>', "a"),
    "inactive tab": (
        '<div role="tablist"><button role="tab">pip</button><button role="tab">uv</button></div><div '
        'role="tabpanel"><pre>pip a</pre></div><div role="tabpanel" hidden><p>Or sync</p></div>',
        "pip\n\n```\npip a\n```\n\nuv\n\nOr sync",
    ),
    "accordion": (
        '<div><button aria-expanded="false">Why?</button><div style="display:none">The moon.</div></div>',
        "Why?\n\nThe moon.",
    ),
    "hidden inside a tab": ('<div class="tab-pane"><p>a</p><div hidden>x</div></div>', "a"),
    "hidden duplicate": ('<div class="text">a</div><div class="text" style="display:none">x</div>', "a"),
    "shadow root": ('<x-y><template shadowrootmode="open"><p>a</p></template></x-y>', "a"),
    "streamed": (
        '<!--$?--><template id="B:0"></template><p>Loading</p><!--/$--><p>b</p><div hidden id="S:0"><p>a</p></div>',
        "a\n\nb",
    ),
    "paragraph in bold": ("<div>a<b hidden><p>x</p></b></div>", "a"),
    "paragraph after text": ('<p>a</p><SMALL style="display:none">x<P>x</P>x</SMALL><p>b</p>', "a\n\nb"),
    "paragraph in two wrappers": ('<div>a<b><i class="hidden"><p>x</p></i></b></div>', "a"),
    "paragraph in a label": ('<p>a</p><h2 class="sr-only">x<p>x</p></h2>', "a"),
    "table in a link": ('<style>#q{display:none}</style><p>a</p><a id="q"><table><tr><td>x</table></a>', "a"),
    "code in a nested list": ("<p>a</p><ul hidden><li><ul><li>x</ul></li><pre>x</pre></ul>", "a"),
    "paragraph after bold": ("<b hidden>x</b><p>a</p><b hidden><p>x</p></b><p>b</p>", "a\n\nb"),
    "heading with the wrong end tag": ("<h2 hidden>x</h3><p>a</p><h2>b</h2>", "a\n\n## b"),
    "markup as text": ("<i hidden><p>x</p></i><xmp><i id=a><p></i></xmp>", "```\n<i id=a><p></i>\n```"),
    "menu with an unclosed div": ("<nav hidden><div>x</nav><p>a</p>", "a"),
}
CASES_BY_KIND = {
    "code": CODE,
    "table": TABLES,
    "list": LISTS,
    "link": LINKS_AND_IMAGES,
    "math": MATH,
    "footnote": FOOTNOTES,
    "text": TEXT,
    "hidden": HIDDEN,
}
parametrize_cases = pytest.mark.parametrize(
    ("html", "expected"),
    [
        pytest.param(*case, id=f"{kind}: {name}")
        for kind, cases in CASES_BY_KIND.items()
        for name, case in cases.items()
    ],
)

MENU = '<ul><li><a href="/">Home</a></li><li><a href="/shop">Shop</a></li><li><a href="/join">Membership</a></li></ul>'
IMPRINT = '<p>Published by the harbour office. <a href="/legal">Imprint</a></p>'
LAYOUTS = [
    f"<header><nav>{MENU}</nav></header><main><article>%s</article></main><footer>{IMPRINT}</footer>",
    f'<div id="menu">{MENU}</div><div id="content"><div class="entry">%s</div></div><div '
    f'class="footer">{IMPRINT}</div>',
    f"<nav>{MENU}</nav>%s<footer>{IMPRINT}</footer>",
]
MIN_PROSE_LENGTH = (
    "The float rises with the water, and a wire turns the drum on which a pen draws the curve of day %d, hour by hour."
)


@parametrize_cases
def test_full_page_gives_expected_markdown(html, expected):
    assert extract(html, URL, full_page=True).markdown == expected


@parametrize_cases
def test_markup_survives_selection_in_every_layout(html, expected):
    for layout in LAYOUTS:
        for paragraph_count in (2, 20):
            before, after = (
                [MIN_PROSE_LENGTH % day for day in range(start, start + paragraph_count)]
                for start in (0, paragraph_count)
            )
            content = f"<h1>Gauges</h1><p>{'</p><p>'.join(before)}</p>{html}<p>{'</p><p>'.join(after)}</p>"
            markdown = extract(f"<title>Gauges</title>{layout % content}", URL).markdown
            assert markdown == "\n\n".join(["# Gauges", *before, expected, *after])
