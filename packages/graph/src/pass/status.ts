import type { Condition, ConditionInput, Manifest } from '@sdk/core';
import { conditionsOf, getField, isMap, withCondition, type JsonMap } from '@sdk/core/internal';
import type { CustomCondition } from '../compile/graph.js';
import { BUILT_IN_CONDITIONS, SUSPENDED_CONDITION } from '../definition/names.js';
import { EvaluationError, Missing, wrongType } from './fill.js';
import { FAILED, type Pass } from './pass.js';
import { describeWait, summarize } from './wait.js';

export type InstanceState = 'ACTIVE' | 'IN_PROGRESS' | 'FAILED' | 'DELETING' | 'ERROR';

/** What went wrong outside the evaluation of the graph. Each entry is a whole sentence. */
export interface Setbacks {
  /** The server refused, or another owner has the object. */
  readonly errors: readonly string[];
  /** The readers say that a resource will not get ready without help. */
  readonly failed: boolean;
  readonly waits: readonly string[];
}

/** The status of an instance after a pass, and the message of its error if it has one. */
export function statusAfter(pass: Pass, setbacks: Setbacks): { status: JsonMap; error?: string } {
  const { instance } = pass;
  const outcomes = pass.graph.nodes.map((node) => ({ node, ...pass.outcomes.get(node) }));
  const say = (sentences: readonly string[]): string => pass.redact(summarize(sentences));
  const errors = outcomes.flatMap(({ error }) => error ?? []);
  const waits = outcomes.flatMap(({ node, wait }) =>
    wait && wait.because !== FAILED && node.role !== 'status' ? describeWait(wait) : [],
  );
  const trouble = [...errors, ...setbacks.errors];
  const pending = [...waits, ...setbacks.waits.map((wait) => pass.redact(wait))];
  const unready = trouble.length > 0 ? say(trouble) : summarize(pending);
  const builtIn = builtInConditions(instance, {
    resolved: errors.length > 0 ? { status: false, reason: 'ResolutionFailed', message: say(errors) } : undefined,
    ready: unready ? { status: false, reason: 'NotReady', message: unready } : undefined,
  });
  const custom = pass.graph.conditions.length > 0 ? customConditions(pass, instance, builtIn) : undefined;
  trouble.push(...(custom?.errors ?? []));
  const state: InstanceState =
    trouble.length > 0 ? 'ERROR' : setbacks.failed ? 'FAILED' : unready ? 'IN_PROGRESS' : 'ACTIVE';
  const computesGeneration = outcomes.some(
    ({ node }) => node.role === 'status' && node.field[0] === 'observedGeneration',
  );
  const status = {
    observedGeneration: computesGeneration ? undefined : generationOf(instance),
    ...pass.status(),
    state,
    conditions: custom?.conditions ?? builtIn,
  };
  return trouble.length > 0 ? { status, error: say(trouble) } : { status };
}

type Unmet = Omit<ConditionInput, 'type'>;

/** kro's four conditions. One that is not named as unmet is true, and `Ready` repeats the first that is not. */
export function builtInConditions(
  instance: Manifest,
  unmet: { resolved?: Unmet | undefined; ready?: Unmet | undefined },
): Condition[] {
  const inputs: ConditionInput[] = [
    { type: 'InstanceManaged', status: true, reason: 'Managed' },
    { type: 'GraphResolved', status: true, reason: 'Resolved', ...unmet.resolved },
    { type: 'ResourcesReady', status: true, reason: 'AllResourcesReady', ...unmet.ready },
    { type: 'Ready', status: true, reason: 'Ready', ...(unmet.resolved ?? unmet.ready) },
  ];
  return stamp(instance, inputs);
}

function stamp(instance: Manifest, inputs: readonly ConditionInput[]): Condition[] {
  const old = conditionsOf(instance);
  const before = (type: string): Condition[] => old.filter((condition) => condition.type === type).slice(0, 1);
  return inputs.flatMap((input) => withCondition(before(input.type), input, generationOf(instance)));
}

function customConditions(
  pass: Pass,
  instance: Manifest,
  builtIn: readonly Condition[],
): { conditions: Condition[]; errors: string[] } {
  const inputs = new Map<string, ConditionInput>();
  const errors: string[] = [];
  const skipped: CustomCondition[] = [];
  for (const [index, entry] of pass.graph.conditions.entries()) {
    try {
      const value = pass.evaluator(undefined, builtIn)(entry.expression);
      for (const item of Array.isArray(value) ? value : [value]) {
        const input = toInput(item);
        if (!input) throw wrongType(entry.expression, 'conditions, each with a type and a status', item);
        if (inputs.has(input.type)) throw new EvaluationError(`the condition "${input.type}" is given twice`);
        inputs.set(input.type, input);
      }
    } catch (error) {
      if (error instanceof EvaluationError) errors.push(`status.conditions[${index}]: ${error.message}`);
      else if (!(error instanceof Missing)) throw error;
      skipped.push(entry);
    }
  }
  // Nobody knows which computed types a skipped entry would give, so all that may be its own stay.
  const mayBeSkipped = (type: string): boolean =>
    skipped.some(({ types }) => types.has(type) || !BUILT_IN_CONDITIONS.includes(type));
  const kept = conditionsOf(instance).filter(
    ({ type }) => !inputs.has(type) && type !== SUSPENDED_CONDITION && mayBeSkipped(type),
  );
  return { conditions: [...stamp(instance, [...inputs.values()]), ...kept], errors };
}

function generationOf({ metadata }: Manifest): number | undefined {
  return getField(metadata, 'generation') as number | undefined;
}

function toInput(value: unknown): ConditionInput | undefined {
  const [type, status, reason = '', message = ''] = ['type', 'status', 'reason', 'message'].map((name) =>
    getField(value, name),
  );
  if (!isMap(value) || typeof type !== 'string' || !type || typeof reason !== 'string' || typeof message !== 'string')
    return undefined;
  return status === 'True' || status === 'False' || status === 'Unknown'
    ? { type, status, reason, message }
    : undefined;
}
