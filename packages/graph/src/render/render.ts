import type { KindName, Manifest } from '@sdk/core';
import { applyMergePatch } from '@sdk/core/internal';
import type { Graph } from '../compile/graph.js';
import { identify, type Lookup } from '../pass/objects.js';
import { Pass } from '../pass/pass.js';
import { describeWait } from '../pass/wait.js';

/** Finds the objects that stand in for the cluster's. */
export type Observer = (kind: KindName, lookup: Lookup) => Promise<Manifest[]>;

/** What a graph makes of one instance. */
export interface Rendering {
  /** In the order in which they would be applied, without the controller's labels. */
  readonly objects: Manifest[];
  /** One sentence for each resource that lacks data. */
  readonly waiting: string[];
  readonly errors: string[];
}

/**
 * Runs the controller's own pass without writing. An object is seen by later expressions as it was rendered, on top of
 * what `observe` knows of it. Readiness is ignored: only missing data holds a resource back.
 */
export async function renderGraph(graph: Graph, instance: Manifest, observe: Observer): Promise<Rendering> {
  const pass = new Pass(graph, instance);
  const rendered = new Map<string, readonly Manifest[]>();
  await pass.run(async (node) => {
    const step = pass.plan(node, []);
    if (step?.do === 'read') {
      const found = await observe(node.kind, step.lookup);
      if ('selector' in step.lookup || found.length > 0) pass.observe(node, found, { ready: true });
      else pass.hold(node, [], `waits for ${identify({ ...node.kind, metadata: step.lookup })}, which does not exist`);
    } else if (step) {
      rendered.set(node.id, step.objects);
      const seen: Manifest[] = [];
      for (const object of step.objects) {
        const [live] = await observe(node.kind, { name: object.metadata.name!, namespace: object.metadata.namespace });
        seen.push(applyMergePatch(live, encodeStringData(object)) as Manifest);
      }
      pass.observe(node, seen, { ready: true });
    }
  });
  const resources = [...graph.resources.values()].map((node) => pass.outcomes.get(node));
  return {
    objects: [...graph.resources.keys()].flatMap((id) => rendered.get(id) ?? []),
    waiting: resources.flatMap((outcome) => (outcome?.wait && !outcome.error ? describeWait(outcome.wait) : [])),
    errors: [...pass.outcomes.values()].flatMap(({ error }) => (error ? pass.redact(error) : [])),
  };
}

/** The server moves a Secret's `stringData` into `data`, which is where expressions read it. */
function encodeStringData(object: Manifest): unknown {
  if (object.apiVersion !== 'v1' || object.kind !== 'Secret' || !object.stringData) return object;
  const encoded = Object.entries(object.stringData).map(([key, text]) => [
    key,
    Buffer.from(String(text)).toString('base64'),
  ]);
  return applyMergePatch(object, { stringData: null, data: Object.fromEntries(encoded) as unknown });
}
