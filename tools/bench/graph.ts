// Measures how graphs scale: compiling 50 and 500 resources, and converging instances of five resources each.
// Usage: tsx --conditions=@sdk/source tools/bench/graph.ts [INSTANCES...]   (default: 200 2000)
import { createLogger, createOperator, type Manifest } from '@sdk/core';
import { mapConcurrently, valueAt } from '@sdk/core/internal';
import { parseManifests } from '@sdk/core/internal/input';
import { graphs } from '@sdk/graph';
import { checkDefinitions } from '@sdk/graph/internal';
import { eventually, startCluster } from '@sdk/testing';

const Chain = { apiVersion: 'kro.run/v1', kind: 'Chain' };

/** Each ConfigMap reads the one before it, every other time through a status field. */
function chain(length: number): Manifest {
  const indexes = Array.from({ length }, (_, index) => index);
  const before = (index: number): string => (index % 2 ? `c${index - 1}.metadata.uid` : `schema.status.s${index - 1}`);
  const resources = indexes.map((index) => {
    const metadata = { name: `\${schema.metadata.name}-${index}` };
    const data = { size: '${string(schema.spec.size)}', before: index ? `\${${before(index)}}` : '' };
    return { id: `c${index}`, template: { apiVersion: 'v1', kind: 'ConfigMap', metadata, data } };
  });
  const status = Object.fromEntries(indexes.map((index) => [`s${index}`, `\${c${index}.metadata.name}`]));
  const schema = { apiVersion: 'v1', kind: Chain.kind, spec: { size: 'integer' }, status };
  return {
    apiVersion: 'kro.run/v1alpha1',
    kind: 'ResourceGraphDefinition',
    metadata: { name: 'chain' },
    spec: { schema, resources },
  };
}

async function compileTime(length: number): Promise<number> {
  const documents = parseManifests(JSON.stringify(chain(length)));
  const times: number[] = [];
  for (let round = 0; round < 31; round++) {
    const began = performance.now();
    const [checked] = await checkDefinitions(documents);
    times.push(performance.now() - began);
    if (!checked?.graph) throw new Error(`The chain does not compile: ${checked?.problems[0]?.message}`);
  }
  return times.sort((a, b) => a - b)[15]!;
}

async function converge(count: number): Promise<void> {
  const cluster = await startCluster({ controllers: false, node: false, audit: false, log: () => {} });
  const { client } = cluster;
  const start = async (onResponse?: (method: string) => void): Promise<() => Promise<void>> => {
    const log = createLogger({ level: 'warn' });
    const operator = createOperator({ name: 'bench', client: client.with({ onResponse }), installCrds: true, log });
    await operator.use(graphs()).start();
    return () => operator.stop();
  };
  try {
    let stop = await start();
    await client.create(chain(5));
    await eventually(() => client.list(Chain));
    await stop();
    const names = Array.from({ length: count }, (_, index) => `chain-${index}`);
    await mapConcurrently(names, 16, (name) => client.create(Chain, { metadata: { name }, spec: { size: 1 } }));

    const { resourceVersion } = await client.snapshot(Chain);
    const [began, cpuBefore] = [performance.now(), process.cpuUsage()];
    let writes = 0;
    stop = await start((method) => (writes += Number(method !== 'GET')));
    const pending = new Set(names);
    for await (const { object } of client.watch(Chain, { resourceVersion })) {
      if (valueAt(object, ['status', 'state']) === 'ACTIVE') pending.delete(object.metadata.name);
      if (pending.size === 0) break;
    }
    const [elapsed, { user, system }] = [performance.now() - began, process.cpuUsage(cpuBefore)];
    await stop();
    if (pending.size > 0) throw new Error('The watch ended early');
    const cpu = (user + system) / 1e6;
    console.log(
      `${count} instances: ${(elapsed / 1000).toFixed(1)} s, ${cpu.toFixed(1)} s of CPU, ${(writes / count).toFixed(1)} writes each`,
    );
  } finally {
    await cluster.stop();
  }
}

await compileTime(500);
const [small, large] = [await compileTime(50), await compileTime(500)];
console.log(
  `compile: ${small.toFixed(1)} ms for 50 resources, ${large.toFixed(1)} ms for 500 (${(large / small).toFixed(1)} times)`,
);
for (const count of process.argv.length > 2 ? process.argv.slice(2).map(Number) : [200, 2000]) await converge(count);
