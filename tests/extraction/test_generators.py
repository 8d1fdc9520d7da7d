"""Markup from specific generators and sites. The pages are model-written and model-labelled."""

import pytest

from pagegate import extract
from pagegate.extraction import convert

URL = "https://t.example/docs/page"
CASES = {
    "gutter and language label beside the code block": (
        '<div class="language-js vp-adaptive-theme line-numbers-mode"><button title="Copy Code" '
        'class="copy"></button><span class="lang">js</span><pre class="shiki"><code><span '
        'class="line"><span>let a = 1</span></span>\n<span class="line"></span>\n<span '
        'class="line"><span>  go(a)</span></span></code></pre><div class="line-numbers-wrapper" '
        'aria-hidden="true"><span class="line-number">1</span><br><span '
        'class="line-number">2</span><br></div></div>',
        "```js\nlet a = 1\n\n  go(a)\n```",
    ),
    "CodeMirror gutter": (
        '<div class="cm-editor"><div class="cm-scroller"><div class="cm-gutters" '
        'aria-hidden="true"><div class="cm-gutterElement">1</div></div><div class="cm-content" '
        'data-language="python"><div class="cm-line">if a:</div><div class="cm-line">    '
        "b_c(*d)</div></div></div></div>",
        "```python\nif a:\n    b_c(*d)\n```",
    ),
    "code styled as a block": (
        '<code style="display:block;white-space:pre">a = 1\n  b = 2</code>',
        "```\na = 1\n  b = 2\n```",
    ),
    "language label in a header": (
        '<div class="code-example"><div class="example-header"><span '
        'class="language-name">css</span></div><pre class="brush: css notranslate"><code>a { b: c '
        "}</code></pre></div>",
        "```css\na { b: c }\n```",
    ),
    "copy element": (
        '<div class="highlight highlight-source-shell"><pre>ls -l</pre><clipboard-copy value="ls '
        '-l">Copy</clipboard-copy></div>',
        "```shell\nls -l\n```",
    ),
    "plain text copy of a code block": (
        '<div class="crayon-syntax"><div class="crayon-plain-wrap"><textarea class="crayon-plain" '
        'readonly>a = 1\n  b = 2</textarea></div><div class="crayon-main"><table '
        'class="crayon-table"><tr class="crayon-row"><td class="crayon-nums"><div '
        'class="crayon-num">1</div><div class="crayon-num">2</div></td><td class="crayon-code"><div'
        ' class="crayon-pre"><div class="crayon-line">a = 1</div><div '
        'class="crayon-line">&nbsp;&nbsp;b = 2</div></div></td></tr></table></div></div>',
        "```\na = 1\n  b = 2\n```",
    ),
    "read-only fields": (
        "<p>Paste this:</p><textarea readonly>key = 12\nport = 80</textarea><p>Or run <input "
        'readonly value="npm i tide"></p>',
        "Paste this:\n\n```\nkey = 12\nport = 80\n```\n\nOr run `npm i tide`",
    ),
    "icons in cells": (
        "<table><tr><th>Feature</th><th>Free</th><th>Pro</th></tr><tr><td>SSO</td><td><svg "
        'aria-label="No" role="img"></svg></td><td><img src="/c.svg" alt="Yes" width=16 '
        'height=16></td></tr><tr><td>API</td><td><i class="fa fa-times"></i></td><td><i class="fa '
        'fa-check"></i></td></tr><tr><td>Logs</td><td><svg aria-hidden="true"></svg><span '
        'class="sr-only">Not included</span></td><td><svg><title>Included</title></svg></td></tr><t'
        "r><td>X</td><td><input type=checkbox disabled></td><td><input type=checkbox checked "
        "disabled></td></tr></table>",
        "| Feature | Free | Pro |\n| --- | --- | --- |\n| SSO | No | Yes |\n| API | ✗ | ✓ |\n| Logs | "
        "Not included | Included |\n| X | ☐ | ☑ |",
    ),
    "invisible cell keeps its column": (
        '<table><tr><th>A</th><th class="hidden '
        'md:table-cell">B</th><th>C</th></tr><tr><td>1</td><td '
        'style="visibility:hidden">2</td><td>3</td></tr></table>',
        "| A | B | C |\n| --- | --- | --- |\n| 1 |  | 3 |",
    ),
    "Quill bullets": (
        '<ol><li data-list="bullet">a</li><li data-list="bullet" class="ql-indent-1">b</li></ol>',
        "- a\n  - b",
    ),
    "Cloudflare-obfuscated email": (
        '<p>Write to <a href="/cdn-cgi/l/email-protection" class="__cf_email__" '
        'data-cfemail="422302206c212d">[email&#160;protected]</a>.</p>',
        "Write to a@b.co.",
    ),
    "image URL only on source element": (
        '<figure><picture><source srcset="/a.webp 1x, /b.webp 2x"><img alt="Tide chart for '
        'May"></picture><figcaption>May tides</figcaption></figure>',
        "![Tide chart for May](https://t.example/a.webp)\n\nMay tides",
    ),
    "formulas as images": (
        '<p>So <img src="https://s.example/latex.php?latex=a_1" alt="a_1+b" class="latex"> and <img'
        ' class="math" src="/m.png" alt="\\alpha"> and <img '
        'src="https://latex.codecogs.example/png?x^2" alt="x^2"> and <span class="ztext-math" '
        'data-tex="c_2">c_2</span> and <span data-math="d_3"></span></p>',
        "So $a_1+b$ and $\\alpha$ and $x^2$ and $c_2$ and $d_3$",
    ),
    "numbered equation": (
        '<div class="math notranslate"><span class="eqno">(1)<a class="headerlink" '
        'href="#e">¶</a></span>\\[a_1 * b_2 \\\\ c\\]</div><p>and \\(x_1 * y_2 * z\\) '
        "and</p><p>\\begin{align}a_1 &amp;= b*c*d \\\\ e\\end{align}</p>",
        "$$a_1 * b_2 \\\\ c \\tag{1}$$\n\nand $x_1 * y_2 * z$ and\n\n$$\\begin{align}a_1 &= b*c*d \\\\ e\\end{align}$$",
    ),
    "superscript by style": (
        "<p>10<sup>6</sup> m<sup>2</sup> H<sub>2</sub>O 1<sup>st</sup> 2<sup>n+1</sup> 1<span "
        'style="vertical-align:super">3</span></p>',
        "10<sup>6</sup> m<sup>2</sup> H<sub>2</sub>O 1st 2<sup>n+1</sup> 1<sup>3</sup>",
    ),
    "Docutils footnote table": (
        '<p>Fact <a class="footnote-reference" href="#f1" id="id1">[1]</a></p><table '
        'class="docutils footnote" id="f1"><tr><td class="label"><a class="fn-backref" '
        'href="#id1">[1]</a></td><td>Note.</td></tr></table>',
        "Fact [^1]\n\n[^1]: Note.",
    ),
    "footnote by absolute URL": (
        '<p>Fact<sup><a href="https://t.example/docs/page#fn1">1</a></sup></p><ol><li '
        'id="fn1">Note. <a href="https://t.example/docs/page#r1">↩︎</a></li></ol>',
        "Fact[^1]\n\n[^1]: Note.",
    ),
    "price split across elements": (
        '<p>Price <span class="a-price"><span class="a-offscreen">$12.99</span><span '
        'aria-hidden="true"><span>$</span><span>12</span><span '
        'class="a-price-fraction">99</span></span></span> and <span class="sr-only">4 out of 5 '
        'stars</span><span aria-hidden="true">★★★★</span></p>',
        "Price $12.99 and ★★★★",
    ),
    "MkDocs tabs": (
        '<div class="tabbed-set"><input checked id="t1" type="radio"><input id="t2" '
        'type="radio"><div class="tabbed-labels"><label for="t1">Linux</label><label '
        'for="t2">Windows</label></div><div class="tabbed-content"><div '
        'class="tabbed-block"><pre>apt i</pre></div><div class="tabbed-block"><pre>winget '
        "i</pre></div></div></div>",
        "Linux\n\n```\napt i\n```\n\nWindows\n\n```\nwinget i\n```",
    ),
    "Docusaurus tabs": (
        '<div class="tabs-container"><ul role="tablist"><li role="tab">npm</li><li '
        'role="tab">Yarn</li></ul><div><div role="tabpanel"><pre>npm i</pre></div><div '
        'role="tabpanel" hidden><pre>yarn add</pre></div></div></div>',
        "npm\n\n```\nnpm i\n```\n\nYarn\n\n```\nyarn add\n```",
    ),
    "Bootstrap tabs": (
        '<ul class="nav nav-tabs"><li><a href="#a" data-toggle="tab">Mac</a></li><li><a href="#b" '
        'data-toggle="tab">BSD</a></li></ul><div class="tab-content"><div class="tab-pane active" '
        'id="a">Use brew.</div><div class="tab-pane" id="b" style="display:none">Use '
        "pkg.</div></div>",
        "Mac\n\nUse brew.\n\nBSD\n\nUse pkg.",
    ),
    "VitePress tabs": (
        '<div class="vp-code-group"><div class="tabs"><input type="radio" id="g1" checked><label '
        'for="g1">pnpm</label><input type="radio" id="g2"><label for="g2">bun</label></div><div '
        'class="blocks"><div class="language-sh active"><pre>a</pre></div><div '
        'class="language-sh"><pre>b</pre></div></div></div>',
        "pnpm\n\n```sh\na\n```\n\nbun\n\n```sh\nb\n```",
    ),
    "Asciidoctor admonition": (
        '<div class="admonitionblock warning"><table><tr><td class="icon"><i class="fa '
        'icon-warning" title="Warning"></i></td><td class="content">Never open it '
        "wet.</td></tr></table></div>",
        "Warning Never open it wet.",
    ),
    "words separated by layout": (
        '<div><span class="label">Price</span><span class="value">12</span></div><div '
        'style="display:flex"><span>Width</span><span>30</span></div><div class="flex '
        'gap-2"><span>Depth</span><span>4</span></div><p><span '
        'style="display:block">One</span><span class="d-block">Two</span></p>',
        "Price 12\n\nWidth 30\n\nDepth 4\n\nOne Two",
    ),
    "visible inside invisible": (
        '<div style="visibility:hidden">gone <p style="visibility:visible">Back again</p></div><div'
        ' style="font-size:0"><span style="font-size:14px">Column text</span></div>',
        "Back again\n\nColumn text",
    ),
    "rustdoc controls": (
        '<rustdoc-topbar><h2><a href="#">Gauge</a></h2></rustdoc-topbar><h2>Struct Gauge <button '
        'id="copy-path">Copy item path</button></h2><details open><summary '
        'class="hideme"><span>Expand description</span></summary><p>A gauge.</p></details><span '
        'id="f"><a href="#f" class="anchor field">§</a><code>depth: T</code></span>',
        "## Struct Gauge\n\nA gauge.\n\n`depth: T`",
    ),
    "labels stay together when a panel is empty": (
        '<div role="tablist"><button role="tab">pip</button><button '
        'role="tab">uv</button></div><div role="tabpanel"><p>Install it.</p></div><div '
        'role="tabpanel" hidden></div>',
        "pip uv\n\nInstall it.",
    ),
    "lettered and roman lists": (
        '<ol type="a"><li>one<li>two<ol type=i><li>x<li>y</ol></ol><ol style="list-style-type: upper-roman" '
        "start=4><li>four</ol>",
        "- a. one\n- b. two\n  - i. x\n  - ii. y\n\n- IV. four",
    ),
    "list style overrides the tag": (
        '<ol style="list-style:none"><li>(a) one</li><li>(b) two</li></ol><ul style="list-style-type:decimal">'
        "<li>x<li>y</ul>",
        "- (a) one\n- (b) two\n\n1. x\n2. y",
    ),
    "Docutils letters": (
        '<ol class="loweralpha simple"><li><p>one</p></li><li><p>two</p></li></ol>',
        "- a. one\n- b. two",
    ),
    "letters before blocks": (
        "<ol type=A><li><h3>Head</h3><p>x<li><pre>c</pre><li><ul><li>n</ul><li>- dash<li>1. num</ol>",
        "- A.\n\n  ### Head\n\n  x\n- B.\n\n  ```\n  c\n  ```\n- C.\n\n  - n\n- D. \\- dash\n- E. 1\\. num",
    ),
    "list that starts below zero": (
        '<ol start="-1"><li>a<li>b<li>c</ol>',
        "- -1. a\n0. b\n1. c",
    ),
    "Quill sublist": (
        '<ol><li>a</li><li class="ql-indent-1">b</li><li>c</li></ol>',
        "1. a\n   1. b\n2. c",
    ),
    "Word list": (
        "<p class=MsoListParagraphCxSpFirst style='text-indent:-.25in;mso-list:l0 level1 lfo1'><![if "
        "!supportLists]><span style='font-family:Symbol'><span style='mso-list:Ignore'>·<span "
        "style='font:7.0pt \"Times New Roman\"'>&nbsp;&nbsp;&nbsp; </span></span></span><![endif]>First<o:p>"
        "</o:p></p><p class=MsoListParagraphCxSpMiddle style='mso-list:l0 level2 lfo1'><![if !supportLists]>"
        "<span style='font-family:\"Courier New\"'><span style='mso-list:Ignore'>o<span>&nbsp;&nbsp; </span>"
        "</span></span><![endif]>Second<o:p></o:p></p><p class=MsoListParagraph style='mso-list:l0 level3 "
        "lfo1'><![if !supportLists]><span style='font-family:Wingdings'><span style='mso-list:Ignore'>§<span>"
        "&nbsp;</span></span></span><![endif]>Third</p><p class=MsoListParagraph style='mso-list:l1 level1 "
        "lfo2'><![if !supportLists]><span style='mso-list:Ignore'>1.<span>&nbsp;</span></span><![endif]>Num</p>",
        "- First\n  - Second\n    - Third\n1. Num",
    ),
    "formats from a style sheet": (
        "<style>.c1{font-weight:700}.c2{vertical-align:super}.c3{text-decoration:line-through}</style><p "
        'class="c0"><span class="c1">Bold</span><span class="c4"> 10</span><span class="c2">6</span><span '
        'class="c4"> and </span><span class="c3">cancelled</span></p>',
        "**Bold** 10<sup>6</sup> and ~~cancelled~~",
    ),
    "struck by class or on a block": (
        '<p>Price <span class="line-through">$20</span> <span>$15</span> or <span '
        'class="text-decoration-line-through">9</span></p><p style="text-decoration:line-through">Repealed '
        'clause.</p><ul><li style="text-decoration: line-through">gone</li></ul>',
        "Price ~~$20~~ $15 or ~~9~~\n\n~~Repealed clause.~~\n\n- ~~gone~~",
    ),
    "Wikipedia fractions": (
        '<p>Add <span class="frac"><span class="num">1</span>⁄<span class="den">2</span></span> and <span '
        'class="frac" role="math">2<span class="sr-only">+</span><span class="num">3</span>⁄<span class="den">'
        '4</span></span> cups and 1<sup>1</sup>/<sub>2</sub> and <span class="sfrac"><span class="tion"><span '
        'class="num">1</span><span class="sr-only">/</span><span class="den">3</span></span></span>.</p>',
        "Add 1⁄2 and 2+3⁄4 cups and 1<sup>1</sup>/<sub>2</sub> and 1/3.",
    ),
    "XenForo quotation": (
        '<blockquote class="bbCodeBlock bbCodeBlock--expandable bbCodeBlock--quote"><div '
        'class="bbCodeBlock-title"><a href="/p">ann said:</a></div><div class="bbCodeBlock-content"><div '
        'class="bbCodeBlock-expandContent">It leaks</div><div class="bbCodeBlock-expandLink"><a role="button">'
        "Click to expand...</a></div></div></blockquote>",
        "> [ann said:](https://t.example/p)\n>\n> It leaks",
    ),
    "clauses laid out as tables": (
        '<table width="100%" border="0"><col width="4%"><tbody><tr><td valign="top"><p class="oj-normal">'
        '(a)</p></td><td valign="top"><p class="oj-normal">processed lawfully;</p></td></tr></tbody></table>'
        '<table><tr><td><p>(b)</p></td><td><p>collected for purposes <a id="ntc1" href="#ntr1">(<span '
        'class="oj-super oj-note-tag">1</span>)</a>;</p></td></tr></table><p class="oj-note"><a id="ntr1" '
        'href="#ntc1">(<span class="oj-super">1</span>)</a> OJ C 229.</p>',
        "- (a) processed lawfully;\n- (b) collected for purposes [(<sup>1</sup>"
        ")](https://t.example/docs/page#ntr1);\n\n[(<sup>1</sup>)](https://t.example/docs/page#ntc1) OJ C 229.",
    ),
    "clause labels in spans": (
        '<div class="subsection indent2"><span class="num bold">(a)</span><span class="heading bold">In '
        'general</span><span class="chapeau">The term means—</span><div class="paragraph"><span class="num">'
        '(1)</span><span class="content">a thing</span></div></div>',
        "(a) In general The term means—\n\n(1) a thing",
    ),
    "RFC permalinks": (
        '<section><h3 id="n"><a href="#s-2.1" class="section-number selfRef">2.1. </a><a href="#n" '
        'class="section-name selfRef">Terms</a></h3><p id="p1">It <span class="bcp14">MUST</span> <span>[<a '
        'href="#RFC1" class="cite xref">RFC1</a>]</span>.<a href="#p1" class="pilcrow">¶</a></p></section>',
        "### 2.1. Terms\n\nIt MUST [[RFC1](https://t.example/docs/page#RFC1)].",
    ),
    "headings that read like permalinks": (
        '<h2><a href="#s1">1</a> Scope</h2><p>x</p><h2><a href="#cpp">C++</a></h2><p>y</p><h2><a href="#link">'
        'Link</a></h2><p>z</p><h3><a class="header" href="#permalinks">Permalinks and slugs</a></h3><p>w</p>'
        '<h3><a href="#op">&amp;&amp;</a></h3><p>v</p><h3><a class="headerlink" href="#anchor">Anchor</a></h3>'
        "<p>u</p>",
        "## 1 Scope\n\nx\n\n## C++\n\ny\n\n## Link\n\nz\n\n### Permalinks and slugs\n\nw\n\n### &&\n\nv\n\n### "
        "Anchor\n\nu",
    ),
    "diff lines": (
        '<pre class="language-diff"><code><ins>+ a</ins>\n<del>- b</del></code></pre><pre><code><span '
        'class="line diff remove">old()</span>\n<span class="line diff add">new()</span></code></pre>',
        "```diff\n+ a\n- b\n```\n\n```\n-old()\n+new()\n```",
    ),
    "GitHub diff": (
        '<table class="diff-table"><tr><td class="blob-num" data-line-number="1"></td><td class="blob-code '
        'blob-code-deletion"><span class="blob-code-inner" data-code-marker="-">a = 1</span></td></tr><tr><td '
        'class="blob-num"></td><td class="blob-code blob-code-addition"><span class="blob-code-inner" '
        'data-code-marker="+">a = 2</span></td></tr></table>',
        "`-a = 1`\n\n`+a = 2`",
    ),
    "type pop-up in a code block": (
        '<pre class="shiki twoslash"><code><span class="line"><span>const </span><span class="twoslash-hover">'
        '<span class="twoslash-popup-container"><code>const a: 1</code></span>a</span> = 1</span></code></pre>',
        "```\nconst a = 1\n```",
    ),
    "Mermaid source": (
        '<pre class="mermaid">graph TD; A--&gt;B</pre><div class="mermaid">graph TD\n  A--&gt;B\n  B--&gt;C</div>',
        "```mermaid\ngraph TD; A-->B\n```\n\n```mermaid\ngraph TD\n  A-->B\n  B-->C\n```",
    ),
    "MathML with a prefix": (
        "<p>So <mml:math><mml:msup><mml:mi>x</mml:mi><mml:mn>2</mml:mn></mml:msup></mml:math> grows</p>",
        "So $x^{2}$ grows",
    ),
    "rarer MathML": (
        "<p><math><mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts></math> <math>"
        '<menclose notation="top"><mi>x</mi></menclose></math> <math><mi mathvariant="double-struck">R</mi>'
        '<mspace width="1em"/><mn>2</mn><mo>&#x2062;</mo><mi>x</mi><mtext>50% off</mtext></math> <math>'
        '<mfenced separators=";"><mi>a</mi><mi>b</mi></mfenced></math></p>',
        "${}_{6}^{14}C$ $\\overline{x}$ $\\mathbb{R}\\;2x\\text{50\\% off}$ $(a;b)$",
    ),
    "note under a term": (
        '<p>A<a href="#f1" class="footnote-reference">1</a></p><dl class="footnote"><dt id="f1"><span '
        'class="brackets"><a class="fn-backref" href="#i">1</a></span></dt><dd><p>Old sphinx.</p></dd></dl>',
        "A[^1]\n\n[^1]: Old sphinx.",
    ),
    "cents without a point": (
        '<p><span class="price"><span class="currency">$</span><span class="dollars">12</span><span '
        'class="cents">99</span></span> <span>12<sup>99</sup></span></p>',
        "$12<sup>99</sup> 12<sup>99</sup>",
    ),
    "list of paragraphs in a cell": (
        "<table><tr><th>a<th>b<tr><td><ul><li><p>x</p><ul><li>y</ul><li><p>z</p></ul><td><blockquote>"
        "q</blockquote><h3>h</h3></table>",
        "| a | b |\n| --- | --- |\n| - x<br>- y<br>- z | q<br>h |",
    ),
    "AMP image": (
        '<amp-img src="a.png" alt="A chart of tides" width=600 height=400></amp-img><p>x</p>',
        "![A chart of tides](https://t.example/docs/a.png)\n\nx",
    ),
    "Texinfo note": (
        '<dl class="first-deffn"><dt class="deffn"><span class="category-def">Function: </span><span><strong '
        'class="def-name">car</strong> <var>cell</var><a class="copiable-link" href="#i"> ¶</a></span></dt><dd>'
        '<p>Returns<a class="footnote" id="DOCF1" href="#FOOT1"><sup>1</sup></a>.</p></dd></dl><div '
        'class="footnotes-segment"><h4>Footnotes</h4><h5 class="footnote-body-heading"><a id="FOOT1" '
        'href="#DOCF1">(1)</a></h5><p>The note.</p></div>',
        "Function: **car** cell\n\nReturns[^1].\n\n#### Footnotes\n\n[^1]: The note.",
    ),
    "escaped line ends in a code block": (
        '<pre><code class="lang-py">if a:&#13;&#10;\tb</code></pre>',
        "```py\nif a:\n\tb\n```",
    ),
    "file names above code blocks": (
        '<pre class="language-js"><div class="code-title">app.js</div><code>go()</code></pre><figure '
        'class="highlight js"><figcaption>b.js</figcaption><table><tr><td class="gutter"><pre><span '
        'class="line">1</span><br></pre></td><td class="code"><pre><span class="line">a</span><br><span '
        'class="line">b</span><br></pre></td></tr></table></figure>',
        "app.js\n\n```js\ngo()\n```\n\nb.js\n\n```js\na\nb\n```",
    ),
    "Copy as a word of code": (
        '<pre><code>#[derive(<span class="hljs-copyable">Copy</span>)] <a class="trait copy" href="/c">Copy</a>'
        "</code></pre>",
        "```\n#[derive(Copy)] Copy\n```",
    ),
    "hidden column with an empty cell": (
        '<table><tr><th>a<th class="hidden">b<th>c<tr><td>1<td class="hidden"><td>3</table>',
        "| a | c |\n| --- | --- |\n| 1 | 3 |",
    ),
    "headers for screen readers": (
        '<table><tr><th class="sr-only">Name<th>Qty<tr><td>Bolt<td>4</table><table><thead class="sr-only"><tr>'
        "<th>Name<th>Qty</thead><tr><td>Bolt<td>4</table>",
        "| Name | Qty |\n| --- | --- |\n| Bolt | 4 |\n\n| Name | Qty |\n| --- | --- |\n| Bolt | 4 |",
    ),
    "row span over an empty row": (
        "<table><tr><th>a<th>b<tr><td rowspan=3>x<td>1<tr></tr><tr><td>2<tr><td>y<td>3</table>",
        "| a | b |\n| --- | --- |\n| x | 1 |\n| x | 2 |\n| y | 3 |",
    ),
    "spans with units": (
        '<table><tr><th>a<th>b<th>c<tr><td colspan="2px">x<td>1<tr><td colspan="2.0">y<td>2<tr><td>p<td>q<td>r</table>',
        "| a | b | c |\n| --- | --- | --- |\n| x | x | 1 |\n| y | y | 2 |\n| p | q | r |",
    ),
    "uncited note keeps its number": (
        '<p>A<sup id="r1"><a href="#fn:a">1</a></sup></p><div class="footnotes"><hr><ol><li id="fn:a"><p>'
        'One.</p><pre>code</pre><p>Two <a href="#r1" class="reversefootnote">&#8617;</a></p></li><li id="fn:b">'
        "Uncited.</li></ol></div>",
        "A[^1]\n\n---\n\n[^1]: One.\n\n    ```\n    code\n    ```\n\n    Two\n\n2. Uncited.",
    ),
    "cells with gutter or control classes keep their columns": (
        '<table><tr><th>a<th>b<th>c<tr><td class="gutter">12<td class="ln">5<td>6<tr><td class="copy">Copy<td '
        'data-math="x">x<td>4</table>',
        "| a | b | c |\n| --- | --- | --- |\n| 12 | 5 | 6 |\n|  | $x$ | 4 |",
    ),
    "struck paragraphs": (
        "<s><p>Repealed one.</p><p>Repealed two.</p></s><p>In force.</p>",
        "~~Repealed one.~~\n\n~~Repealed two.~~\n\nIn force.",
    ),
    "Symbol font": (
        '<p>5 <span style="font-family:Symbol">m</span>m, <font face=Symbol>£</font> 3, <span '
        'style="font-family:Arial,Segoe UI Symbol">m</span></p>',
        "5 μm, ≤ 3, m",
    ),
    "crossed-out feature": (
        '<ul><li><i class="fa fa-check"></i> SSO<li><i class="fa fa-times"></i> API</ul>',
        "- SSO\n- ✗ API",
    ),
    "Notion tasks": (
        '<ul><li><div class="checkbox checkbox-on"></div> done<li><div class="checkbox checkbox-off"></div> open</ul>',
        "- [x] done\n- [ ] open",
    ),
    "icon named in a sentence": (
        '<p>Click <img src="g.png" alt="Settings" width=16 height=16> to open.</p>',
        "Click Settings to open.",
    ),
    "flag beside its name": (
        '<table><tr><th>Land<th>Ports<tr><td><img src=f.png alt="France" width=20 height=14> France<td>3</table>',
        "| Land | Ports |\n| --- | --- |\n| France | 3 |",
    ),
    "arXiv note and items": (
        '<p>Fact<span class="ltx_note"><sup class="ltx_note_mark">1</sup><span class="ltx_note_content"><sup '
        'class="ltx_note_mark">1</sup><span class="ltx_tag_note">1</span>A note.</span></span> holds.</p><ol>'
        '<li><span class="ltx_tag ltx_tag_item">(a)</span><div><p>Item</p></div></li></ol>',
        "Fact (A note.) holds.\n\n- (a) Item",
    ),
    "Sphinx parameter type": (
        '<dl><dt>n<span class="classifier">int</span></dt><dd>Count</dd></dl>',
        "n: int\n\nCount",
    ),
    "exponent in a code block": (
        "<pre>2<sup>31</sup> - 1</pre>",
        "```\n2^31 - 1\n```",
    ),
    "Confluence language": (
        '<pre data-syntaxhighlighter-params="brush: java; gutter: false">int a;</pre>',
        "```java\nint a;\n```",
    ),
    "phpBB quotation": (
        "<blockquote><div><cite>ann wrote:</cite>It leaks</div></blockquote>",
        "> ann wrote: It leaks",
    ),
    "other hiding styles": (
        '<p>a<span style="left:-999em">x</span><span style="color:rgba(0, 0, 0, 0)">x</span><span '
        'style="margin-left:-9999px">x</span><span style="color:white;background:#FFF">x</span>ㅤ︀</p>',
        "a",
    ),
    "hiding class overridden": (
        '<p class="hidden" style="display:block">a</p><p class="d-none d-xxl-block">b</p>',
        "a\n\nb",
    ),
    "raw TeX with asterisks": (
        "<p>Let $a*b*c$ and $\\{a\\}$ be.</p>",
        "Let $a*b*c$ and $\\{a\\}$ be.",
    ),
    "bold comma": (
        "<p>ebb<b>,</b> flood</p>",
        "ebb, flood",
    ),
}
MIN_PROSE_LENGTH = (
    "<p>The float rises with the water, and a wire turns the drum on which a pen draws the curve of day %d.</p>"
)
MENU = "<nav>" + "".join(f'<a href="/{number}">Section {number}</a>' for number in range(25)) + "</nav>"
ARTICLE = '<meta property="og:type" content="article">'
COMMENTS = (
    '<section id="comments"><div class="comment"><p>The council should have seen this coming.</p></div></section>'
)


def build_page(content: str, paragraph_count: int, after: str = "") -> str:
    prose = "".join(MIN_PROSE_LENGTH % day for day in range(paragraph_count))
    return f"{MENU}<main><article><h1>Gauges</h1>{prose}{content}</article>{after}</main><footer>Imprint</footer>"


@pytest.mark.parametrize(("html", "expected"), CASES.values(), ids=CASES)
def test_generator_markup_gives_expected_markdown(html, expected):
    assert extract(html, URL, full_page=True).markdown == expected
    assert f"\n\n{expected}\n\n" in extract(build_page(html + MIN_PROSE_LENGTH % 9, 2), URL).markdown


@pytest.mark.parametrize(
    ("html", "ending"),
    [
        ('<div><h3><button aria-controls="a">Is it free?</button></h3><div id="a" hidden>Yes.</div></div>', "Yes."),
        ("<dl><dt>open()</dt><dd><p>Opens.</p><dl><dt>Returns:</dt><dd>bool</dd></dl></dd></dl>", "bool"),
        ('<section id="navigation"><h2>Navigation</h2><p>Press j.</p></section>', "Press j."),
    ],
)
def test_short_closing_section_of_long_page_is_kept(html, ending):
    assert extract(build_page(html, 30)).markdown.endswith(ending)


@pytest.fixture
def short_article_markdown():
    html = '<div class="byline">By Ann Lee</div><p>READ MORE: <a href="/r">The ten worst floods of the century</a></p>'
    return extract(ARTICLE + build_page(html + MIN_PROSE_LENGTH % 9, 2, COMMENTS)).markdown


def test_short_article_drops_comments(short_article_markdown):
    assert short_article_markdown.endswith("day 9.")


def test_short_article_drops_related_links(short_article_markdown):
    assert "READ MORE" not in short_article_markdown


def test_short_thread_keeps_posts_with_comment_class():
    assert "The council" in extract(build_page("", 2, COMMENTS)).markdown


@pytest.mark.parametrize("paragraph_count", [2, 30])
@pytest.mark.parametrize(
    "line",
    [
        "<p>Advertisement</p>",
        "<div><span>Story continues below advertisement</span></div>",
        '<p><em>Sign up for our daily newsletter <a href="/n">here</a>.</em></p>',
        '<p>Follow us on <a href="/t">Twitter</a> and <a href="/f">Facebook</a>.</p>',
    ],
)
def test_article_drops_promotional_lines(line, paragraph_count):
    plain, interrupted = (
        extract(ARTICLE + build_page(middle + MIN_PROSE_LENGTH % 99, paragraph_count)).markdown for middle in ("", line)
    )
    assert interrupted == plain


def test_section_about_advertising_is_kept():
    html = "<h2>Advertisement</h2><p>Advertisement of a route takes a second.</p>"
    assert (
        "## Advertisement\n\nAdvertisement of a route" in extract(build_page(html + MIN_PROSE_LENGTH % 9, 2)).markdown
    )


def test_small_page_with_only_boilerplate_classes_keeps_text():
    html = (
        '<div class="nav-dd-link-subtext">Tide tables and charts from the top harbours.</div>'
        '<div class="nav-dd-link-text scrambletext">The Harbour Club</div>'
        '<div class="nav-dd-link-subtext">Join over 10.000+ other sailors on the best tide newsletter.</div>'
        '<div class="nav-dd-link-spacer">Terminal window</div>'
    )
    assert "Terminal window" in extract(html).markdown


def test_google_docs_export_uses_large_style_sheet():
    sheet = "<style>" + "ol.lst-kix_a{list-style-type:none}" * 500 + ".c2{vertical-align:super}</style>"
    assert extract(f'{sheet}<body class="c5 doc-content"><p>10<span class="c2">6</span>').markdown == "10<sup>6</sup>"


def test_frameset_links_to_its_frames():
    html = "<frameset><frame src=a.html><noframes><p>No frames</p></noframes></frameset>"
    assert extract(html, URL).markdown == "[a.html](https://t.example/docs/a.html)"


def test_plain_text_keeps_ordered_list_markers():
    html = b"<ol><li><p>Ebb</p><p>Falls</p><ol type=a><li>slowly</ol><li>Flood</ol><ul><li>Slack</ul>"
    assert convert(html, "text/html", URL, "text").markdown == "1. Ebb\n\nFalls\n\na. slowly\n\n2. Flood\n\nSlack"
