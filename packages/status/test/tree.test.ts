import { ConfigMap } from '@sdk/core/kinds';
import { eventually } from '@sdk/testing';
import { it } from '@sdk/testing/vitest';
import { expect } from 'vitest';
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
