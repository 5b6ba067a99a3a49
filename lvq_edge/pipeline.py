"""From a Dataset to a finished model. The command line and `lvq_edge.train` both come here."""

from typing import NamedTuple

from msgspec.structs import replace

from lvq_edge.calibrate.holdout import calibrate_as_planned, plan_calibration
from lvq_edge.config import TrainConfig
from lvq_edge.data.dataset import Dataset
from lvq_edge.data.splitting import split
from lvq_edge.export.budget import Budget
from lvq_edge.quantize.candidate import TrainingSet, final_fit
from lvq_edge.quantize.record import recorded
from lvq_edge.saved.calibration import Targets
from lvq_edge.saved.model import SavedModel
from lvq_edge.search.distillation import DISTILLED_NOTE, can_distil, distil
from lvq_edge.search.frontend import front_end_for
from lvq_edge.search.optimiser import Progress, search
from lvq_edge.search.space import Space
from lvq_edge.training.choices import resolve
from lvq_edge.training.parallel import cluster, one_blas_thread


class Outcome(NamedTuple):
    model: SavedModel
    dataset: Dataset  # as the classifier saw it: the rows of a table, or the windows
    notes: list[str]  # what the user should know of the choices that were made


def train(
    dataset: Dataset, config: TrainConfig, report: Progress = lambda share, text: None
) -> Outcome:
    targets = targets_of(config)
    with cluster(config.scheduler), one_blas_thread():
        # The front end offers its features: a table's columns, or those of a recording's windows.
        front_end = front_end_for(dataset, config)
        dataset = front_end.dataset
        report(0, f"{len(dataset.labels):,} {front_end.unit}s")

        # Split: rows to calibrate on are set aside first, and the rest is cut into folds.
        plan = plan_calibration(dataset, targets)
        rows = dataset.take(plan.holdout.train)
        folds = split(rows, front_end.folds)

        # The budget covers every stage, so it counts the front end and the rules too.
        stages = front_end.attach, plan.attach_worst_case
        budget = Budget(config.target, config.flash, config.cycles, stages)
        space = Space(
            resolve(config.hyperparameters(), rows), budget, not targets, folds.independent
        )

        # Select the features, then search for the classifier behind them.
        selection = front_end.select(rows, folds, space, targets.rejects_outliers)
        examples = TrainingSet.of(selection.dataset)
        found = search(selection.dataset, selection.split, selection.space, examples, report)

        # Distillation adds synthetic rows for the winner to learn.
        winner, notes = found.ranked[0], [*dataset.notes, *selection.notes, *found.notes]
        if found.held_out and can_distil(selection.space, examples, len(rows.labels)):
            winner, examples = distil(found.ranked, examples, selection.dataset, folds)
            notes.append(DISTILLED_NOTE)

        # Fit the winner on all rows, quantise it, and lay the tables out for the budget.
        trained, fixed = final_fit(winner, examples)
        fixed = found.space.budget.fitted(fixed)

        real = TrainingSet.of(selection.dataset, augmented=False)
        model = recorded(
            fixed,
            trained,
            real.rows,
            real.columns,
            label_column=dataset.label_column,
            target=config.target,
            flash_budget=config.flash,
            cycle_budget=config.cycles,
            held_out=found.held_out,
            tried=list(found.tried),
            time_step=dataset.time_step,
        )
        model = replace(model, fixed=front_end.attach(fixed))

        # Calibrate the reject rules and the conformal sets.
        model = calibrate_as_planned(model, dataset, plan)
    return Outcome(model, dataset, notes)


def targets_of(config: TrainConfig) -> Targets:
    given = {name: getattr(config, name) for name in Targets.__struct_fields__}
    given["positive"] = config.positive if config.false_positive_rate else None
    return Targets(**given)
