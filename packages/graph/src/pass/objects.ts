import { typed } from '@sdk/cel';
import type { LabelSelector, Manifest } from '@sdk/core';
import { getField, groupKindOf, isMap, keyOf, parseSelector, type JsonMap } from '@sdk/core/internal';
import type { ResourceNode } from '../compile/graph.js';
import { EvaluationError, fill, wrongType, type Evaluate } from './fill.js';

export const MAX_COLLECTION_SIZE = 1000;

/** The variables that an expression has beside the graph's own: `each`, or the items of `forEach`. */
export type Locals = ReadonlyMap<string, unknown>;

/** What an `externalRef` asks for. */
export type Lookup =
  | { readonly name: string; readonly namespace: string | undefined }
  | { readonly selector: LabelSelector; readonly namespace: string | undefined };

/** The objects of a resource: one, or one for each combination of its `forEach` lists, the first outermost. */
export function renderObjects(
  node: ResourceNode,
  instanceNamespace: string | undefined,
  evaluator: (locals?: Locals) => Evaluate,
): Manifest[] {
  const lists = node.forEach.map(({ list }) => {
    const items = evaluator()(list);
    if (!Array.isArray(items)) throw wrongType(list, 'a list', items);
    return items;
  });
  const size = lists.reduce((product, { length }) => product * length, 1);
  if (size > MAX_COLLECTION_SIZE)
    throw new EvaluationError(`forEach gives ${size} objects; the limit is ${MAX_COLLECTION_SIZE}`);
  return Array.from({ length: size }, (_, index) => {
    const locals = new Map<string, unknown>();
    let stride = size;
    for (const [dimension, { name, itemType }] of node.forEach.entries()) {
      const items = lists[dimension]!;
      stride /= items.length;
      locals.set(name, typed(items[Math.floor(index / stride) % items.length], itemType));
    }
    const object = fill(node.template, evaluator(locals)) as JsonMap;
    const { namespace: _given, ...metadata } = isMap(object.metadata) ? object.metadata : {};
    const namespace = namespaceOf(node, object.metadata, instanceNamespace);
    return {
      ...object,
      ...node.kind,
      metadata: { ...metadata, name: nameOf(metadata), ...(namespace && { namespace }) },
    };
  });
}

export function renderLookup(node: ResourceNode, instanceNamespace: string | undefined, valueOf: Evaluate): Lookup {
  const metadata = getField(fill(node.template, valueOf), 'metadata');
  if (!node.collection) return { name: nameOf(metadata), namespace: namespaceOf(node, metadata, instanceNamespace) };
  const selector = getField(metadata, 'selector') as LabelSelector;
  try {
    if (!isMap(selector)) throw new RangeError('metadata.selector must be a label selector');
    parseSelector(selector);
  } catch (error) {
    throw new EvaluationError((error as Error).message);
  }
  return { selector, namespace: getField(metadata, 'namespace') ? namespaceOf(node, metadata, undefined) : undefined };
}

function nameOf(metadata: unknown): string {
  const name = getField(metadata, 'name');
  if (typeof name === 'string' && /^(?!\.\.?$)[^/%]+$/.test(name)) return name;
  throw new EvaluationError(`metadata.name came out as ${JSON.stringify(name ?? null)}, which is not a name`);
}

function namespaceOf(node: ResourceNode, metadata: unknown, fallback: string | undefined): string | undefined {
  if (node.namespaced === false) return undefined;
  const namespace = getField(metadata, 'namespace') || fallback;
  if (typeof namespace === 'string' && /^[a-z0-9-]{1,63}$/.test(namespace)) return namespace;
  if (namespace === undefined && !node.namespaced) return undefined;
  throw new EvaluationError(
    `metadata.namespace came out as ${JSON.stringify(namespace ?? '')}, which is not a namespace`,
  );
}

/** `Deployment.apps shop/web`: tells objects apart, and names one in a message. */
export function identify({ apiVersion, kind, metadata }: Manifest): string {
  return `${groupKindOf({ apiVersion, kind })} ${keyOf({ name: metadata.name ?? '', namespace: metadata.namespace })}`;
}
