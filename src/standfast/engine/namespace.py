"""The values of variables, locals, outputs, resources and modules, each worked out once, on first use."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from msgspec.structs import replace

from standfast.addresses import (
    ANY_KEY,
    ConfigResource,
    Instance,
    Key,
    ModuleInstance,
    ModulePath,
    ProviderConfig,
    Resource,
    module_path,
    module_text,
    within,
    without_keys,
)
from standfast.diagnostics import Error, Range, did_you_mean
from standfast.engine.checks import Checks
from standfast.engine.declared_values import output_value, variable_value
from standfast.engine.graph import Graph
from standfast.engine.nodes import Node
from standfast.engine.once import Once
from standfast.engine.repetition import (
    Expansion,
    UnknownRepetition,
    expand,
    expand_each,
    gather,
    is_open,
    only_from_calls,
    provider_key,
    refuse_too_many,
    unknown_bindings,
)
from standfast.engine.run import Run
from standfast.engine.schemas import Schemas
from standfast.engine.secret_copies import SecretWatch
from standfast.engine.shared_locals import SharedLocals
from standfast.language.config.model import (
    Condition,
    Module,
    Output,
    ProviderBlock,
    ResourceBlock,
    Variable,
)
from standfast.language.evaluate.body import evaluate_body
from standfast.language.evaluate.expression import evaluate, with_values
from standfast.language.evaluate.references import Reference
from standfast.language.evaluate.scope import Scope
from standfast.language.functions.context import FunctionContext
from standfast.language.hcl.nodes import Body, Expression
from standfast.language.schema.model import BlockSchema, FunctionSchema
from standfast.language.values.model import (
    EPHEMERAL,
    Null,
    ObjectValue,
    Unknown,
    Value,
    is_known,
    mark,
)


class Namespace:
    """Ask for a name only once the objects behind it are final. `objects` gives None for one that is not known.

    Without `checks`, no condition is checked.
    """

    def __init__(
        self,
        run: Run,
        schemas: Schemas,
        graph: Graph,
        objects: Callable[[Instance], Value | None],
        functions: FunctionContext,
        checks: Checks | None = None,
    ) -> None:
        self._run, self._schemas, self._graph, self._objects = run, schemas, graph, objects
        self._functions, self._checks = functions, checks
        self._once, self._shared = Once(), SharedLocals()
        self._watch = SecretWatch(run.configuration, run.secrets)
        self._scopes: dict[ModuleInstance, Scope] = {}
        # Where nothing will be created, a repeated resource is just the instances that it has.
        self.only_existing = False
        # With this, an unknown count or for_each is no error. It gives one instance with ANY_KEY, which stands for all.
        self.open_keys = False
        self.unknown_repetitions: dict[tuple[ModuleInstance, Resource | str], UnknownRepetition] = {}
        # Numbers and booleans that modules gave in spite of unknown variables. They may come out differently once those
        # are known, yet a count may rest on them, so an apply keeps the plan's, as Terraform does.
        self.early_outputs: dict[tuple[ModuleInstance, str], Value] = {}
        self.planned_outputs: Mapping[tuple[ModuleInstance, str], Value] = {}
        # Whether named values are those of one round of an apply that has several.
        self.across_rounds = False
        self._given_unknowns: set[ModuleInstance] = set()

    def evaluate(self, expression: Expression, scope: Scope) -> Value:
        return self._once.unremembered(partial(self._evaluate, expression, scope))

    def body(self, body: Body, schema: BlockSchema, scope: Scope) -> Value:
        compute = partial(evaluate_body, body, schema, scope)
        return self._once.unremembered(partial(self._watch.over, compute, body, scope))

    def scope(self, module: ModuleInstance) -> Scope:
        if module not in self._scopes:
            functions = replace(
                self._functions, provider_function=partial(self._provider_function, self.module(module))
            )
            self._scopes[module] = Scope(partial(self.resolve, module), functions, {})
            self._scopes[module].module = module_path(module)
        return self._scopes[module]

    def instance_scope(self, address: Instance) -> Scope:
        bindings = self.expansion(address.module, address.resource).get(address.key)
        if bindings is None:
            raise Error(
                "Instance no longer declared",
                f"count or for_each gives other keys than when {address} was planned. Plan again.",
            )
        return self.scope(address.module).bind(bindings, address.resource) if bindings else self.scope(address.module)

    def provider_of(self, block: ResourceBlock, address: Instance) -> ProviderConfig:
        """The provider instance that a declared object uses."""
        if (key := block.provider_key) is None:
            return block.provider
        module = address.module[: len(key.call)]
        scope = self._call_scope(module) if module else self.instance_scope(address)
        return replace(block.provider, key=provider_key(key.expression, self.evaluate(key.expression, scope)))

    def provider_scope(self, block: ProviderBlock, address: ProviderConfig) -> Scope:
        scope = self.scope(without_keys(address.module))

        def instances() -> Expansion:
            each = block.for_each
            return expand_each(each, self._evaluate(each, scope)) if each else {None: {}}

        if (bindings := self._once.get(("provider", block.address), instances).get(address.key)) is None:
            detail = (
                f"An object needs {address}, and this block has no such instance. If the state has objects that were "
                "made with it, keep that instance until they are destroyed. For that reason, a provider's for_each "
                "must be able to hold more keys than the for_each of the resources and modules that use it."
            )
            raise Error("Provider instance not present", detail, block.range)
        return scope.bind(bindings) if bindings else scope

    def own_scope(self, address: Instance, value: Value) -> Scope:
        """For what follows an object's making. It may use `self`, or name a resource that is not complete yet."""

        def resolve(reference: Reference) -> Value:
            if reference.resource != address.resource:
                return self.resolve(address.module, reference)
            return self._resource(address.module, address.resource, {address.key: value})

        bindings = self.expansion(address.module, address.resource).get(address.key, {})
        self._watch.add(address, value)
        return self._scope_with(resolve, address.module).bind({**bindings, "self": value}, address.resource)

    def module(self, module: ModuleInstance) -> Module:
        return self._run.configuration.modules[module_path(module)]

    def nearest_declared(self, module: ModuleInstance) -> ModuleInstance:
        while module_path(module) not in self._run.configuration.modules:
            module = module[:-1]
        return module

    def module_instances(self, path: ModulePath) -> list[ModuleInstance]:
        def compute() -> list[ModuleInstance]:
            found: list[ModuleInstance] = []
            for parent in self.module_instances(path[:-1]):
                found += [(*parent, (path[-1], key)) for key in self.expansion(parent, path[-1])]
                refuse_too_many(found, self.module(parent).calls[path[-1]].range)
            return [module for module in found if self._run.substitutes.outputs(module) is None]

        return self._once.get(("instances", path), compute) if path else [()]

    def instances(self, block: ResourceBlock) -> list[Instance]:
        found: list[Instance] = []
        resource = block.address.resource
        for module in self.module_instances(block.address.module):
            found += [Instance(module, resource, key) for key in self.expansion(module, resource)]
            refuse_too_many(found, block.range)
        return found

    def expansion(self, module: ModuleInstance, name: Resource | str) -> Expansion:
        """The instances of a resource, or of the module call with that name."""
        return self._once.get((module, "expansion", name), partial(self._expand, module, name))

    def variable(self, module: ModuleInstance, name: str) -> Value:
        return self._once.get((module, "var", name), partial(self._variable, module, name))

    def local(self, module: ModuleInstance, name: str) -> Value:
        return self._once.get((module, "local", name), partial(self._local, module, name))

    def output(self, module: ModuleInstance, name: str) -> Value:
        return self._once.get(
            (module, "output", name), partial(self._output, module, self.module(module).outputs[name])
        )

    def validate_variable(self, module: ModuleInstance, name: str, value: Value) -> None:
        def resolve(reference: Reference) -> Value:
            return value if (reference.kind, reference.name) == ("var", name) else self.resolve(module, reference)

        rules = self.module(module).variables[name].validations
        self.check(module, f"var.{name}", rules, "Invalid value for variable", self._scope_with(resolve, module))

    def check(
        self,
        module: ModuleInstance,
        name: object,
        rules: Iterable[Condition],
        summary: str,
        scope: Scope,
        key: str = "",
    ) -> None:
        if self._checks and rules and not is_open(module):
            address = within(module_text(module), name) + key
            self._checks.run(
                module_path(module),
                name,
                address,
                rules,
                summary,
                lambda part: self.evaluate(part, scope),
                lambda failure, part: self._once.unremembered(partial(with_values, failure, part, scope)),
            )

    def resolve(self, module: ModuleInstance, reference: Reference) -> Value:
        kind, name, resource = reference.kind, reference.name, reference.resource
        if kind in ("var", "local"):
            known: Value | None = self._once.peek((module, kind, name))
            if known is not None:
                return known
            return self.variable(module, name) if kind == "var" else self.local(module, name)
        if resource:
            if reference.own_key and (one := self._one_instance(module, resource, reference.key)) is not None:
                return one
            return self._once.get((module, "resource", resource), partial(self._resource, module, resource))
        if kind == "module":
            whole = reference.key is None and self.module(module).calls[name].for_each
            only = None if whole else reference.output
            return self._once.get((module, "module", name, only), partial(self._call, module, name, only))
        return self._fixed(module, reference)

    def forget(self, address: Instance) -> None:
        """The object has a new value. An error about one of its siblings may have looked at the whole resource."""
        self._once.forget((address.module, "resource", address.resource))

    def forget_behind(self, blocks: Iterable[ConfigResource]) -> None:
        """Their objects may change once more. Other named values stay, as `uuid()` would not give the same again."""
        stale = self._graph.downstream(map(Node.of, blocks))
        self._scopes.clear()  # They remember results too.
        self._once.keep_only(
            lambda key: key[1] in ("var", "local", "output") and Node(key[1], module_path(key[0]), key[2]) not in stale
        )

    def _evaluate(self, expression: Expression, scope: Scope) -> Value:
        return self._watch.over(partial(evaluate, expression, scope), expression, scope)

    def _named(self, module: ModuleInstance, expression: Expression, scope: Scope) -> Value:
        if self.across_rounds:
            return self._run.drawn.first(module, expression, scope, self._evaluate)
        return self._evaluate(expression, scope)

    def _scope_with(self, resolve: Callable[[Reference], Value], module: ModuleInstance) -> Scope:
        scope = Scope(resolve, self.scope(module).functions, {})
        scope.module = module_path(module)
        return scope

    def _fixed(self, module: ModuleInstance, reference: Reference) -> Value:
        known: Mapping[str, Value] = {
            "module": self.module(module).directory,
            "root": self._run.configuration.root.directory,
            "cwd": str(self._run.original_directory),
        }
        if reference.kind == "terraform":
            known = {"workspace": self._run.workspace, "applying": mark(self._functions.applying, EPHEMERAL)}
        if reference.name not in known:
            detail = f'"{reference.kind}" has no attribute "{reference.name}".{did_you_mean(reference.name, known)}'
            raise Error(f'Invalid "{reference.kind}" attribute', detail, reference.range)
        return known[reference.name]

    def _expand(self, module: ModuleInstance, name: Resource | str) -> Expansion:
        declared = self.module(module)
        block = declared.calls[name] if isinstance(name, str) else declared.resources[name]
        try:
            return expand(block, lambda expression: self._named(module, expression, self.scope(module)))
        except UnknownRepetition as unknown:
            if not self.open_keys or (only_from_calls(unknown.origins) and not is_open(module)):
                raise
            self.unknown_repetitions[module, name] = unknown
        except Error:
            if not is_open(module):  # Else the module may turn out to have no instances.
                raise
        return {ANY_KEY: unknown_bindings(block)}

    def _unknown_whole(self, module: ModuleInstance, name: Resource | str) -> Unknown | None:
        """The value of a resource or a module call whose keys are not known."""
        if ANY_KEY not in self.expansion(module, name):
            return None
        unknown = self.unknown_repetitions.get((module, name))
        return Unknown(origins=unknown.origins if unknown else frozenset())

    def _resource(self, module: ModuleInstance, resource: Resource, fresh: Mapping[Key, Value] | None = None) -> Value:
        """`fresh` holds instances that `objects` does not know yet."""
        block = self.module(module).resources[resource]
        if whole := self._unknown_whole(module, resource):
            return mark(whole, EPHEMERAL * (resource.mode == "ephemeral"))
        missing = mark(Unknown(self._schemas.of_block(block).block.type), EPHEMERAL * (resource.mode == "ephemeral"))
        found = {key: self._objects(Instance(module, resource, key)) for key in self.expansion(module, resource)}
        found |= fresh or {}
        for key, value in found.items():
            if value is not None:
                self._watch.add(Instance(module, resource, key), value)
        if self.only_existing and resource.mode == "managed":
            if block.for_each:
                found = {key: value for key, value in found.items() if value is not None}
            while block.count and found and found[len(found) - 1] is None:
                found.popitem()
        return gather(block, {key: missing if value is None else value for key, value in found.items()})

    def _one_instance(self, module: ModuleInstance, resource: Resource, key: Key) -> Value | None:
        """During an apply, an object that stands for the resource at this key alone: the others may be unfinished."""
        block, address = self.module(module).resources[resource], Instance(module, resource, key)
        repetition = block.count if type(key) is int else block.for_each if isinstance(key, str) else None
        if not (self._functions.applying and repetition and resource.mode == "managed"):
            return None
        if key not in (keys := self.expansion(module, resource)):
            return None if ANY_KEY in keys else ObjectValue()
        if (value := self._objects(address)) is None:
            return ObjectValue({str(key): Unknown(self._schemas.of_block(block).block.type)})
        self._watch.add(address, value)
        return ObjectValue({str(key): value})

    def _call(self, module: ModuleInstance, name: str, only: str | None) -> Value:
        if whole := self._unknown_whole(module, name):
            return whole
        declared = self._run.configuration.modules[(*module_path(module), name)].outputs

        def outputs(instance: ModuleInstance) -> Value:
            if only and only not in declared:  # The names serve the error's suggestion.
                return ObjectValue(dict.fromkeys(declared, Unknown()))
            return ObjectValue({output: self.output(instance, output) for output in ([only] if only else declared)})

        instances = {key: outputs((*module, (name, key))) for key in self.expansion(module, name)}
        return gather(self.module(module).calls[name], instances)

    def _local(self, module: ModuleInstance, name: str) -> Value:
        expression, scope = self.module(module).locals[name], self.scope(module)
        evaluate = partial(self._named, module)
        return self._shared.value(expression, scope, evaluate) if module else evaluate(expression, scope)

    def _variable(self, module: ModuleInstance, name: str) -> Value:
        variable = self.module(module).variables[name]
        value = variable_value(variable, *self._given(module, variable))
        if not is_known(value):
            self._given_unknowns.add(module)
        if variable.validations and Node("var", module_path(module), name) in self._graph.validated_first:
            self.validate_variable(module, name, value)
        return value

    def _given(self, module: ModuleInstance, variable: Variable) -> tuple[Value | None, Range]:
        if not module:
            return self._run.variables.get(variable.name), variable.range
        call = self.module(module[:-1]).calls[module[-1][0]]
        if (argument := call.arguments.get(variable.name)) is None:
            return None, call.range
        return self._named(module, argument, self._call_scope(module)), argument.range

    def _call_scope(self, module: ModuleInstance) -> Scope:
        """For the arguments of the call that makes this module instance."""
        call = self.module(module[:-1]).calls[module[-1][0]]
        if (bindings := self.expansion(module[:-1], call.name).get(module[-1][1])) is None:
            raise Error("Instance no longer declared", f"The configuration has no {module_text(module)}.", call.range)
        return self.scope(module[:-1]).bind(bindings, call.name)

    def _output(self, module: ModuleInstance, output: Output) -> Value:
        if (given := self._run.substitutes.outputs(module)) is not None:
            return mark(given.get(output.name, Null()), output.marks)
        if output.ephemeral and not module:
            raise Error("Ephemeral output not allowed", "A root module's outputs are stored.", output.range)
        scope, summary = self.scope(module), "Module output value precondition failed"
        self.check(module, f"output.{output.name}", output.preconditions, summary, scope)
        value = output_value(output, self._named(module, output.value, scope), in_root=not module)
        if module and module in self._given_unknowns and isinstance(value, int):
            self.early_outputs[module, output.name] = value
        return mark(self.planned_outputs.get((module, output.name), value), output.marks)

    def _provider_function(
        self, module: Module, local_name: str, name: str
    ) -> tuple[FunctionSchema, Callable[..., Value]]:
        provider, schema = self._schemas.of_function(module, local_name, name)
        return schema, partial(self._run.launcher.call_function, provider, name)
