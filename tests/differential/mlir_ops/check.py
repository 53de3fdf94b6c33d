"""Runs probes through silad in several ways, and compares the results with the oracles'."""

import os
import zlib
from dataclasses import dataclass
from unittest import mock

import numpy as np

import silad
from tests.differential.mlir_ops import upstream
from tests.differential.mlir_ops.batch import Batch, Trial

BATCH_SIZE = 16


@dataclass(frozen=True)
class Way:
    name: str
    printer: tuple[str, ...] | None
    """The options with which `mlir-opt` prints the text first."""
    constants: bool = False
    optimize: bool = True

    def prepared(self, trial):
        """Each row of constants takes code of its own, so there are few."""
        is_small = all(not type.container for type in trial.probe.arguments)
        return trial.first(8 if is_small else 1) if self.constants else trial

    def run(self, trials):
        batch = Batch([self.prepared(trial) for trial in trials])
        text = batch.text(constants=self.constants, for_mlir_19=self.printer is not None)
        if self.printer is not None:
            text = upstream.printed(text, *self.printer)
        switches = {"SILAD_CACHE": "off", "SILAD_CHECK_LEAKS": "1"}
        with mock.patch.dict(os.environ, switches, SILAD_NO_OPTIMIZE=str(int(not self.optimize))):
            return batch.run(silad.loads(text, "mlir")["batch"])


AS_WRITTEN = Way("as written", None)
WAYS = (
    AS_WRITTEN,
    Way("generic form, not optimized", ("--mlir-print-op-generic",), optimize=False),
    Way("custom form, on constants", ("--mlir-print-debuginfo",), constants=True),
)


def _lowered_upstream(trials):
    batch = Batch(trials)
    with upstream.compiled(batch.text(for_mlir_19=True)) as function:
        return batch.run(function)


def each_outcome(run, trials):
    """Each trial's results, or the error that it causes by itself."""
    try:
        return dict(zip(trials, run(trials))) if trials else {}
    except (silad.SiladError, upstream.UpstreamError) as error:
        if len(trials) == 1:
            return {trials[0]: error}
    middle = len(trials) // 2
    return each_outcome(run, trials[:middle]) | each_outcome(run, trials[middle:])


def _ask(oracle, trial):
    with np.errstate(all="ignore"):
        rows = [oracle.function(*row) for row in list(zip(*trial.arguments)) or [()]]
        columns = zip(*rows) if len(trial.probe.results) > 1 else [rows]
        return [type.holding(x) for x, type in zip(columns, trial.probe.results)]


def _agree(probe, got, wanted):
    """For each row. The error of a complex number is measured against its larger part."""
    wanted = wanted[: len(got)]
    same = got == wanted
    if got.dtype.kind != "i":
        got, wanted = (np.stack([x.real, x.imag]) for x in (got, wanted))
        size = np.nan_to_num(abs(wanted)).max(axis=0)
        with np.errstate(all="ignore"):
            ulp = 2 * np.spacing(size / 2)
            same = (got == wanted) | (abs(got - wanted) <= probe.ulps * ulp)
        if probe.signed_zeros and not probe.ulps:
            same &= np.signbit(got) == np.signbit(wanted)
        same = (same | np.isnan(got) & np.isnan(wanted)).all(axis=0)
    return same.reshape(len(same), -1).all(axis=1)


def _disagreement(trial, got, wanted):
    if isinstance(got, Exception):
        return f"{type(got).__name__}: {got}"
    answers = [wanted, _ask(trial.probe.besides, trial)] if trial.probe.besides else [wanted]
    verdicts = [[_agree(trial.probe, *pair) for pair in zip(got, answer)] for answer in answers]
    wrong = np.flatnonzero(~np.any(np.all(verdicts, axis=1), axis=0))
    if not len(wrong):
        return None

    def show(columns, row):
        return ", ".join(str(column[row].tolist()) for column in columns)

    return f"{len(wrong)} rows differ" + "".join(
        f"\n    ({show(trial.arguments, row)}) gives {show(got, row)}, "
        f"not {' or '.join(show(answer, row) for answer in answers)}"
        for row in wrong[:3]
    )


def draw(probe, seed):
    """A probe's arguments do not depend on which others run."""
    random = np.random.default_rng([seed, zlib.crc32(str(probe).encode())])
    return Trial(probe, probe.draw(probe.arguments, random))


def faults(probes, seed, ways=WAYS):
    """Describes each way in which a probe goes wrong."""
    for start in range(0, len(probes), BATCH_SIZE):
        trials = [draw(probe, seed) for probe in probes[start : start + BATCH_SIZE]]
        wanted = each_outcome(_lowered_upstream, [t for t in trials if not t.probe.instead])
        wanted |= {t: _ask(t.probe.instead, t) for t in trials if t.probe.instead}
        for trial in [t for t in trials if isinstance(wanted[t], Exception)]:
            trials.remove(trial)
            yield f"{trial.probe}\n  upstream: {wanted[trial]}"
        for way in ways:
            fit = [t for t in trials if way.printer is None or not t.probe.is_newer]
            for trial, got in each_outcome(way.run, fit).items():
                if text := _disagreement(trial, got, wanted[trial]):
                    yield f"{trial.probe}\n  {way.name}: {text}"
