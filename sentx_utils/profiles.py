"""Every setting that differs between a test, a class, the shipped models and the paper."""

from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Schedule:
    """Training ends after `epochs` or `max_steps`, whichever comes first: never on a clock."""

    epochs: int
    max_steps: int | None
    batch_size: int
    learning_rate: float


@dataclass(frozen=True)
class VAESettings:
    """Decode with Template. The defaults were chosen on Yelp's dev set, for a CPU."""

    schedule: Schedule
    critic: Schedule
    pace: float  # one step counts as this many of the paper's batches, in Eq. 4 and for tau
    vectors: str = "corpus"  # or "glove"
    width: int = 64  # of the corpus vectors
    min_count: int = 5  # a rarer word is outside the vocabulary
    written: int | None = 1500  # the decoder writes this many of the commonest words; None for all
    hidden: int = 64
    latent: int = 16
    rescale: bool = True  # Eq. 2's result, to the length of a word vector
    blur: float = 0.1  # see `template_vae.word_dropout`
    alpha: float = 0.4  # Eq. 8
    beta: float = 0.7
    critic_from: int = 2000  # the paper's batch at which Eq. 5 joins the loss
    critic_optimizer: str = "adam"
    tune_critic_vectors: bool = True


@dataclass(frozen=True)
class EditSchedules:
    """The three models that edit search consults."""

    lexicon: Schedule
    filler: Schedule
    critic: Schedule


@dataclass(frozen=True)
class RewriterSettings:
    """Those of notebook 09."""

    schedule: Schedule
    chat_model: str
    compared: int  # how many sentences each system rewrites live


@dataclass(frozen=True)
class BaselineSettings:
    """Those of notebooks 10 and 11."""

    schedules: dict[str, Schedule]
    live: tuple[str, ...] | None = None  # the models to train; None trains them all
    words: int = 4000
    width: int = 128
    hidden: int = 256
    translated: int = 6000  # training sentences, for BST

    def trains(self, name: str, also: Sequence[str] = ()) -> bool:
        """Whether this model, or the system that it is a part of, is to be trained."""
        return self.live is None or name.split(":")[0] in (*self.live, *also)


@dataclass(frozen=True)
class Profile:
    name: str
    bert: str
    adapter_rank: int | None  # None fine-tunes every weight
    classifier: Schedule
    cnn: Schedule
    ac_mlm: Schedule
    soft_sampling: Schedule
    vae: VAESettings
    editing: EditSchedules
    rewriter: RewriterSettings
    baselines: BaselineSettings
    scored: int | None  # how many dev or test sentences the judges see; None for all
    takes: str  # the whole course, in words
    seeds: int = 3  # for each row of the VAE's study
    eta: float = 1.0  # Eq. 10
    tau: float = 0.5  # Eq. 11
    attention_bar: float = 1.5  # at transfer, mask above this multiple of the mean attention
    nudge: float = 0.25  # of the learning rate, on own data whose labels a shipped model knows
    whole_corpus: bool = False  # Li et al.'s full training files, not the public subsets


BERT_BASE = "google-bert/bert-base-uncased"
BART_BASE = "facebook/bart-base"
BART_LARGE = "facebook/bart-large-cnn"  # under the shipped rewriter
BART_RANK = 16
_SMALL_CHAT, _CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"
LARGE_CHAT = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
TRANSLATOR = "google-t5/t5-small"  # notebook 11's
_LONG = Schedule(epochs=1, max_steps=None, batch_size=32, learning_rate=1e-3)
_SHORT = Schedule(epochs=1, max_steps=60, batch_size=16, learning_rate=3e-3)
_BASELINE_RUNS = {  # steps on smoke, quick and full; batch size; learning rate. Chosen on Yelp dev
    "Autoencoder": (200, 640, 1280, 128, 8e-3),
    "DeleteOnly": (100, 300, 1500, 128, 3e-3),
    "DeleteAndRetrieve": (100, 300, 1500, 128, 3e-3),
    "StyleEmbedding": (200, 1200, 2000, 64, 6e-3),
    "MultiDecoder": (200, 1200, 2000, 64, 6e-3),
    "Sweep": (200, 1200, 2000, 64, 6e-3),
    "Conditional autoencoder": (300, 1500, 2500, 64, 6e-3),
    "CrossAligned": (40, 300, 800, 32, 1e-3),
    "Classifier": (100, 800, 800, 64, 5e-3),
    "CtrlGen": (80, 500, 800, 32, 2e-3),
    "Language model": (60, 300, 1000, 128, 3e-3),
    "LM": (40, 400, 500, 32, 1e-3),
    "LM+Classifier": (40, 400, 600, 32, 1e-3),
    "CycledReinforce: attention": (60, 600, 600, 128, 1e-2),
    "CycledReinforce: imitation": (100, 400, 900, 128, 3e-3),
    "CycledReinforce": (20, 100, 200, 64, 3e-4),
    "BST: translator": (60, 300, 700, 64, 3e-3),
    "BST": (40, 300, 500, 32, 2e-3),
}
_LIVE = (
    *("Autoencoder", "DeleteOnly", "MultiDecoder"),
    *("Conditional autoencoder", "Classifier", "CrossAligned", "CtrlGen"),
)


def _baseline_schedules(column: int, times: int = 1, epochs: int = 100) -> dict[str, Schedule]:
    return {
        name: Schedule(epochs, times * steps[column], batch_size, learning_rate)
        for name, (*steps, batch_size, learning_rate) in _BASELINE_RUNS.items()
    }


PROFILES = {
    profile.name: profile
    for profile in (
        Profile(
            "smoke",
            bert="google/bert_uncased_L-2_H-128_A-2",
            adapter_rank=8,
            classifier=Schedule(epochs=6, max_steps=200, batch_size=64, learning_rate=5e-3),
            cnn=Schedule(epochs=4, max_steps=100, batch_size=64, learning_rate=5e-3),
            ac_mlm=Schedule(epochs=4, max_steps=120, batch_size=32, learning_rate=5e-3),
            soft_sampling=Schedule(epochs=2, max_steps=40, batch_size=32, learning_rate=3e-3),
            vae=VAESettings(
                schedule=Schedule(epochs=8, max_steps=125, batch_size=32, learning_rate=1e-2),
                critic=Schedule(epochs=4, max_steps=60, batch_size=64, learning_rate=5e-3),
                pace=40,
            ),
            editing=EditSchedules(
                lexicon=Schedule(epochs=12, max_steps=150, batch_size=128, learning_rate=2e-2),
                filler=Schedule(epochs=2, max_steps=60, batch_size=32, learning_rate=5e-3),
                critic=Schedule(epochs=2, max_steps=60, batch_size=32, learning_rate=5e-3),
            ),
            rewriter=RewriterSettings(replace(_LONG, max_steps=3, batch_size=4), _SMALL_CHAT, 4),
            baselines=BaselineSettings(_baseline_schedules(0), _LIVE, 400, 32, 64, translated=200),
            scored=16,
            seeds=1,
            takes="about 6 minutes on two CPU cores",
        ),
        Profile(
            "quick",
            bert=BERT_BASE,
            adapter_rank=8,
            classifier=Schedule(epochs=10, max_steps=1300, batch_size=128, learning_rate=1e-2),
            cnn=Schedule(epochs=5, max_steps=800, batch_size=64, learning_rate=5e-3),
            ac_mlm=Schedule(epochs=2, max_steps=160, batch_size=16, learning_rate=1e-3),
            soft_sampling=Schedule(epochs=1, max_steps=50, batch_size=16, learning_rate=1e-3),
            vae=VAESettings(
                schedule=Schedule(epochs=10, max_steps=1000, batch_size=64, learning_rate=5e-3),
                critic=Schedule(epochs=5, max_steps=1300, batch_size=64, learning_rate=3e-3),
                pace=5,
            ),
            editing=EditSchedules(
                lexicon=Schedule(epochs=20, max_steps=500, batch_size=256, learning_rate=2e-2),
                filler=Schedule(epochs=1, max_steps=100, batch_size=16, learning_rate=2e-3),
                critic=Schedule(epochs=1, max_steps=60, batch_size=16, learning_rate=2e-3),
            ),
            rewriter=RewriterSettings(replace(_SHORT, max_steps=40), _CHAT, compared=20),
            # The epochs limit only the starter corpus, which any more would teach by heart.
            baselines=BaselineSettings(_baseline_schedules(1, epochs=12), _LIVE, translated=2000),
            scored=200,
            takes="about half an hour on two CPU cores without bf16",
        ),
        Profile(
            "gpu",  # the papers' recipes and sizes, for about one epoch of the public subsets
            bert=BERT_BASE,
            adapter_rank=None,
            classifier=Schedule(epochs=10, max_steps=1300, batch_size=128, learning_rate=1e-2),
            cnn=Schedule(epochs=5, max_steps=2600, batch_size=64, learning_rate=3e-3),
            ac_mlm=Schedule(epochs=3, max_steps=4000, batch_size=32, learning_rate=2e-5),
            soft_sampling=Schedule(epochs=2, max_steps=800, batch_size=32, learning_rate=2e-5),
            vae=VAESettings(
                schedule=Schedule(epochs=10, max_steps=1280, batch_size=128, learning_rate=3e-3),
                critic=Schedule(epochs=5, max_steps=2560, batch_size=64, learning_rate=1e-3),
                pace=4,
                width=300,
                written=None,
                hidden=200,
            ),
            editing=EditSchedules(
                lexicon=Schedule(epochs=20, max_steps=1500, batch_size=256, learning_rate=2e-2),
                filler=Schedule(epochs=3, max_steps=800, batch_size=32, learning_rate=5e-5),
                critic=Schedule(epochs=3, max_steps=600, batch_size=32, learning_rate=5e-5),
            ),
            rewriter=RewriterSettings(_LONG, _CHAT, compared=100),
            baselines=BaselineSettings(_baseline_schedules(2)),
            scored=None,
            takes="an estimated hour on a T4 GPU, and many hours without one",
        ),
        Profile(
            "full",
            bert=BERT_BASE,
            adapter_rank=8,
            classifier=Schedule(epochs=10, max_steps=1300, batch_size=128, learning_rate=1e-2),
            cnn=Schedule(epochs=5, max_steps=2600, batch_size=64, learning_rate=3e-3),
            ac_mlm=Schedule(epochs=3, max_steps=900, batch_size=32, learning_rate=1e-3),
            soft_sampling=Schedule(epochs=2, max_steps=100, batch_size=32, learning_rate=5e-4),
            vae=VAESettings(
                schedule=Schedule(epochs=10, max_steps=2560, batch_size=64, learning_rate=5e-3),
                critic=Schedule(epochs=5, max_steps=2560, batch_size=64, learning_rate=3e-3),
                pace=2,
            ),
            editing=EditSchedules(
                lexicon=Schedule(epochs=20, max_steps=1500, batch_size=256, learning_rate=2e-2),
                filler=Schedule(epochs=3, max_steps=640, batch_size=32, learning_rate=1e-3),
                critic=Schedule(epochs=3, max_steps=560, batch_size=32, learning_rate=1e-3),
            ),
            rewriter=RewriterSettings(_LONG, _CHAT, compared=100),
            baselines=BaselineSettings(_baseline_schedules(2)),
            scored=None,
            takes="about 90 minutes on two CPU cores without bf16",
        ),
        Profile(
            "paper",
            bert=BERT_BASE,
            adapter_rank=None,
            classifier=Schedule(epochs=10, max_steps=None, batch_size=64, learning_rate=1e-3),
            cnn=Schedule(epochs=3, max_steps=None, batch_size=64, learning_rate=1e-3),
            ac_mlm=Schedule(epochs=10, max_steps=None, batch_size=32, learning_rate=2e-5),
            soft_sampling=Schedule(epochs=6, max_steps=None, batch_size=32, learning_rate=2e-5),
            vae=VAESettings(  # section 4.2, which gives no number of epochs
                schedule=Schedule(epochs=3, max_steps=None, batch_size=32, learning_rate=1e-3),
                critic=Schedule(epochs=3, max_steps=None, batch_size=32, learning_rate=1e-3),
                pace=1,
                vectors="glove",
                width=300,
                written=None,
                hidden=200,
                rescale=False,
                blur=0.0,
                beta=0.5,
                critic_from=0,
                critic_optimizer="adabound",
                tune_critic_vectors=False,
            ),
            editing=EditSchedules(
                lexicon=Schedule(epochs=3, max_steps=None, batch_size=256, learning_rate=2e-2),
                filler=Schedule(epochs=3, max_steps=None, batch_size=32, learning_rate=2e-5),
                critic=Schedule(epochs=2, max_steps=None, batch_size=32, learning_rate=2e-5),
            ),
            rewriter=RewriterSettings(replace(_LONG, epochs=2), LARGE_CHAT, compared=100),
            baselines=BaselineSettings(
                _baseline_schedules(2, times=20),
                words=10_000,
                width=256,
                hidden=512,
                translated=400_000,
            ),
            scored=None,
            takes="hours on a GPU, and weeks without one",
            whole_corpus=True,
        ),
    )
}


# On the leaderboard, `full` gives each BERT that is not shipped a shorter run.
UNSHIPPED = replace(
    PROFILES["full"],
    ac_mlm=Schedule(epochs=3, max_steps=200, batch_size=32, learning_rate=1e-3),
    soft_sampling=Schedule(epochs=2, max_steps=64, batch_size=32, learning_rate=8e-4),
)


FEW = 1000  # sentences


def for_own_data(profile: Profile, sentences: int, fine_tuning: bool) -> Profile:
    """`profile` for a user's corpus. A model that already knows its labels is only nudged."""

    def fitted(schedule: Schedule, passes: int | None = None) -> Schedule:
        size = min(schedule.batch_size, max(16, sentences // 50))  # few sentences, yet many steps
        if not (fine_tuning and passes):
            return replace(schedule, batch_size=size)
        rate = schedule.learning_rate * profile.nudge
        return replace(schedule, epochs=passes, batch_size=size, learning_rate=rate)

    filler, critic = profile.editing.filler, profile.editing.critic
    if profile.name == "quick":  # here they are the product, and not a lesson
        filler = critic = Schedule(epochs=3, max_steps=120, batch_size=16, learning_rate=1e-3)
    soft = fitted(profile.soft_sampling, passes=1)
    if fine_tuning and sentences < FEW:  # a CNN that has read so little is a poor critic
        soft = replace(soft, max_steps=max(1, sentences // 50))
    return replace(
        profile,
        classifier=fitted(profile.classifier, passes=2),
        cnn=fitted(profile.cnn),
        soft_sampling=soft,
        editing=EditSchedules(
            lexicon=fitted(profile.editing.lexicon, passes=3),
            filler=fitted(filler, passes=1),
            critic=fitted(critic, passes=1),
        ),
        vae=replace(
            profile.vae,
            schedule=fitted(profile.vae.schedule),
            critic=fitted(profile.vae.critic),
            min_count=2 if sentences < 20_000 else profile.vae.min_count,
        ),
        scored=min(100, profile.scored) if profile.scored else 1000,
    )


@dataclass(frozen=True)
class Thresholds:
    """The salience that an n-gram needs to be a marker."""

    frequency: float  # by Eq. 1 alone
    fusion: float  # after Eq. 6


MARKER_THRESHOLDS = {
    # The authors fuse near 15; on dev, 60 keeps more content.
    "yelp": Thresholds(frequency=15.0, fusion=60.0),
    "amazon": Thresholds(frequency=6.5, fusion=5.0),
    "starter": Thresholds(frequency=5.0, fusion=5.0),
    "own": Thresholds(frequency=8.0, fusion=8.0),
}
