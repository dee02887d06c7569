import { controller, createOperator } from '@sdk/core';
import { ConfigMap, Secret } from '@sdk/core/kinds';
import { eventually } from '@sdk/testing';
import { it } from '@sdk/testing/vitest';
import { expect, onTestFinished } from 'vitest';
import { apply, readTree, watchTree } from '../src/index.js';
import { configMap, deployment, widgets, withCondition } from './objects.js';

const flatten = (node) => [node, ...node.children.flatMap(flatten)];
const outline = (tree) =>
  flatten(tree).map(({ kind, via, status, blocker }) =>
    [via, kind, status, blocker && 'blocker'].filter(Boolean).join(' '),
  );
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid }],
});

it('goes from an inventory down to the crashing Pod, and follows the repair', async ({ client }) => {
  const applyWeb = (behavior) =>
    apply(client, [configMap('a'), deployment('web', behavior)], { inventory: 'set', wait: false });
  await applyWeb('crash');
  let repaired = false;
  for await (const tree of watchTree(client, configMap('set'))) {
    if (repaired && tree.status === 'Current') {
      expect(flatten(tree).filter(({ blocker }) => blocker)).toEqual([]);
      break;
    }
    if (
      repaired ||
      !outline(tree).includes('owner ReplicaSet Failed') ||
      !outline(tree).includes('owner Pod Failed blocker')
    )
      continue;
    expect(outline(tree)).toEqual([
      'ConfigMap InProgress',
      'inventory ConfigMap Current',
      'inventory Deployment InProgress',
      'owner ReplicaSet Failed',
      'owner Pod Failed blocker',
    ]);
    await applyWeb('ready');
    repaired = true;
  }
});

it("finds the members of kubectl's ApplySet", async ({ client, cluster, namespace, admin }) => {
  const { crd, widget } = widgets();
  await cluster.installCrds(crd);
  process.env.KUBECTL_APPLYSET = 'true';
  const input = [configMap('a'), widget('w', withCondition('Ready', 'False'))];
  await admin.kubectl(['apply', '-n', namespace, '--prune', '--applyset=set', '-f', '-'], { input });
  await client.create(configMap('stranger'));
  const tree = await readTree(client, { apiVersion: 'v1', kind: 'Secret', name: 'set' });
  expect(outline(tree)).toEqual(['Secret Current', 'applyset ConfigMap Current', 'applyset Widget InProgress blocker']);
});

it("finds an operator's children in other namespaces", async ({ client, cluster, namespace }) => {
  const [watched, other] = [await cluster.createNamespace(), await cluster.createNamespace()];
  const copier = controller({
    for: ConfigMap,
    owns: [Secret],
    async reconcile({ name, children }) {
      if (name !== 'owner') return;
      for (const place of [watched, other])
        await children.apply(Secret, { metadata: { name: 'copy', namespace: place } });
    },
  });
  const operator = createOperator({ name: 'copier', client, namespaces: [namespace, watched] }).use(copier);
  await operator.start();
  onTestFinished(() => operator.stop());
  const owner = await client.create(configMap('owner'));
  await eventually(() => client.get(Secret, { name: 'copy', namespace: other }));
  const { children } = await readTree(client, owner);
  expect(children.map((child) => `${child.via} ${child.namespace}`).sort()).toEqual(
    [`owner ${watched}`, `owner ${other}`].sort(),
  );
});

it('ends at a cycle of owners, and says which kinds it may not list', async ({ client, cluster, namespace }) => {
  const first = await client.create(configMap('first'));
  const second = await client.create(configMap('second', ownedBy(first)));
  await client.patch(ConfigMap, 'first', { metadata: ownedBy(second) });
  const user = await cluster.createUser({
    namespace,
    rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list'] }],
  });
  const tree = await eventually(() => readTree(user.client, first));
  expect(flatten(tree).map(({ name }) => name)).toEqual(['first', 'second']);
  expect(tree.unreadableKinds).toContain('Pod');
});
