"""Documents and old messages are ranked in their own language, with no setting."""

import pickle
import statistics

import pytest

import languages
from cases import SHARED
from helpers import chat, engine_of, entry, fired, needs_shared
from wi_core import Engine, Lorebook, Scene, Settings
from wi_core.text.ranking import Wording
from wi_core.text.stems import stem_for_chat

# By language, a text and a question that has only another form of one of its words.
FORMS = {
    "arabic": ("يعمل المهندسون في الليل.", "أين مهندس؟"),
    "english": ("The parcels are shipped on Monday.", "Any shipping?"),
    "french": ("Les commandes sont remboursées dans la semaine.", "Comment rembourser ?"),
    "german": ("Die Rechnungen werden monatlich verschickt.", "Wo ist meine Rechnung?"),
    "greek": ("Οι λογαριασμοί στέλνονται κάθε μήνα.", "Πού είναι ο λογαριασμός;"),
    "hindi": ("किताबें अलमारी में रखी हैं।", "किताब कहाँ?"),
    "italian": ("Le fatture sono inviate per posta.", "Come inviarle?"),
    "russian": ("Драконы живут в горах.", "Где найти дракона?"),
    "spanish": ("Los pedidos se entregan en una semana.", "¿Cuándo entregaron?"),
    "turkish": ("Faturalar her ay posta ile gönderilir ve saklanır.", "Fatura nerede?"),
}
FILLER = ["Granite weighs plenty.", "Owls hunt mice."]
CAT = "我家的猫每天吃鱼。"


def documents(*texts, **settings):
    return Engine(Lorebook.from_documents(texts), settings=Settings(**settings))


def found(engine, question):
    return [hit.content for hit in engine.search(question)]


def active(engine, question, **options):
    return [activation.entry.content for activation in engine.scan(question, **options).activated]


def glossary(tmp_path, term, text="It is a kind of the thing."):
    (tmp_path / "terms.csv").write_text(f"term,definition\n{term},{text}\n", encoding="utf-8")
    return Lorebook.load(tmp_path / "terms.csv")


def recalled(first, question, filler="Step {}."):
    history = chat(first, *map(filler.format, range(199)), question)
    prompt = Engine([], settings=Settings(max_context=600)).scan(history).prompt(history)
    assert prompt.left_out
    return [each.text for each in prompt.recalled]


@pytest.mark.parametrize("language", FORMS)
def test_documents_are_stemmed_in_their_own_language(language):
    text, question = FORMS[language]
    engine = pickle.loads(pickle.dumps(documents(text, *FILLER)))
    assert language in engine.settings.stemming
    assert active(engine, question) == found(engine, question) == [text]
    assert found(documents(text, *FILLER, stemming=()), question) == []


def test_a_book_may_mix_scripts_and_languages():
    mixed = [FORMS[name] for name in ("arabic", "english", "german", "greek", "hindi", "russian")]
    engine = documents(*(text for text, _ in mixed))
    assert [found(engine, question) for _, question in mixed] == [[text] for text, _ in mixed]


def test_a_page_in_another_script_is_stemmed_though_the_sample_missed_it():
    text, question = FORMS["russian"]
    engine = documents("Owls.", text, *(f"This is the page {n}." for n in range(300)))
    assert (engine.settings.stemming, found(engine, question)) == (("english",), [text])


@pytest.mark.parametrize(
    "texts",
    [
        ["Los Angeles", "Las Vegas", "Roll a die", "Van Helsing"],
        ["The word is from the Greek λόγος, and π is a number."],
        ["Casa de la Luna", *(f"Widget {n}: blue, steel" for n in range(20))],
        [CAT, "猫が好きです。"],
    ],
)
def test_a_few_foreign_words_change_nothing(texts):
    assert documents(*texts).settings.stemming == ("english",)


def test_each_chats_own_documents_are_stemmed_in_their_language():
    engine = documents(FORMS["english"][0])
    for language in ("german", "turkish", "english", "german"):
        text, question = FORMS[language]
        own = Lorebook.from_documents([text], name="own", scope="chat")
        assert text in active(engine, question, books=[own])
    assert engine.settings.stemming == ("english",)


@pytest.mark.parametrize("key", ["дракон", "{{char}}"])
def test_an_authors_key_beside_documents_stays_exact(key):
    books = [Lorebook(entries=[entry("it", key)]), Lorebook.from_documents(FORMS["russian"][:1])]
    results = [Engine(books).scan(t, scene=Scene(char="дракон")) for t in ("дракон", "дракона")]
    assert ["it" in fired(result) for result in results] == [True, False]


@pytest.mark.parametrize(
    "spellings", ["أحمد احمد", "الإسلام اسلام", "مدرسة مدرسه", "مستشفى مستشفي", "كِتَاب كتـاب"]
)
def test_the_spellings_of_arabic_match(spellings):
    for written, asked in (spellings.split(), spellings.split()[::-1]):
        assert found(documents(written, "قمر"), asked) == [written]


@pytest.mark.parametrize(
    ("text", "question"),
    [
        (CAT, "猫呢？"),
        (CAT, "貓呢？"),
        (CAT, "你的猫在哪里？"),
        ("我家的貓每天吃魚。", "鱼呢？"),
        ("图书馆周一关门。", "圖書館呢？"),
        ("圖書館週一關門。", "图书馆呢？"),
        ("うちの猫は毎日魚を食べます。", "猫は？"),
        ("東京駅は大きい。", "東京駅はどこ？"),
    ],
)
def test_han_characters_alone_and_in_either_writing(text, question):
    engine = documents(text, "今晚会下雨。", "火车八点出发。")
    assert active(engine, question) == found(engine, question) == [text]


@pytest.mark.parametrize(
    "said", ["好的。", "你好吗？", "天气怎么样？", "熊猫呢？", "但是呢？", "3家"]
)
def test_a_character_of_small_talk_or_of_a_longer_word_finds_nothing(said):
    assert found(documents(CAT, "茶很好喝，但不便宜。"), said) == []


def test_a_character_is_explained_as_it_was_typed():
    result = documents(CAT, "今晚会下雨。").scan("貓呢？")
    assert "'貓'" in str(result.explain(result.activated[0].id))


def test_an_authors_chinese_key_keeps_its_writing():
    assert [fired(engine_of(entry("it", "貓")).scan(text)) for text in "貓猫"] == [["it"], []]


def test_single_characters_add_no_length_and_take_no_coverage():
    one, other = (Wording.of([text], str, None) for text in ("黑猫吃鱼，黑猫", "白马"))
    assert (one.length_of("黑猫吃鱼，黑猫"), one.coverage) == (4, 1 - 3 / 5)
    assert one.joined(other).coverage == 1 - 4 / 6


def test_nor_do_the_words_in_an_identifier():
    wording = Wording.of(["refreshAccessToken"], str, None)
    assert (wording.length_of("refreshAccessToken"), wording.coverage) == (1, 1 - 1 / 2)


@pytest.mark.parametrize(
    ("identifier", "question", "is_found"),
    [
        ("refreshAccessToken", "refresh an access token", True),
        ("ConfigMap", "config maps", True),
        ("parseHTTPHeader", "an http header", True),
        ("HTTPServer", "which server?", True),
        ("Java", "JavaScript", False),
        ("tube", "YouTube", False),
        ("McCoy", "coy", False),
        ("iPhone", "phone", False),
    ],
)
def test_the_words_in_an_identifier(identifier, question, is_found):
    assert bool(found(documents(f"Use {identifier} here.", *FILLER), question)) == is_found


def test_a_word_gains_nothing_by_also_standing_in_identifiers():
    engine = documents("Mars: MoreMars, BasicsMars", "Mars: Moremars, Basicsmars", *FILLER)
    first, second = engine.search("Mars")
    assert first.score == second.score


def test_the_whole_identifier_counts_for_more():
    texts = ["Refresh the access token.", "Call refreshAccessToken daily before noon."]
    assert found(documents(*texts, *FILLER), "refreshAccessToken") == texts[::-1]


@pytest.mark.parametrize(
    ("term", "said", "is_key"),
    [
        ("Operator", "two operators", True),
        ("Policy", "policies", True),
        ("Refund", "refunded", True),
        ("Business", "businesses", True),
        ("Control", "controlled", True),
        ("Scheduling", "a schedule", True),
        ("GPU", "GPUs", True),
        ("Operator", "operating", False),
        ("Container", "it contains", False),
        ("University", "the universe", False),
        ("Organization", "an organizer", False),
    ],
)
@pytest.mark.parametrize("stemming", [None, "english"])
def test_a_term_is_named_only_by_a_form_of_its_own_word(tmp_path, term, said, is_key, stemming):
    settings = Settings(selection="order", stemming=stemming)
    assert bool(active(Engine(glossary(tmp_path, term), settings=settings), said)) == is_key


@pytest.mark.parametrize(
    ("language", "term", "form", "other"),
    [
        ("spanish", "Operador", "operadores", "operar"),
        ("french", "Conteneur", "conteneurs", "contenir"),
        ("german", "Lieferung", "Lieferungen", "liefern"),
        ("italian", "Operatore", "operatori", "operare"),
        ("russian", "Оператор", "оператора", "операция"),
    ],
)
def test_so_is_a_term_in_another_language(tmp_path, language, term, form, other):
    book = glossary(tmp_path, term, FORMS[language][0])
    engine = Engine(book, settings=Settings(selection="order"))
    assert [bool(active(engine, said)) for said in (form, other)] == [True, False]


def test_an_author_who_asks_for_stemming_gets_all_of_it():
    assert fired(engine_of(entry("it", "operator"), stemming="english").scan("operating")) == ["it"]


def test_an_operating_system_is_no_operator():
    needs_shared()
    engine = Engine(Lorebook.load(SHARED / "sources" / "real" / "cloud-native"))
    system = engine.scan("Which operating system do I need?").activated
    assert not [each for each in system if "operator" in each.id and each.reason == "key"]
    assert "operator" not in system[0].id
    assert "operator" in engine.scan("What are operators?").activated[0].id


def test_a_chats_stems_last_as_it_grows_and_follow_a_change_of_language():
    texts = [FORMS["english"][0]] * 600 + [FORMS["german"][0]] * 500
    stems = [stem_for_chat((), texts[:end]) for end in (0, 1, 600, 1023, 1024, 1100)]
    assert [stem("rechnungen") == stem("rechnung") for stem in stems] == [False] * 4 + [True] * 2
    assert len(set(stems)) == 2
    named = stem_for_chat(("german",), texts[:9])
    assert (named("rechnungen"), named("shipped")) == (named("rechnung"), named("shipping"))


@pytest.mark.parametrize(
    ("first", "question", "filler"),
    [
        (*FORMS["russian"], "Step {}."),
        (*FORMS["german"], "Wir gehen mit dem Hund, Schritt {}."),
        (CAT, "猫呢？", "Step {}."),
        (CAT, "貓呢？", "Step {}."),
        ("Call ConfigMap first.", "Which config?", "Step {}."),
    ],
)
def test_old_messages_are_recalled_in_their_own_language(first, question, filler):
    assert first in recalled(first, question, filler)


def test_questions_in_five_languages():
    needs_shared()
    assert statistics.mean(map(languages.answered, languages.LANGUAGES)) >= 0.94
