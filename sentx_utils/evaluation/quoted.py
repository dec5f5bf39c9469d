"""Figures quoted from the two papers. Each paper has its own classifier and its own BLEU."""

Table = dict[str, dict[str, dict[str, float]]]  # data set -> row -> column -> figure


def _rows(columns: str, rows: dict[str, tuple[float | None, ...]]) -> dict[str, dict[str, float]]:
    pairs = {name: zip(columns.split(), row, strict=True) for name, row in rows.items()}
    return {name: {c: x for c, x in row if x is not None} for name, row in pairs.items()}


_WU_TABLE_2 = {  # accuracy and Li's BLEU on Yelp, and then on Amazon
    "CrossAligned": (73.7, 3.1, 74.1, 0.4),
    "StyleEmbedding": (8.7, 11.8, 43.3, 10.0),
    "MultiDecoder": (47.6, 7.1, 68.3, 5.0),
    "CycledReinforce": (85.2, 9.9, 77.3, 0.1),
    "TemplateBased": (81.7, 11.8, 68.7, 27.1),
    "RetrieveOnly": (95.4, 0.4, 70.3, 0.9),
    "DeleteOnly": (85.7, 7.5, 45.6, 24.6),
    "DeleteAndRetrieve": (88.7, 8.4, 48.0, 22.8),
    "Wu frequency AC-MLM": (55.0, 12.7, 28.7, 31.0),
    "Wu frequency AC-MLM-SS": (90.5, 11.6, 75.7, 26.0),
    "Wu attention AC-MLM": (41.5, 15.9, 31.2, 32.1),
    "Wu attention AC-MLM-SS": (97.3, 14.1, 75.9, 28.5),
    "Wu fusion AC-MLM": (43.5, 15.3, 42.9, 30.7),
    "Wu fusion AC-MLM-SS": (97.3, 14.4, 84.5, 28.5),
}
WU_TABLE_2: Table = {
    dataset: _rows("accuracy li_bleu", {name: row[i : i + 2] for name, row in _WU_TABLE_2.items()})
    for dataset, i in (("yelp", 0), ("amazon", 2))
}
WU_TABLE_3 = _rows(  # Yelp
    "accuracy multi_bleu",
    {
        "Wu frequency AC-MLM": (58.0, 18.7),
        "Wu frequency AC-MLM-SS": (93.7, 17.5),
        "Wu attention AC-MLM": (40.0, 21.8),
        "Wu attention AC-MLM-SS": (98.5, 20.5),
        "Wu fusion AC-MLM": (44.1, 21.3),
        "Wu fusion AC-MLM-SS": (97.3, 20.7),
    },
)
WEN_TABLES_5_AND_6: Table = {
    "yelp": _rows(
        "accuracy bleu_one wmd",
        {
            "Whole method": (93.0, 25.2, 3.126),
            "No template": (None, 4.5, 10.343),
            "No content (random z)": (91.2, 17.6, 5.617),
            "No critic": (88.4, 22.2, 3.170),
            "25% of the lexicon": (88.5, None, None),
            "50% of the lexicon": (87.8, None, None),
            "75% of the lexicon": (92.2, None, None),
            "100% of the lexicon": (93.0, None, None),
        },
    ),
    "amazon": _rows(
        "accuracy bleu_one wmd",
        {
            "Whole method": (75.2, 27.9, 3.281),
            "No template": (None, 3.7, None),
            "25% of the lexicon": (73.7, None, None),
            "50% of the lexicon": (71.9, None, None),
            "75% of the lexicon": (75.2, None, None),
            "100% of the lexicon": (75.2, None, None),
        },
    ),
}

_COLUMNS = ("Quoted from", "Accuracy", "BLEU", "WMD")
NO_OUTPUTS = {  # systems that released no outputs, so that nobody can score them again
    name: dict(zip(_COLUMNS, row, strict=True))
    for name, row in {
        "Yang et al.'s LM, Yelp": ("Wu et al., Table 3", 85.4, 13.4, None),
        "Yang et al.'s LM+Classifier, Yelp": ("Wu et al., Table 3", 90.0, 22.3, None),
        "CtrlGen, Yelp": ("Wen et al., Table 3", None, 3.4, 13.278),
        "CtrlGen, Amazon": ("Wen et al., Table 3", None, 2.9, 13.100),
    }.items()
}
