"""Working out every instance of a variable, local, output or check, so that none hides an error."""

from __future__ import annotations

from standfast.addresses import ModuleInstance
from standfast.engine.conditions import check_assertions
from standfast.engine.namespace import Namespace
from standfast.engine.nodes import Node
from standfast.engine.phase import Phase
from standfast.engine.repetition import is_open


def settle_named(phase: Phase, namespace: Namespace, node: Node) -> None:
    if node.kind in ("module", "provider"):
        return
    every, name = namespace.module_instances(node.module), str(node.name)
    instances = [module for module in every if not is_open(module)]
    if every and not instances:
        return
    if node.kind in ("validation", "output", "check"):
        phase.checks.expect(node.module, f"{'var' if node.kind == 'validation' else node.kind}.{name}")
    for module in instances:
        if node.kind == "check":
            check_assertions(phase, namespace, namespace.module(module).checks[name], module)
        else:
            evaluate_named(phase, namespace, node, module)


def evaluate_named(phase: Phase, namespace: Namespace, node: Node, module: ModuleInstance) -> None:
    name = str(node.name)
    if node.kind == "var":
        namespace.variable(module, name)
    elif node.kind == "local":
        namespace.local(module, name)
    elif node.kind == "output":
        namespace.output(module, name)
    elif node.kind == "validation":
        value = namespace.variable(module, name)
        if Node("var", node.module, name) not in phase.graph.validated_first:
            namespace.validate_variable(module, name, value)
