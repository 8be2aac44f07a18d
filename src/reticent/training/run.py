"""A training run, from located records to a saved adapter."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from reticent.console import count, log, root_logger_untouched
from reticent.models.batching import Budget
from reticent.models.loading import Network, context_length
from reticent.models.tokens import Tokens
from reticent.prompts.layout import Layout
from reticent.records import Record
from reticent.runs.team import Team
from reticent.tables.arms import Arms
from reticent.training import forgetting
from reticent.training.adapter import save_adapter, save_model, trainable
from reticent.training.dropout import Masks
from reticent.training.examples import Encoder
from reticent.training.gradients import Gradients
from reticent.training.loop import Loop, Plan
from reticent.training.losses import Frozen
from reticent.training.options import FORGETTING, TrainingOptions
from reticent.training.sft import sft_plan, usable_records


@dataclass(frozen=True)
class Job:
    """What to train, on what, and where the adapter and the checkpoint go."""

    arms: Arms
    forgotten: Sequence[Record]
    network: Network
    base_name: str
    tokens: Tokens
    layout: Layout
    options: TrainingOptions
    batch_tokens: int | None
    out: Path
    checkpoint: Path


def run_training(job: Job) -> dict[str, Any]:
    """Train, save the adapter, and return the figures of the summary."""
    options, members = job.options, job.arms.members
    encoder = Encoder(
        job.tokens, job.layout, options, min(options.max_tokens, context_length(job.network.config))
    )
    records, shortened = usable_records(members, encoder)
    plan = sft_plan(records, job.arms.holdout, encoder)
    warnings = _warnings(job, len(members) - len(records), shortened, bool(plan.validation))
    for warning in warnings:
        log.warning("%s", warning)
    Team().join()
    accelerator = Accelerator(cpu=job.network.device.type == "cpu", device_placement=False)
    figures: dict[str, Any] = {}
    with trainable(job.network, options) as network:
        masks = Masks(network, 0.0 if options.method == "dpo" else options.lora_dropout, options.seed)
        parts = network, masks, accelerator, Budget.for_device(network.device, job.batch_tokens)
        if options.method == "dp":
            with root_logger_untouched():
                from reticent.training import dp

            plan, mechanism = dp.dp_plan(dp.units_of(records, options.unit), plan, encoder)
            state = Loop(dp.PrivateGradients(*parts, mechanism), options).run(plan, job.checkpoint)
            figures["privacy"] = dp.guarantee(mechanism, options, state.step, records)
        else:
            plan = _with_forgetting(plan, job, network, encoder) if options.method in FORGETTING else plan
            state = Loop(Gradients(*parts), options).run(plan, job.checkpoint)
        trained = sum(weight.numel() for weight in network.parameters() if weight.requires_grad)
        # A 4-bit weight holds two numbers in each of its bytes.
        total = sum(
            weight.numel() * (2 if hasattr(weight, "quant_state") else 1) for weight in network.parameters()
        )
        figures["parameters"] = {"trained": trained, "base": total if options.full else total - trained}
        if accelerator.is_main_process and options.full:
            save_model(network, job.tokens.tokenizer, job.out, job.checkpoint.parent)
        elif accelerator.is_main_process:
            save_adapter(network, job.base_name, job.out)
    counts = {"records": len(records), "holdout": len(job.arms.holdout), "shortened": shortened}
    counts |= {"skipped": job.arms.skipped + len(members) - len(records), "forgotten": len(job.forgotten)}
    return figures | {
        "counts": counts | {"spans": sum(len(record.spans) for record in records)},
        "steps": state.step,
        "stopped_early": state.step < plan.steps,
        "kept_step": state.checks[state.best_check]["step"] if state.best else state.step,
        "training_loss": [round(loss, 5) for loss in state.losses],
        "validation": state.checks,
        "warnings": [*job.arms.warnings, *warnings],
    }


def _with_forgetting(task: Plan, job: Job, network: Network, encoder: Encoder) -> Plan:
    options, frozen = job.options, Frozen(network)
    if options.method == "dpo":
        return forgetting.plan_of(
            forgetting.dpo_pairs(job.forgotten, encoder), frozen.dpo(options.beta), task, options
        )
    examples = forgetting.undial_examples(job.forgotten, encoder)
    plan = forgetting.plan_of(examples, frozen.undial(options.gamma), task, options)
    return plan if options.method == "unlearn" else forgetting.alternating(task, plan)


def _warnings(job: Job, unusable: int, shortened: int, validated: bool) -> list[str]:
    members, protect = job.arms.members, job.options.protect
    warnings = []
    if job.options.method in FORGETTING:
        warnings.append(
            "This method suppresses identifiers; it erases nobody. For that, use --exclude-subjects."
        )
    elif in_targets := sum(any(record.spans_in("target")) for record in members):
        effect = {
            "surrogate": "The model will learn to write such values, copied from its input or made up.",
            "mask": "They are left out of the loss.",
        }.get(protect or "", "The model will be taught to write these very values. Use --protect surrogate.")
        warnings.append(f"The targets of {count(in_targets, 'record')} hold PII. {effect}")
    if protect != "none" and (bare := sum(not record.spans for record in members)):
        warnings.append(f"No PII is marked in {count(bare, 'record')}, so nothing in them is protected.")
    if unusable:
        warnings.append(f"{count(unusable, 'record')} left out: no target to learn, or one over --max-tokens.")
    if shortened:
        warnings.append(f"The input of {count(shortened, 'record')} is shortened to fit --max-tokens.")
    if not validated:
        warnings.append("There are no held-out records: no early stopping, and no control for the audit.")
    return warnings
