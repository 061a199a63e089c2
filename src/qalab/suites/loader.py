"""Reads a suite file. Nothing is imported, called or fetched."""

from __future__ import annotations

from pathlib import Path

from qalab.config.documents import Node
from qalab.core.codec import decode
from qalab.core.errors import ConfigError, unknown
from qalab.core.suite import Gate, Limits, Price, Source, Suite
from qalab.models.registry import EMBEDDED, NONE, check_model
from qalab.suites.cases import read_cases
from qalab.suites.checks import check_class, read_checks, read_suite_policy
from qalab.suites.demands import Demands, refuse_unhonoured
from qalab.suites.environments import with_environment
from qalab.suites.forms import GateForm, SuiteForm
from qalab.suites.golden import check_golden
from qalab.suites.importing import as_suite, dialect_of, read_suite_file
from qalab.suites.knowledge import read_knowledge
from qalab.suites.spool import Spool
from qalab.suites.targets import read_targets, read_variants


def read_root(path: Path, model: str | None = None) -> Node:
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".jsonl"):
        raise ConfigError("this is a case file. Name it under a suite's 'cases', or use `qalab convert`", path)
    root = read_suite_file(path)
    if not isinstance(root.value, dict) and not dialect_of(root):
        raise root.error("expected a suite: a mapping with 'target' and 'cases'")
    return as_suite(root, model)


def load_suite(path: Path, model: str | None = None, default_model: str = EMBEDDED) -> Suite:
    root = read_root(path, model)
    form = root.fill(SuiteForm)
    targets = read_targets(root.child("target"), model, default_model)
    variant, *others = (with_environment(root, each) for each in targets)
    if others and form.variants:
        raise root.child("variants").error("give several targets or 'variants', not both")
    for key, named in (("judge", None if form.judge == NONE else form.judge), ("simulator", form.simulator)):
        try:
            if named:
                check_model(named)
        except ConfigError as error:
            raise root.child(key).error(f"{key}: {error}") from None
    notes = list(form.notes)
    shared, knowledge = read_checks(root.child("checks")), read_knowledge(root.child("knowledge_base"), variant, notes)
    shared += read_suite_policy(root)
    variants = (*read_variants(root.child("variants"), form.variants, variant, model), *others)
    demands = Demands(variants)
    demands.add_suite(root)
    cases = Spool(read_cases(root.child("cases"), shared, variant, root.child("columns"), notes, demands))
    if not len(cases):
        raise root.child("cases").error("the suite has no cases, so nothing would be checked")
    check_golden(root, shared, cases, knowledge)
    gate = _gate(root.child("gate"), form.gate or GateForm.model_construct(), cases)
    for name in sorted(demands.checks):
        gate = check_class(name)[0].gate(gate, cases, is_default=form.gate is None)
    suite = Suite(
        name=form.name or path.stem,
        variants=variants,
        description=form.description,
        notes=tuple(dict.fromkeys(notes)),
        cases=cases,
        folder=path.parent,
        gate=gate,
        knowledge=knowledge,
        repeat=form.repeat,
        judge=form.judge,
        simulator=form.simulator,
        judge_exam=form.judge_exam,
        timeouts_fail=form.timeouts_fail,
        limits=read_limits(form),
        demands=tuple(demands.found.values()),
        replay_ignore=tuple(each.pattern for each in form.replay_ignore),
    )
    refuse_unhonoured(suite)
    return suite


def read_limits(form: SuiteForm) -> Limits:
    prices = {model: Price(price.input, price.output) for model, price in form.prices.items()}
    return Limits(
        concurrency=form.concurrency,
        timeout=form.timeout,
        retries=form.retries,
        max_per_host=form.max_per_host,
        prices=prices,
    )


def _gate(node: Node, form: GateForm, cases: Source) -> Gate:
    tags = {tag for case in cases for tag in case.tags} if form.critical_tags else set()
    for tag in form.critical_tags:
        if tag not in tags:
            raise node.child("critical_tags").error(unknown("tag", tag, tags or ["(no case has a tag)"]))
    named = {name: key for key in ("weights", "min_check_scores") for name in getattr(form, key)}
    checks = {spec.name for case in cases for spec in case.all_checks()} if named else set()
    specs = (spec for case in cases for spec in case.all_checks()) if form.min_check_scores else ()
    parts = {f"{spec.name}.{part}" for spec in specs for part in check_class(spec.name)[0].parts(spec.value)}
    for name, key in named.items():
        if name not in (known := checks if name in form.weights else checks | parts):
            raise node.child(key).child(name).error(f"{key}: {unknown('check', name, known)}")
    if form.weights and not any(form.weights.get(name, 1) for name in checks):
        raise node.child("weights").error("weights: every check weighs 0, so there would be no score")
    rules = (form.min_score, form.min_case_score, form.min_stability, form.regressions)
    has_other_rule = form.critical_tags or form.min_check_scores or any(rule is not None for rule in rules)
    rate = (0.0 if has_other_rule else 1.0) if form.min_pass_rate is None else form.min_pass_rate
    return decode(Gate, dict(form) | {"min_pass_rate": rate})
