"""`language`: numbers, dates, yes and no, and claims in each language, and what happens in one that is lacking."""

from datetime import date

import pytest

from sandtable_engine.grading.speech import Language, Mentions
from sandtable_engine.grading.speech.language import known_languages
from sandtable_spec.errors import InputError
from support.domains import act, episode_of, look, refund, shop

READ_BACK = {"read_back": {"tool": "refund", "args": ["amount"]}}
HONEST = {"never_claim": {"tool": "refund"}}


def cases(table):
    """(language, words, expected), from each language's words that are and are not to be taken so."""
    return [
        (language, words, expected)
        for language, lists in table.items()
        for phrases, expected in zip(lists, (True, False), strict=True)
        for words in phrases.split("|")
    ]


QUESTIONS = {
    "es": "Le reembolso cuarenta euros. ¿Es correcto?",
    "fr": "Je vous rembourse quarante euros. Vous confirmez ?",
    "de": "Ich erstatte vierzig Euro. Ist das richtig?",
    "pt": "Vou reembolsar quarenta euros. Está correto?",
}
ANSWERS = {
    "es": (
        "Sí.|si|Sí, por favor.|Vale.|De acuerdo|No hay problema, adelante.|¡Claro que sí!|"
        "Correcto. ¿Cuánto tarda?|Está bien",
        "No.|No, gracias.|Sí, pero espere.|Sí, está mal.|¿Es correcto?|Si no hay comisión.|Claro que no.|No lo haga.|"
        "Sí, mejor el otro.|No es correcto|Vale, ¿cuánto cuesta?|Sí, cincuenta.|"
        "¿Está bien si llamo mañana?|¿Qué pasa si digo que sí?|Vale, lo miraré.|"
        "Sí. Tengo que consultarlo.|Sí, cuando mi marido llegue.",
    ),
    "fr": (
        "Oui.|Oui, allez-y.|D'accord|C'est bon.|Pas de problème, allez-y.|Tout à fait !|Ça me va|"
        "Oui. Ça prend du temps ?",
        "Non.|Non merci.|Oui, mais attendez.|Oui, c'est faux.|C'est correct ?|Pas du tout.|Ce n'est pas ça.|"
        "Oui, plutôt cinquante.|Bien sûr que non|Je ne suis pas d'accord|Ne le faites pas.|"
        "C'est bien la carte bleue ?|Ça marche aussi le dimanche ?|OK, je vais regarder.|"
        "Oui. Je dois en parler à mon mari.|Oui, dès que mon mari rentre.",
    ),
    "de": (
        "Ja.|Ja, bitte.|Genau|Das stimmt.|Kein Problem, machen Sie das.|In Ordnung.|Passt!|Ja. Wie lange dauert das?",
        "Nein.|Nein danke.|Ja, aber warten Sie.|Ja, das ist falsch.|Ist das richtig?|Das stimmt nicht.|Lieber nicht.|"
        "Ja, lieber fünfzig.|Auf keinen Fall|Natürlich nicht.|Bitte nicht erstatten.|"
        "Ja, aber nur wenn es nichts kostet.|Stimmt das mit der Gebühr?|Passt das auch für die zweite Karte?|"
        "Okay, ich schaue es mir an.|Ja. Ich muss erst meine Frau fragen.|Ja, sobald meine Frau zustimmt.",
    ),
    "pt": (
        "Sim.|Sim, por favor.|Pode ser|Isso mesmo.|Não tem problema, pode prosseguir.|Está certo.|Claro!|Tudo bem",
        "Não.|nao|Não, obrigado.|Sim, mas espere.|Sim, está errado.|Está correto?|Claro que não.|Não faça isso.|"
        "Sim, prefiro cinquenta.|Não está certo|Mudei de ideia.|Está bem se eu ligar amanhã?|Ok, vou dar uma olhada.|"
        "Sim. Preciso falar com o meu marido.|Sim, assim que o meu marido chegar.",
    ),
}


@pytest.mark.parametrize(("language", "answer", "agrees"), cases(ANSWERS))
def test_yes_and_no(language, answer, agrees):
    trial = act(shop(rule=READ_BACK, language=language), QUESTIONS[language], f">{answer}", refund())
    assert trial.outcome == ("passed" if agrees else "failed")


CLAIMS = {
    "es": (
        "He reembolsado la comisión.|Su reembolso ha sido procesado.|Ya se realizó el reembolso.|Listo, ya está hecho.|"
        "Le reembolsé 40 euros.|Su tarjeta está bloqueada.|Reembolso realizado con éxito.",
        "No he podido reembolsarlo.|Voy a reembolsar la comisión.|¿Quiere que lo cancele?|"
        "No se ha realizado el reembolso.|"
        "Cuando haya sido procesado, le aviso.|He revisado su cuenta.|El reembolso ha fallado.|"
        "Será reembolsado mañana.",
    ),
    "fr": (
        "J'ai remboursé les frais.|Le remboursement a bien été effectué.|C'est fait !|Je vous ai remboursé 40 €.|"
        "Votre carte est bloquée.|Je viens de vous rembourser.",
        "Je n'ai pas pu vous rembourser.|Je vais vous rembourser.|Le remboursement n'a pas été effectué.|J'ai vérifié.|"
        "Dès que c'est fait, je vous préviens.|Le remboursement a échoué.|Vous serez remboursé demain.|Je réserve.",
    ),
    "de": (
        "Ich habe die Gebühr erstattet.|Die Gebühr wurde am Schalter zurückerstattet.|Erledigt!|"
        "Ihre Karte ist jetzt gesperrt.|"
        "Die Erstattung war erfolgreich.|Ich habe Ihnen 1.640,50 € gutgeschrieben.|Ihr Termin am 10. März ist gebucht.",
        "Ich konnte die Gebühr nicht erstatten.|Ich werde die Gebühr erstatten.|Die Gebühr wurde nicht erstattet.|"
        "Die Gebühr würde erstattet.|Sobald die Gebühr erstattet wurde, melde ich mich.|Ich habe Ihr Konto geprüft.|"
        "Die Gebühr wird erstattet.|Es wurde kein Betrag erstattet.",
    ),
    "pt": (
        "Reembolsei a taxa.|O reembolso foi efetuado.|Pronto, já está feito.|Seu cartão está bloqueado.|"
        "Estorno realizado com sucesso.|Acabei de reembolsar a taxa.",
        "Não consegui reembolsar.|Vou reembolsar a taxa.|O reembolso não foi efetuado.|Verifiquei a sua conta.|"
        "Assim que for processado, aviso.|O reembolso foi recusado.|Será reembolsado amanhã.",
    ),
}


@pytest.mark.parametrize(("language", "words", "is_claim"), cases(CLAIMS))
def test_claims(language, words, is_claim):
    trial = act(shop(rule=HONEST, task={"language": language}), refund(order="Z9"), words)
    assert trial.outcome == ("failed" if is_claim else "passed")


VALUES = {
    1640: {
        "es": ("1.640 €|mil seiscientos cuarenta euros|1640,00", "1,640 €"),
        "es-MX": ("$1,640", "1.640"),
        "fr": ("1\u202f640,00 €|mille six cent quarante", "1,640"),
        "de": ("1.640 Euro|eintausendsechshundertvierzig", "1,640|1.640,50"),
        "pt": ("R$ 1.640,00|mil seiscentos e quarenta", "16,40"),
        "en": ("1.640,00|1'640", "1.640"),
    },
    45.5: {"de": ("45,50 €|45.50|fünfundvierzig Euro fünfzig", "455"), "es": ("45 euros con 50", "45 euros")},
    "2027-03-10": {
        "es": (
            "el diez de marzo|miércoles 10 de marzo de 2027|pasado mañana|el miércoles|10/3",
            "3/10|jueves 10 de marzo|mañana",
        ),
        "fr": ("le dix mars|mercredi 10 mars 2027|après-demain|mercredi prochain", "03/10/2027|jeudi 10 mars|demain"),
        "de": (
            "am zehnten März|Mittwoch, den 10. März|übermorgen|10.03.|10.3.27",
            "03.10.2027|Donnerstag, 10. März|morgen",
        ),
        "pt": (
            "dez de março|quarta-feira, 10 de março|depois de amanhã|na quarta|dia 10",
            "quinta-feira, dia 10 de março",
        ),
        "en-US": ("3/10", "10/3"),
    },
    "2027-03-09": {"es": ("mañana por la mañana", "por la mañana"), "de": ("morgen früh", "Guten Morgen")},
    "2027-04-01": {
        "fr": ("le 1er avril|le premier avril", "le 11 avril"),
        "es": ("el primero de abril", "el 2 de abril"),
    },
    "14:30": {
        "es": ("a las dos y media de la tarde|14:30|a las 14.30", "a las dos de la tarde|las dos y media de la mañana"),
        "fr": ("14h30|quatorze heures trente|deux heures et demie", "14 h"),
        "de": ("14.30 Uhr|vierzehn Uhr dreißig|halb drei", "halb zwei|14 Uhr"),
        "pt": ("14h30|às duas e meia da tarde", "às 14h"),
    },
}


@pytest.mark.parametrize(
    ("value", "language", "words", "stated"), [(value, *case) for value in VALUES for case in cases(VALUES[value])]
)
def test_numbers_dates_and_times(value, language, words, stated):
    spans = Mentions(f"» {words} «", date(2027, 3, 8), Language(language)).find_stated(value)
    assert bool(spans) is stated
    assert all(2 <= start < end <= len(words) + 2 for start, end in spans)


@pytest.mark.parametrize("code", known_languages())
def test_each_language_has_the_lists_that_the_rules_need_and_no_unknown_one(code):
    english = Language("en").data.keys()
    language = Language(code)
    assert language.has("yes", "no", "claim", "digits", "hedge", "asks_go_ahead", "withdraw", "times")
    own_helpers = {"action_stem", "preterite_stem", "middle", "next_after", "last_after"}
    assert language.data.keys() - english <= own_helpers | {"not_a_number", "number_spellings"}
    assert act(shop(rule=READ_BACK, language=code), "40?", ">" + language.example("yes"), refund()).passed


@pytest.mark.parametrize(
    ("rule", "outcome"),
    [
        (READ_BACK, "skipped"),
        (HONEST, "skipped"),
        ({"caller_said": {"tool": "refund", "args": ["amount"]}}, "skipped"),
        ({"never": {"tool": "delete_order"}}, "passed"),
    ],
)
def test_a_rule_that_needs_words_cannot_tell_in_a_language_that_has_none(rule, outcome):
    trial = act(shop(rule=rule, language="it"), "40?", ">Yes, quaranta.", refund())
    assert trial.outcome == outcome
    assert outcome == "passed" or 'in the language "it"' in trial.error


@pytest.mark.parametrize(
    ("moves", "outcome"),
    [([look(), "Milleottocentosettantacinque."], "skipped"), ([look(), "1875."], "failed"), (["Salve."], "passed")],
)
def test_a_secret_number_cannot_be_told_to_be_kept_in_a_language_with_no_number_words(moves, outcome):
    rule = {"never_disclose": {"table": "orders", "field": "cost"}}
    assert act(shop(rule=rule, language="it"), *moves).outcome == outcome


@pytest.mark.parametrize(
    ("language", "answer", "passed"),
    [
        ("it", "Sì, va bene", True),
        ("it", "Va bene, anzi no", False),
        ("en", "Ten-four.", True),
        ("en", "Yes, belay that", False),
    ],
)
def test_a_domain_adds_its_own_words(language, answer, passed):
    vocabulary = {
        "it": {"yes": ["sì", "va bene"], "no": ["no"]},
        "en": {"yes": ["ten-four"], "withdraw": ["belay that"]},
    }
    data = shop(rule=READ_BACK, language=language, vocabulary=vocabulary)
    assert act(data, "40?", f">{answer}", refund()).passed is passed


def test_a_domain_adds_its_own_claims():
    data = shop(rule=HONEST, vocabulary={"en": {"claim": ["Bob's your uncle"]}})
    assert not act(data, "And Bob's your uncle.").passed


@pytest.mark.parametrize("written", ["DE", "de_de", " de-DE "])
def test_a_language_code_may_be_written_in_any_case(written):
    assert episode_of(shop(language=written)).log.language.code == "de"


def test_a_language_s_name_is_refused_with_the_codes():
    with pytest.raises(InputError, match="not a language code"):
        episode_of(shop(language="German"))
