"""Stop words by language. They identify a page's language, and get a low weight in a query."""

import re
from collections.abc import Mapping

# Keys are Snowball algorithm names. Question words matter most: they are rare in pages, so their IDF is high.
_STOP_WORD_LISTS = {
    "english": """a about also am an and any are as at be been being but by can could did do does for from had has have
        he her him his how i if in into is it its m many me much must my of on or our s shall she should so some t than
        that the their them then there these they this those to us was we were what when where whether which who whom
        whose why will with would you your""",
    "german": """als am an auch auf aus bei bitte das dass dem den der des die ein eine einem einen einer eines er es
        für hat hatte ich im in ist kann man mir mit nach sich sie sind und viel viele vom von wann war waren warum was
        welche welchem welchen welcher welches wem wen wer werden weshalb wie wird wo wodurch wofür womit wozu wurde
        wurden zu zum zur""",
    "french": """à au aux avec ce ces cette combien comment d dans de des du elle en est et été il je l la le les on ont
        ou où par pour pourquoi qu quand que quel quelle quelles quels qui quoi se sont sur un une""",
    "spanish": """a al como cómo con cuál cuáles cuándo cuánta cuántas cuánto cuántos de del dónde el en era es fue
        fueron ha la las lo los para por que qué quién quiénes se son su sus un una y""",
    "portuguese": """a ao as com como da das de do dos e é em foi na no o onde os para por quais qual quando quantas
        quanto quantos que quem são se um uma""",
    "italian": """a al che chi come con cosa da dei del della di dove e è gli i il in la le nel nella per perché qual
        quale quali quando quante quanti quanto si sono un una""",
    "romanian": """a al ale au că când care cât câte câți ce cine cu cum de din era este fost în la o pe pentru să se
        sunt și şi un unde unei unui""",
    "catalan": "a al amb com de del dels el els en és i la les on per quan quants que què qui quin quina un una va",
    "dutch": """aan bij dat de die een en het hoe hoeveel in is met naar niet op te van voor waar waarom wanneer wat
        welke werd wie wordt zijn""",
    "swedish": "är att av de den det en ett för har hur i med när och om på som till vad var varför vem vilka vilken",
    "danish": "af at blev de den det en er et for har hvad hvem hvilken hvor hvordan hvorfor hvornår i med og på til",
    "norwegian": "å av ble de den det en er et for har hva hvem hvilken hvor hvordan hvorfor i med når og på som til",
    "finnish": "että ja joka kanssa kuin kuinka kuka mikä miksi milloin missä mitä miten myös oli on ovat se sekä tai",
    "hungarian": "a az egy és hány hogy hogyan hol is ki meg melyik mennyi mi miért mikor milyen mit vagy van volt",
    "polish": "co czy dla dlaczego do gdzie i ile jak jaka jaki jakie jest kiedy kto który na od się w z że",
    "czech": "a byl co do jak jaká jaké jaký je jsou kde kdo kdy kolik který na pro proč se v ve z že",
    "turkish": """bir bu da de hangi hangisi için ile kaç kadar kim kimdir mi mı nasıl ne neden nedir nelerdir nerede
        neyi olan olarak ve veya""",
    "indonesian": """adalah apa bagaimana berapa dalam dan dari dengan di ini itu kapan ke mana mengapa pada siapa untuk
        yang""",
    "vietnamese": "ai bao các cho có của đã đâu để được gì khi là một nào nhiêu những ở sao trong và vào với",
    "russian": """был была были было в где для зачем и из к как какая какие каким каких каков какова каково какого какое
        какой каком какую кем когда кого кто ли на о от по почему с сколько чего чем что это""",
    "greek": """από για γιατί είναι η ήταν και με να ο οι ποια ποιες ποιο ποιοι ποιον ποιος πόσα πόσες πόσο πόσοι πότε
        που πού πώς σε στη στην στο τα τη την της τι το τον του των""",
    "arabic": "أن أي أين إلى التي الذي على عن في كان كانت كم كيف لماذا ما ماذا متى مع من هل هو هي",
    "persian": "آیا از است این با برای به چرا چگونه چند چه چیست در را کجا کدام که",
    "hindi": """और कब कहाँ कहां का कितना कितनी कितने किया किस किसके किसने किसे की के कैसे को कौन क्या क्यों गया था थी थे ने
        पर में सा से है हैं""",
}
STOP_WORDS = frozendict({language: frozenset(words.casefold().split()) for language, words in _STOP_WORD_LISTS.items()})

# Question words in languages that do not separate words with spaces, or that attach suffixes to them.
UNSPACED_QUESTION_WORDS = re.compile(
    "[为為]?什[么麼]|多少|哪[些个個里裡一]?|[谁誰吗嗎呢]|如何|怎[么麼样樣]|[请請][问問]"
    "|(?:何|いつ|どこ|どれ|いくつ|いくら)?(?:です|でした|ます|ました)か|教えて|ください|について|どのよう[にな]|なぜ|どこ"
    r"|\b(?:무엇|어디|언제|누구|누가|어떻게|어떤|얼마|알려)\w*|(?:입니까|인가요|습니까|나요)\b"
    "|อะไร|เท่าไ(?:หร่|ร)|อย่างไร|ที่ไหน|เมื่อไ(?:หร่|ร)|เมื่อใด|ทำไม|ใคร"
)

# Agents write their instructions in English, whatever the language of the page.
_INSTRUCTION_WORDS = """according answer briefly carefully cite concise concisely describe described discuss discussed
    exactly explain give hello hi kindly know mention mentioned mentions please regarding relevant said say says
    summarise summarize summary tell thank thanks trying understand verbatim want wondering"""
INSTRUCTION_WORDS = frozenset(_INSTRUCTION_WORDS.split())

# These are instruction words as often as they are keywords, especially in documentation.
_AMBIGUOUS_WORDS = """all detail details exact extract find help information like list look looking need passage
    passages provide question questions quote read sentence sentences show"""
AMBIGUOUS_WORDS = frozenset(_AMBIGUOUS_WORDS.split())

_MIN_STOP_WORD_RATIO = 0.04  # Below this fraction of a page's words, a language's stop words occur by chance.


def detect_language(word_counts: Mapping[str, int]) -> str:
    """Return the language with the most stop words, or English. Single letters are ignored: many are symbols."""
    counts = {
        language: sum(word_counts.get(word, 0) for word in words if len(word) > 1)
        for language, words in STOP_WORDS.items()
    }
    language = max(counts, key=counts.__getitem__)
    return language if counts[language] > _MIN_STOP_WORD_RATIO * sum(word_counts.values()) else "english"
