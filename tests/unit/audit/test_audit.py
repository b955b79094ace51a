"""The audit against faults that are planted behind a sound mechanism's unchanged claim."""

import math
from dataclasses import replace

import numpy as np
import pytest
import surveys
import torch
from scipy.stats import binom, binomtest
from transformers import BartConfig

from dpsize_lib import audit as auditing
from dpsize_lib.audit import audit
from dpsize_lib.audit.exact import exact_checks
from dpsize_lib.audit.game import epsilon_bound, play_game
from dpsize_lib.cli import main
from dpsize_lib.commands.mechanism import VIOLATED
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.mechanisms import Guarantee, create_mechanism
from dpsize_lib.mechanisms.baselines.controls import ControlSettings
from dpsize_lib.mechanisms.guarantee import NO_NOISE
from dpsize_lib.mechanisms.models.dp_bart import DPBartSettings
from dpsize_lib.mechanisms.models.dp_prompt import DPPromptSettings
from dpsize_lib.mechanisms.models.gaussian import analytic_sigma, gaussian_epsilon
from dpsize_lib.mechanisms.words.diffractor import Diffractor, DiffractorSettings
from dpsize_lib.report.tables.audit import audit_verdicts


def violated(mechanism, trials=2000):
    """Return the names of the checks that find a violation, in an audit that has some power."""
    checks = audit(mechanism, AuditSettings(trials=trials))
    assert set(checks["verdict"]) <= {"violated", "not refuted", "inconclusive"}
    assert set(checks["verdict"]) != {"inconclusive"}
    return set(checks.loc[checks["verdict"] == "violated", "check"])


def posing_as(sound, faulty):
    """Return the faulty mechanism with the claims of the sound one."""
    for claim in ("guarantee", "distance", "audit_pairs"):
        if hasattr(sound, claim):
            setattr(faulty, claim, getattr(sound, claim))
    return faulty


def diffractor(epsilon=0.5, **settings):
    return create_mechanism(DiffractorSettings(**settings), epsilon)


def prompt(models, epsilon=0.25, **settings):
    settings = {"max_new_tokens": 8, "batch_size": 500, "prompt": "{text}"} | settings
    return create_mechanism(DPPromptSettings(model=models.t5, **settings), epsilon)


@pytest.fixture
def base_sized(tmp_path):
    """Return DP-BART at the size of bart-base. The exact checks need no weights."""
    BartConfig(d_model=768).save_pretrained(tmp_path)
    return create_mechanism(DPBartSettings(model=str(tmp_path)), 500)


def exact(mechanism):
    """Return the exact checks that need no pair of texts, by name."""
    return {check.check: check for check in exact_checks(mechanism, [], 0.002, np.random.default_rng(0))}


@pytest.mark.parametrize("stop_words", ["perturb", "mask", "random"])
@pytest.mark.parametrize(("epsilon", "unknown_words"), [(0.5, "mask"), (3, "random")])
def test_sound_diffractor_is_not_refuted(epsilon, unknown_words, stop_words):
    assert not violated(diffractor(epsilon, unknown_words=unknown_words, stop_words=stop_words))


@pytest.mark.parametrize("sampling", ["recentered", "clipped", "normalized"])
def test_sound_dp_prompt_is_not_refuted(models, sampling):
    assert not violated(prompt(models, sampling=sampling), trials=1000)


@pytest.mark.parametrize("chunks", [1, 2])
def test_sound_dp_bart_is_not_refuted(models, chunks):
    settings = DPBartSettings(model=models.bart, max_length=5, batch_size=500, chunks=chunks)
    assert not violated(create_mechanism(settings, 1), trials=1000)


def test_redaction_is_not_refuted_at_epsilon_zero():
    assert not violated(create_mechanism(ControlSettings(type="redact"), None))


def test_the_bounds_come_close_to_a_sound_claim(base_sized):
    checks = audit(diffractor(1)).set_index(["check", "subject"])
    assert checks.loc[("log-ratio", "pair 1"), ["claimed", "lower_bound"]].tolist() == pytest.approx([1, 1])
    assert 0.7 < checks.loc[("game", "pair 1"), "lower_bound"] < 1
    assert [check.verdict for check in exact(base_sized).values()] == ["not refuted"] * 2
    assert 495 < exact(base_sized)["noise scale"].lower_bound < 500


def test_a_tenth_of_the_noise_is_flagged(base_sized):
    assert violated(posing_as(diffractor(0.5), diffractor(5))) == {"game", "log-ratio"}
    base_sized.sigma /= 10
    assert exact(base_sized)["noise scale"].verdict == "violated"


def test_top_k_is_flagged(models):
    faulty = posing_as(prompt(models), prompt(models, top_k=5))
    assert violated(faulty, trials=1000) == {"game", "log-ratio"}


def test_unknown_words_that_pass_through_are_flagged():
    assert violated(posing_as(diffractor(), diffractor(unknown_words="keep"))) == {"game"}


def test_an_output_length_tied_to_the_input_is_flagged(models):
    assert violated(posing_as(prompt(models), prompt(models, cap_from_input=True)), trials=1000) == {"game"}


@pytest.mark.parametrize(("axis", "shared"), [(1, "positions"), (2, "dimensions"), (0, "texts")])
def test_shared_noise_is_flagged(base_sized, axis, shared):
    def release(states, rng):
        shape = [1 if number == axis else size for number, size in enumerate(states.shape)]
        return states.clamp(-0.1, 0.1) + torch.from_numpy(rng.normal(scale=base_sized.sigma, size=shape))

    base_sized.release = release
    check = exact(base_sized)["noise covariance"]
    assert (check.verdict, check.lower_bound) == ("violated", math.inf)
    assert shared in check.evidence


def test_the_textbook_formula_is_flagged_at_epsilon_500(base_sized):
    base_sized.sigma = base_sized.sensitivity * math.sqrt(2 * math.log(1.25 / 1e-5)) / 500
    check = exact(base_sized)["noise scale"]
    assert check.verdict == "violated"
    assert check.lower_bound == pytest.approx(5765, rel=0.01)


def test_a_clip_wider_than_claimed_is_flagged(base_sized):
    base_sized.settings = base_sized.settings.model_copy(update={"clip": (-0.1, 0.11)})
    assert exact(base_sized)["noise scale"].verdict == "violated"


@pytest.mark.parametrize("epsilon", [0.1, 3, 500])
def test_epsilon_from_noise_inverts_the_calibration(epsilon):
    assert gaussian_epsilon(analytic_sigma(epsilon, 1e-5, 1), 1e-5) == pytest.approx(epsilon, rel=1e-6)


def test_the_bound_is_clopper_pearsons_and_holds_with_its_confidence():
    low = binomtest(80, 100).proportion_ci(0.95).low
    high = binomtest(10, 100).proportion_ci(0.95).high
    assert epsilon_bound(np.array(80), np.array(10), 100, 0.1, 0.05) == pytest.approx(
        math.log((low - 0.1) / high)
    )

    hits, false_hits = np.meshgrid(np.arange(101), np.arange(101))
    too_high = epsilon_bound(hits, false_hits, 100, 0, 0.05) > math.log(3)
    assert 0 < (binom.pmf(hits, 100, 0.6) * binom.pmf(false_hits, 100, 0.2))[too_high].sum() <= 0.05


class TextOnly:
    """Says the truth with probability `leak` and otherwise random words, and exposes nothing else."""

    shard_size = 1000

    def __init__(self, leak, claim):
        self.leak = leak
        self.claim = claim

    def guarantee(self):
        return self.claim

    def provenance(self):
        return {}

    def rewrite(self, texts, rng):
        return [
            text if rng.random() < self.leak else " ".join(map(str, rng.integers(500, size=4)))
            for text in texts
        ]


def game(mechanism, seed=0, trials=4000):
    return play_game(mechanism, ("yes", "no"), "", trials, 0.05, np.random.SeedSequence(seed))


def test_delta_is_subtracted():
    claim = Guarantee("approximate", "document", 0.1, 0.2, 0.1)
    assert game(TextOnly(0.2, claim)).verdict == "not refuted"
    assert game(TextOnly(0.2, replace(claim, delta=0.1))).verdict == "violated"


def test_choosing_among_many_events_finds_nothing_in_pure_noise():
    mechanism = TextOnly(0, Guarantee("pure", "document", 0, 0, 0))
    assert sum(game(mechanism, seed, trials=400).verdict == "violated" for seed in range(20)) <= 2


def test_a_full_leak_shows_the_reachable_bound():
    check = game(TextOnly(1, Guarantee("pure", "document", 50, 0, 50)))
    rate = 0.025 ** (1 / 2000)
    assert check.lower_bound == check.reachable == pytest.approx(math.log(rate / (1 - rate)))
    assert check.verdict == "inconclusive"


def test_a_class_that_overspends_beyond_the_games_reach_is_caught_at_a_small_budget(capsys):
    def status(*options):
        try:
            main(["audit", "--mechanism=surveys:Lottery", "--epsilon=8", "--trials=2000", *options])
        except SystemExit as stop:
            return stop.code
        return 0

    assert status("--set=spends=3") == 3
    assert "at budget 1" in capsys.readouterr().out
    assert status() == 0
    assert status("--trials=8") == 4
    assert "Lottery-8: inconclusive" in capsys.readouterr().out


@pytest.mark.parametrize(("claims", "budgets"), [(True, [8, 1]), (False, [8])])
def test_a_class_is_built_once_per_budget_and_only_a_claim_gets_the_small_one(
    capsys, monkeypatch, claims, budgets
):
    built = []
    build = surveys.Lottery.__init__

    def counting(self, epsilon):
        built.append(epsilon)
        build(self, epsilon)

    monkeypatch.setattr(surveys.Lottery, "__init__", counting)
    if not claims:
        monkeypatch.setattr(surveys.Lottery, "guarantee", lambda _: NO_NOISE)
    main(["audit", "--mechanism=surveys:Lottery", "--epsilon=8", "--trials=400"])
    assert built == budgets
    assert ("at budget 1" in capsys.readouterr().out) == claims


def test_the_command_gives_a_verdict_and_an_exit_status(capsys, monkeypatch):
    command = ["audit", "--mechanism=diffractor", "--epsilon=0.5", "--trials=1000"]
    main(command)
    shown = capsys.readouterr().out
    assert shown.endswith("diffractor-0.5: not refuted.\n")
    assert "proved" not in shown

    monkeypatch.setattr(Diffractor, "rewrite", lambda self, texts, rng: list(texts))
    with pytest.raises(SystemExit) as stop:
        main([*command, "--pair", "Qzxv", "Wvbn"])
    shown = capsys.readouterr().out
    assert (stop.value.code, shown.splitlines()[-1]) == (VIOLATED, "diffractor-0.5: violated.")
    assert "qzxv" not in shown.lower()


class Coin(TextOnly):
    """Randomised response on whether the text is "yes", with the true epsilon `leak`."""

    def rewrite(self, texts, rng):
        honest = rng.random(len(texts)) < 1 / (1 + math.exp(-self.leak))
        return [
            "yes" if (text.lower() == "yes") == is_honest else "no"
            for text, is_honest in zip(texts, honest, strict=True)
        ]


def test_a_quick_mechanism_that_spends_twice_its_claim_is_caught():
    mechanism = Coin(0.4, Guarantee("pure", "document", 0.2))
    assert set(audit(mechanism, AuditSettings(trials=400))["verdict"]) == {"not refuted"}
    assert "violated" in set(audit(mechanism, AuditSettings(pairs=[("yes", "no")]))["verdict"])


@pytest.mark.parametrize(("seconds_per_text", "trials"), [(1e-4, 20_000), (4e-3, 2000), (1, 400)])
def test_the_trials_fill_the_budget_of_time(seconds_per_text, trials, monkeypatch):
    clock = [0.0]

    class Slow(Coin):
        def rewrite(self, texts, rng):
            if clock[0] == 0:
                clock[0] += 100  # the first call loads a model
            clock[0] += seconds_per_text * len(texts)
            return texts

    monkeypatch.setattr(auditing.time, "perf_counter", lambda: clock[0])
    assert auditing._affordable_trials(Slow(1, None), [("a", "b")] * 3, 60) == trials


def test_the_stated_power_is_the_games():
    claim = Guarantee("pure", "document", 1)
    checks = audit(Coin(1, claim), AuditSettings(trials=400, pairs=[("yes", "no")], confidence=0.85))
    smallest = checks["detectable"].item()
    [sentence] = audit_verdicts(checks.assign(variant="v"), with_power=True)
    assert sentence.startswith("v: not refuted. With 400 trials")
    assert f"an epsilon of {math.ceil(100 * smallest) / 100:.2f} where 1 is claimed" in sentence
    caught = [game(Coin(smallest, claim), seed, 400).verdict == "violated" for seed in range(60)]
    assert binomtest(sum(caught), 60, 0.8).pvalue > 0.01
    checks = audit(Coin(1, Guarantee("pure", "document", 50)), AuditSettings(trials=400))
    assert "no power to find any violation" in audit_verdicts(checks.assign(variant="v"), with_power=True)[0]
