"""Where to edit, what the gap filler is shown, and which of its answers are worth a hearing."""

from collections.abc import Sequence

from sentx_utils.data.gaps import GAP, HELPERS
from sentx_utils.models.learnt_lexicon import NEGATIONS
from sentx_utils.search.advisers import OPINION, Job
from sentx_utils.search.costs import Settings
from sentx_utils.search.drafts import Draft, Site, free_spans
from sentx_utils.text import Words, is_word


def choose_sites(job: Job, draft: Draft, settings: Settings) -> list[Site]:
    """The spans where an edit promises most, found by trying a crude one in every span."""
    spans = list(free_spans(draft, *((1, 1) if settings.swaps_only else (0, 3))))
    crude = [draft.edited(a, b, "not") if a == b else draft.edited(a, b) for a, b in spans]
    against = job.against([draft.words, *(new.words for new in crude)])
    trouble = ((against.sum(1) + against.relu().sum(1)) / 2).tolist()
    topic, promise = job.topicality(draft.source), {}
    own = dict(zip(draft.origins, against[0].relu().tolist(), strict=False))
    for (a, b), after in zip(spans, trouble[1:], strict=True):
        gain = trouble[0] - after
        if a == b:  # "not" is a blunt tool
            gain -= 2 + 0.3 * abs(gain)
        elif b - a > 1:  # a long span ("do not waste") will get new words, but must earn its length
            gain = max(gain, sum(own[i] for i in range(a, b)))
            gain -= 1.2 * (b - a - 1) + sum(topic[word] for word in draft.source[a:b])
        promise[a, b] = gain
    return sorted(spans, key=promise.__getitem__, reverse=True)[: settings.sites]


def question(job: Job, draft: Draft, start: int, end: int) -> tuple[Words, int]:
    """The draft with a gap in the span, and that gap's number.

    The other old opinions become gaps too, or the filler would agree with them.
    """
    against = dict(zip(draft.origins, job.against([draft.words])[0].tolist(), strict=False))
    asked = draft.edited(start, end, GAP)
    words, at = asked.words, asked.words.index(GAP)
    for i, origin in enumerate(asked.origins):
        if origin is not None and against[origin] > OPINION and abs(i - at) > 1:
            plain = NEGATIONS.isdisjoint(draft.source[max(0, origin - 3) : origin + 1])
            words[i] = GAP if plain and is_word(words[i]) else words[i]
    return words, words[:at].count(GAP)


def to_the_point(job: Job, draft: Draft, drafts: Sequence[Draft]) -> list[Draft]:
    """Those whose last edit moves the lexicon, and whose new words lean to the target.

    This keeps out edits that only please a classifier, such as "was" to "is".
    """
    before, *after = job.against([draft.words, *(new.words for new in drafts)]).tolist()
    kept = []
    for new, against in zip(drafts, after, strict=True):
        edit = new.edits[-1]
        fresh = set(edit.new) - HELPERS - set(draft.source[edit.start : edit.end])
        rows = zip(new.words, new.origins, against, strict=False)
        lean = -sum(vote for word, origin, vote in rows if origin is None and word in fresh)
        speaks = any(map(is_word, new.words))
        if speaks and sum(before) - sum(against) >= 1.5 and (lean >= 0.6 or not fresh):
            kept.append(new)
    return kept
