import type { UntypedObject } from '@sdk/core';
import { CycleError } from '@sdk/core/internal';
import { describeRef } from '../live/ref.js';
import type { Subject } from '../live/targets.js';
import { Graph, idsMeant, type Reference } from './graph.js';
import type { Item } from './items.js';

/** A member of the inventory that is not in the input, and still exists. */
export interface Leftover extends Subject {
  readonly manifest: UntypedObject;
  readonly references: readonly Reference[];
}

export interface Plan {
  readonly graph: Graph<Item | Leftover>;
  /** The valid items. */
  readonly apply: Item[][];
  readonly remove: Leftover[][];
}

export function isItem(node: Item | Leftover): node is Item {
  return 'problems' in node;
}

/** Orders the work, and reports on the items any reference that leads nowhere and any cycle. */
export function plan(
  items: readonly Item[],
  leftovers: readonly Leftover[],
  members: { has(id: string): boolean },
): Plan {
  const graph = new Graph<Item | Leftover>([...items, ...leftovers]);
  for (const item of items) {
    for (const reference of item.references) {
      if (graph.resolve(item, reference) || idsMeant(item, reference).some((id) => members.has(id))) continue;
      const message = `${describeRef(reference.target)} is not among these objects`;
      item.report(['metadata', 'annotations', reference.annotation], message);
    }
  }
  return { graph, apply: applyWaves(graph, items), remove: removalWaves(graph, leftovers) };
}

function applyWaves(graph: Plan['graph'], items: readonly Item[]): Item[][] {
  for (;;) {
    try {
      return graph.waves(items.filter(({ problems }) => problems.length === 0));
    } catch (error) {
      if (!(error instanceof CycleError)) throw error;
      for (const item of new Set(error.cycle as Item[])) {
        const annotation = item.references[0]?.annotation;
        item.report(annotation ? ['metadata', 'annotations', annotation] : ['metadata'], error.message);
      }
    }
  }
}

/** Nobody can be asked to mend the annotations of objects that are on their way out, so a cycle there is ignored. */
function removalWaves(graph: Plan['graph'], leftovers: readonly Leftover[]): Leftover[][] {
  const tangled = new Set<unknown>();
  for (;;) {
    try {
      const waves = graph.waves(leftovers, ({ node, annotation }) => !annotation || !tangled.has(node));
      return waves.reverse().map((wave) => wave.reverse());
    } catch (error) {
      if (!(error instanceof CycleError)) throw error;
      for (const node of error.cycle) tangled.add(node);
    }
  }
}
