// What `npm start` runs. A deployed operator runs main.ts, and needs none of this.
import { once } from 'node:events';
import path from 'node:path';
import { createClient, createLogger, type Client, type Manifest } from '@sdk/core';
import { Namespace } from '@sdk/core/kinds';
import { flattenTree, readTree, waitFor, watchTree } from '@sdk/status';
import { startCluster } from '@sdk/testing';
import { applyExample } from './demo/example.js';
import { parseFlags } from './demo/flags.js';
import { TreeView } from './demo/tree-view.js';
import { createSampleOperator } from './operator.js';
import { readers } from './readers.js';

const namespace = 'opsdk-sample';
const flags = parseFlags();
const view = new TreeView();
const cleanUps: (() => Promise<void>)[] = [];
const ending = new AbortController();
const { signal } = ending;
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => ending.abort());

async function findCluster(): Promise<string> {
  // npm runs scripts in the project's root, and says in INIT_CWD where the user is.
  if (flags.kubeconfig !== undefined) return path.resolve(process.env.INIT_CWD ?? '', flags.kubeconfig);
  view.print('Starting etcd and kube-apiserver. The node is simulated: no container runs.\n');
  // The garbage collector looks for new kinds only every 30 s, so it gets ours before it starts.
  const { crds } = await createSampleOperator().manifests({ namespace });
  const cluster = await startCluster({ crds, audit: false });
  cleanUps.push(cluster.stop);
  return (await cluster.inNamespace(namespace)).kubeconfig;
}

async function showUntilReady(client: Client, shop: Manifest): Promise<void> {
  const waiting = new AbortController();
  const showing = (async (): Promise<void> => {
    for await (const tree of watchTree(client, shop, { readers, signal: waiting.signal })) view.update(tree);
  })().catch((error: Error) => {
    if (!waiting.signal.aborted) view.print(`The tree cannot be shown: ${error.message}\n`);
  });
  try {
    await waitFor(client, [shop], { readers, signal, timeout: flags.timeout, failFast: true });
  } finally {
    waiting.abort();
    await showing;
    const tree = await readTree(client, shop, { readers, signal });
    view.keep(tree);
    const blocker = flattenTree(tree).find(({ node }) => node.blocker)?.node;
    if (blocker) view.print(`Blocked by ${blocker.kind}/${blocker.name}\n`);
  }
}

async function main(): Promise<void> {
  const kubeconfig = await findCluster();
  const client = await createClient({ kubeconfig, namespace });
  await client.apply(Namespace, { metadata: { name: namespace } }, { signal });

  view.print('Installing the CRDs and starting the operator.\n');
  const destination = { write: (line: string) => view.print(line), isTTY: process.stdout.isTTY };
  const log = createLogger({ format: 'text', destination });
  const operator = createSampleOperator({ client, log, namespaces: [namespace], installCrds: true, env: {} });
  cleanUps.push(() => operator.stop());
  await operator.start();

  view.print('Applying apps/sample-operator/example.yaml.\n');
  await showUntilReady(client, await applyExample(client, signal));
  view.print('The example is ready.\n');
  if (flags.once) return;

  view.print(`
In another terminal, try:

  export KUBECONFIG=${kubeconfig}
  kubectl -n ${namespace} get shops,databases,databaseusers,instances,deployments
  kubectl -n ${namespace} patch shop demo --type merge -p '{"spec":{"replicas":3}}'
  kubectl -n ${namespace} delete service demo-db    # it comes back
  npx opsdk -n ${namespace} tree shop/demo --watch
  kubectl -n ${namespace} delete shop demo          # and everything goes

Press Ctrl-C to stop.
`);
  if (!signal.aborted) await once(signal, 'abort');
}

try {
  await main();
} catch (error) {
  if (!signal.aborted) console.error((error as Error).message);
  if (!signal.aborted || flags.once) process.exitCode = 1;
} finally {
  for (const cleanUp of cleanUps.toReversed()) await cleanUp();
}
