import { typed, type Variables } from '@sdk/cel';
import type { Condition, Manifest } from '@sdk/core';
import { formatPath, secretRedactor, setField, type JsonMap } from '@sdk/core/internal';
import { MAX_PASS_COST, quote, variableType } from '../compile/graph.js';
import type { Expression, Graph, GraphNode, ResourceNode, StatusNode } from '../compile/graph.js';
import { annotations } from '../definition/names.js';
import { mapAt, withoutNulls } from '../schema/json.js';
import { withDefaults } from '../schema/validate.js';
import { evaluate, EvaluationError, fill, Missing, truthOf, type Evaluate } from './fill.js';
import { identify, renderLookup, renderObjects, type Locals, type Lookup } from './objects.js';
import type { Wait } from './wait.js';

export const FAILED = 'has failed';

/** How far a node has come in this pass. With neither `excluded` nor `wait`, its readers may go on. */
export interface Outcome {
  /** What expressions see of it. An object that exists is seen even while it is not ready. */
  readonly value?: unknown;
  readonly excluded?: true;
  readonly wait?: Wait | undefined;
  /** A whole sentence. A node with an error also has a `wait`. */
  readonly error?: string | undefined;
}

/** What the driver must do for a resource, and then report with `observe`, `hold` or `fail`. */
export type Step =
  | { readonly do: 'apply'; readonly objects: readonly Manifest[]; readonly statusReads: readonly string[] }
  | { readonly do: 'read'; readonly lookup: Lookup };

/**
 * One evaluation of a graph for one instance. It does no I/O: a driver carries out each step and reports back.
 *
 * Nothing is kept from pass to pass, and the instance's stored status is never read.
 */
export class Pass {
  readonly outcomes = new Map<GraphNode, Outcome>();
  readonly #instance: JsonMap;
  readonly #namespace: string | undefined;
  readonly #owners = new Map<string, ResourceNode>();
  readonly #budget = { remaining: MAX_PASS_COST };
  readonly #secrets: Manifest[] = [];

  constructor(
    readonly graph: Graph,
    readonly instance: Manifest,
  ) {
    const { apiVersion, kind, metadata, spec } = asCached(instance);
    // An instance that was cached before its CRD gained a default does not have it yet.
    this.#instance = { apiVersion, kind, metadata, spec: withDefaults(spec, graph.specSchema) ?? {} };
    this.#namespace = metadata.namespace;
  }

  /** Visits each resource as soon as all that it needs has an outcome, so independent ones run at once. */
  async run(visit: (node: ResourceNode) => Promise<void>): Promise<void> {
    const done = new Map<GraphNode, Promise<void>>();
    for (const node of this.graph.nodes) {
      const before = Promise.all([...node.needs.keys()].map((needed) => done.get(needed)!));
      done.set(
        node,
        before.then(() => (node.role === 'status' ? this.#compute(node) : visit(node))),
      );
    }
    // No write may still be under way when the pass ends.
    for (const result of await Promise.allSettled(done.values())) if (result.status === 'rejected') throw result.reason;
  }

  /** The step for a resource, or undefined if it is excluded, waits or has failed. `existing` are its objects so far. */
  plan(node: ResourceNode, existing: readonly Manifest[]): Step | undefined {
    try {
      const lost = this.#lostValue(node, existing);
      if (this.#isExcluded(node) || !this.#isIncluded(node, lost)) {
        this.outcomes.set(node, { excluded: true });
        return undefined;
      }
      const blocker = lost ?? this.#blocker(plainNeeds(node));
      if (blocker) throw new Missing(blocker);
      if (node.role === 'external')
        return { do: 'read', lookup: renderLookup(node, this.#namespace, this.evaluator()) };
      const objects = renderObjects(node, this.#namespace, (locals) => this.evaluator(locals));
      this.#claim(node, objects);
      const statusReads = [...node.optionalFields].filter((field) => this.#valueOf(field) !== undefined);
      return { do: 'apply', objects, statusReads: statusReads.map(({ id }) => id).sort() };
    } catch (error) {
      this.#stop(node, error, this.#show(node, existing));
      return undefined;
    }
  }

  /** Records a resource's objects, and applies its `readyWhen` unless `ready` says to take it as ready. */
  observe(node: ResourceNode, objects: readonly Manifest[], { ready = false } = {}): void {
    const value = this.#show(node, objects) ?? [];
    this.outcomes.set(node, { value });
    try {
      for (const condition of ready ? [] : node.readyWhen) {
        const eachObject = condition.program.references.some(({ variable }) => variable === 'each');
        for (const object of eachObject ? objects : [undefined]) {
          const locals = new Map(object && [['each', typed(object, node.type)]]);
          if (truthOf(condition, this.evaluator(locals))) continue;
          const which = object ? ` for ${this.redact(object.metadata.name ?? '')}` : '';
          const because = `is not ready: ${quote(condition.program.source)} is false${which}`;
          return void this.outcomes.set(node, { value, wait: { subject: node.id, because } });
        }
      }
    } catch (error) {
      this.#stop(node, error, value);
    }
  }

  /** Records that a resource is not ready. `because` continues its id: `is not ready`. */
  hold(node: ResourceNode, objects: readonly Manifest[], because: string): void {
    const value = this.#show(node, objects);
    this.outcomes.set(node, { value, wait: { subject: node.id, because: this.redact(because) } });
  }

  /** Records that a resource's step could not be carried out. The driver reports why. */
  fail(node: ResourceNode, objects: readonly Manifest[]): void {
    this.outcomes.set(node, { value: this.#show(node, objects), wait: { subject: node.id, because: FAILED } });
  }

  /** The computed fields that have a value. */
  status(): JsonMap {
    const status: JsonMap = {};
    for (const node of this.graph.nodes) if (node.role === 'status') this.#put(status, node);
    return status;
  }

  /** Evaluates against what is known so far. `conditions` become `schema.status.conditions`. */
  evaluator(locals?: Locals, conditions?: readonly Condition[]): Evaluate {
    return (expression) => {
      const variables: Variables = {
        get: (name: string) => {
          if (name === 'schema') return typed(this.#instanceFor(expression, conditions), this.graph.instanceType);
          if (locals?.has(name)) return locals.get(name);
          const node = this.graph.resources.get(name);
          const value = node && this.#valueOf(node);
          return node && value !== undefined ? typed(value, variableType(node)) : undefined;
        },
      };
      return evaluate(expression, variables, this.#budget, (text) => this.redact(text));
    };
  }

  /** Blanks the values of every Secret that this pass has seen. Messages can quote the data that they are about. */
  redact(text: string): string {
    return this.#secrets.reduce((result, secret) => secretRedactor(secret)(result), text);
  }

  /** An expression sees only the status fields that it names, so its value cannot depend on the order of other work. */
  #instanceFor({ status: reads, parents }: Expression, conditions: readonly Condition[] | undefined): JsonMap {
    if (parents.length === 0 && !conditions) return this.#instance;
    const status: JsonMap = conditions ? { conditions } : {};
    const instance = { ...this.#instance, status };
    for (const path of parents) mapAt(instance, path);
    for (const { field } of reads) this.#put(status, field);
    return instance;
  }

  #put(status: JsonMap, node: StatusNode): void {
    const value = this.#valueOf(node);
    if (value !== undefined) setField(mapAt(status, node.field.slice(0, -1)), node.field.at(-1)!, value);
  }

  /** A field has a value as soon as its data exists. Its sources' readiness holds back only its plain readers. */
  #compute(node: StatusNode): void {
    const subject = subjectOf(node);
    const blocker = this.#blocker(plainNeeds(node));
    try {
      const value = withoutNulls(fill(node.template, this.evaluator()));
      const empty = value === undefined ? { subject, because: 'has no value yet' } : undefined;
      this.outcomes.set(node, { value, wait: blocker ? { subject, on: blocker } : empty });
    } catch (error) {
      this.#stop(node, error instanceof Missing && blocker ? new Missing(blocker) : error, undefined);
    }
    if (this.#isExcluded(node))
      this.outcomes.set(node, { ...this.outcomes.get(node), excluded: true, wait: undefined });
  }

  #isExcluded(node: GraphNode): boolean {
    return plainNeeds(node).some((needed) => this.outcomes.get(needed)?.excluded);
  }

  /** One false condition excludes, whatever the others wait for. Unknown is not false. */
  #isIncluded(node: ResourceNode, lost: Wait | undefined): boolean {
    let undecided: unknown;
    for (const condition of node.includeWhen) {
      const { resources, status } = condition;
      const plain = [...resources, ...status.filter(({ optional }) => !optional).map(({ field }) => field)];
      if (this.#blocker(plain) || (lost && status.length > 0)) continue;
      try {
        if (!truthOf(condition, this.evaluator())) return false;
      } catch (error) {
        undecided ??= error;
      }
    }
    if (undecided) throw undecided;
    return true;
  }

  #blocker(needs: readonly GraphNode[]): Wait | undefined {
    for (const needed of needs) {
      const wait = this.outcomes.get(needed)?.wait;
      if (wait) return wait;
    }
    return undefined;
  }

  /** Why an optional field that the existing objects were made with has no value now. Its fallback must not replace it. */
  #lostValue(node: ResourceNode, existing: readonly Manifest[]): Wait | undefined {
    for (const field of node.optionalFields) {
      const { value, wait } = this.outcomes.get(field) ?? {};
      const quoted = JSON.stringify(field.id);
      const hadIt = ({ metadata }: Manifest): boolean =>
        metadata.annotations?.[annotations.statusReads]?.includes(quoted) ?? false;
      if (value === undefined && wait && existing.some(hadIt)) return wait;
    }
    return undefined;
  }

  #claim(node: ResourceNode, objects: readonly Manifest[]): void {
    for (const object of objects) {
      const identity = identify(object);
      const owner = this.#owners.get(identity);
      if (owner === node) throw new EvaluationError(`two items of forEach are both ${identity}`);
      if (owner) throw new EvaluationError(`${identity} is already the resource "${owner.id}"`);
      this.#owners.set(identity, node);
    }
  }

  #show(node: ResourceNode, objects: readonly Manifest[]): unknown {
    if (node.kind.kind === 'Secret') for (const secret of objects) this.#secrets.push(secret);
    const shown = objects.map(asCached);
    return node.collection && shown.length > 0 ? shown : shown[0];
  }

  #stop(node: GraphNode, error: unknown, value: unknown): void {
    const subject = subjectOf(node);
    if (error instanceof Missing) this.outcomes.set(node, { value, wait: { subject, on: error.wait } });
    else if (!(error instanceof EvaluationError)) throw error;
    else
      this.outcomes.set(node, {
        value,
        wait: { subject, because: FAILED },
        error: `${subject}: ${error.message}`,
      });
  }

  #valueOf(node: GraphNode): unknown {
    return this.outcomes.get(node)?.value;
  }
}

/** The answer to a write has `managedFields`, and the cache has not. An expression must see the same in both. */
function asCached(object: Manifest): Manifest {
  if (!('managedFields' in object.metadata)) return object;
  const { managedFields: _dropped, ...metadata } = object.metadata;
  return { ...object, metadata };
}

function plainNeeds(node: GraphNode): GraphNode[] {
  return [...node.needs].flatMap(([needed, { optional }]) => (optional ? [] : [needed]));
}

function subjectOf(node: GraphNode): string {
  return node.role === 'status' ? formatPath(['schema', 'status', ...node.field]) : node.id;
}
