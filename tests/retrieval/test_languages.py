"""A query matches other forms of its words in any script, without configuration. The cases are model-written."""

import pytest

from pagegate.retrieval.index import build_index
from pagegate.retrieval.passages import select_passages
from pagegate.retrieval.tokenizer import Analyzer, split_words

# A filler sentence, a query, and the expected sentence, which has other forms of the query's words.
CASES = {
    "arabic": ("كان الطقس في المدينة هادئا من الصباح إلى المساء.", "أين فريق اطفاء؟", "وصلوا بالفريقِ والإطفاء ليلا."),
    "chinese": ("今天的天气从早到晚都很平静，什么也没有发生。", "灯塔是什么时候建的？", "那座灯塔建于一八九零年。"),
    "german": ("Das Wetter war von früh bis spät ruhig.", "Wie hoch sind die Gebühren?", "Die Hafengebühr: 9 Euro."),
    "greek": ("Ο καιρός ήταν ήρεμος από το πρωί.", "Ποιοι είναι οι φάροι;", "Η ΙΣΤΟΡΙΑ ΤΟΥ ΦΑΡΟΥ."),
    "hebrew": ("מזג האוויר היה רגוע כל היום.", "מגדלור", "ראינו את הַמִּגְדַּלּוֹר."),
    "hindi": ("सुबह से शाम तक मौसम शांत था और हवा में नमी थी।", "हिन्दी किताबें कहाँ हैं?", "हिंदी किताब ऊपर रखी है।"),
    "japanese": ("今日の天気は朝から晩まで穏やかです。", "ｻｰﾊﾞｰはどこですか？", "古いサーバーを地下に置いた。"),
    "korean": ("오늘 날씨는 아침부터 저녁까지 평온했습니다.", "등대는 어디에 있습니까?", "등대가 섬 북쪽에 세워졌다."),
    "persian": ("هوا از صبح تا شب در شهر آرام بود.", "كتابخانه کجا است؟", "کتاب\u200cخانه کنار رود است."),
    "romanian": ("Vremea a fost calmă de dimineață și până în seară.", "Care este oraşul?", "Orașele sunt mici."),
    "russian": ("Погода была тихой с утра и до вечера.", "Где растут елки?", "Ёлку нашли у реки."),
    "spanish": ("El tiempo fue tranquilo en la ciudad.", "¿Dónde están las estaciones?", "La estación cerró."),
    "thai": ("วันนี้อากาศสงบตั้งแต่เช้าจนถึงเย็น", "ประภาคารอยู่ที่ไหน", "ชาวบ้านสร้างประภาคารบนเกาะ"),
    "turkish": ("Hava bu sabah sakin ve bir o kadar güzeldi.", "ışık kitapları nerede?", "IŞIĞIN kitabı rafta."),
    "ukrainian": ("Погода була тихою з ранку до вечора.", "бібліотекою", "Бібліотеці сто років."),
}


@pytest.mark.parametrize(("filler", "query", "expected"), CASES.values(), ids=CASES)
def test_query_matches_other_word_forms(filler, query, expected):
    page = "\n\n".join([filler] * 80 + [expected] + [filler] * 80)
    assert expected in select_passages(query, [(page, build_index(page))], 150, 150)[0].content


@pytest.mark.parametrize("query", ["bàn", "Học sinh ở đâu?"], ids=["accents", "word order"])
def test_vietnamese_query_distinguishes_similar_words(query):
    filler_sentences = ["Người bạn của tôi là một người tốt.", "Sinh học là một môn trong trường."] * 40
    page = "\n\n".join([*filler_sentences, "Học sinh ngồi ở bàn.", *filler_sentences])
    assert "Học sinh ngồi" in select_passages(query, [(page, build_index(page))], 100, 100)[0].content


def test_pages_in_different_languages_are_ranked_together():
    pages = [
        "Die Stadt ist ruhig und das Wetter ist mild.\n\n" * 50 + "Der Krieg begann im Mai.",
        "The town is calm and the weather is mild.\n\n" * 50 + "The war began in May.",
    ]
    german, english = select_passages("Krieg, war", [(page, build_index(page)) for page in pages], 100, 200)
    assert "Der Krieg" in german.content
    assert "The war" in english.content


@pytest.mark.parametrize(
    "forms",
    [
        "كتاب الكتاب والكتاب بالكتاب للكتاب وكتاب كتابها",
        "مدينة المدينة وبالمدينة مدينته",
        "ولايات الولايات والولايات ولاية",
        "فريق الفريق وفريق لفريق",
        "أمريكي الأمريكية الامريكية الأمريكيون",
        "2020 ٢٠٢٠ २०२०",
    ],
)
def test_word_forms_normalize_to_one_term(forms):
    assert len({tuple(Analyzer("arabic").get_terms(word)) for word in split_words(forms)}) == 1
