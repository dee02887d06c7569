import { applySetId } from '@sdk/core/internal';
import { ConfigMap, Namespace, Secret } from '@sdk/core/kinds';
import { createReaders, current, defineReader, failed, inProgress } from '@sdk/status';
import { eventually } from '@sdk/testing';
import { describe, expect, it } from 'vitest';
import { configMap, definition, external, vpc, Vpc } from './definitions.js';
import { condition, useWorld } from './world.js';

const byAnswer = defineReader(ConfigMap, ({ data }) => {
  return data?.answer === 'no' ? inProgress('not yet') : data?.answer === 'never' ? failed('gave up') : current();
});
const world = useWorld({ readers: createReaders([byAnswer]) });
const vpcID = { vpcID: '${vpc.status.vpcID}' };
const hold = { metadata: { finalizers: ['example.com/hold'] } };
const release = { metadata: { finalizers: null } };

describe.concurrent('schema.status in resources', () => {
  it('reconciles without error, and without the field, while its source has no status', async () => {
    const app = await world.run(definition({ status: vpcID }, [vpc()]));
    const { status } = await app.reaches('ACTIVE');
    expect(status).not.toHaveProperty('vpcID');
    expect(status.conditions.map((each: any) => each.status)).toEqual(['True', 'True', 'True', 'True']);
  });

  it('lets a reader wait while the rest proceeds, then writes the field and the reader in one pass', async () => {
    const app = await world.run(
      definition({ status: vpcID }, [vpc(), configMap('app', { id: '${schema.status.vpcID}' }), configMap('other')]),
    );
    const waiting = await app.reaches('IN_PROGRESS');
    expect(condition(waiting, 'Ready')?.message).toBe(
      'app waits for schema.status.vpcID, which waits for vpc.status.vpcID',
    );
    expect(condition(waiting, 'GraphResolved')?.status).toBe('True');
    expect([await app.data('app'), await app.data('other')]).toEqual([undefined, {}]);

    const audit = world.user.audit({ namespace: app.namespace });
    await app.setVpc({ vpcID: 'vpc-xyz' });
    expect((await app.reaches('ACTIVE')).status.vpcID).toBe('vpc-xyz');
    expect(await app.data('app')).toEqual({ id: 'vpc-xyz' });
    expect((await audit.writes()).map(({ name, subresource }) => `${name}/${subresource}`)).toEqual([
      'app/',
      'one/status',
    ]);
  });

  it('never reads the stored status', async () => {
    const app = await world.run(
      definition({ status: vpcID }, [vpc(), configMap('app', { id: '${schema.status.vpcID}' })]),
    );
    await app.reaches('IN_PROGRESS');
    await app.client.patch(app.kind, 'one', { status: { vpcID: 'stale' } }, { subresource: 'status' });
    await eventually(async () => expect((await app.get()).status).not.toHaveProperty('vpcID'));
    expect(await app.data('app')).toBeUndefined();
  });

  it('gives fields their inferred types, none required, through other status fields', async () => {
    const status = { net: { size: '${vpc.status.size}' }, twice: '${schema.status.net.size * 2}' };
    const app = await world.run(
      definition({ status }, [vpc(), configMap('app', { n: '${string(schema.status.twice)}' })]),
    );
    await app.setVpc({ size: 21 });
    expect((await app.reaches('ACTIVE')).status).toMatchObject({ net: { size: 21 }, twice: 42 });
    expect(await app.data('app')).toEqual({ n: '42' });
    await expect(
      app.client.patch(app.kind, 'one', { status: { twice: 'x' } }, { subresource: 'status' }),
    ).rejects.toThrow('integer');
  });

  it('lets optional readers proceed, and keeps all readers as they are when the value goes again', async () => {
    const app = await world.run(
      definition({ status: vpcID }, [
        vpc(),
        configMap('plain', { id: '${schema.status.vpcID}' }),
        configMap('fallback', { id: '${schema.status.?vpcID.orValue("none")}' }),
        configMap('guarded', {
          id: '${has(schema.status) && has(schema.status.vpcID) ? schema.status.vpcID : "none"}',
        }),
        configMap('gated', {}, { includeWhen: ['${has(schema.status.vpcID)}'] }),
      ]),
    );
    const all = () => Promise.all(['plain', 'fallback', 'guarded', 'gated'].map(app.data));
    await app.reaches('IN_PROGRESS');
    expect(await all()).toEqual([undefined, { id: 'none' }, { id: 'none' }, undefined]);

    const resolved = [{ id: 'a' }, { id: 'a' }, { id: 'a' }, {}];
    await app.setVpc({ vpcID: 'a' });
    await app.reaches('ACTIVE');
    expect(await all()).toEqual(resolved);

    await app.setVpc({ vpcID: null });
    expect((await app.reaches('IN_PROGRESS')).status).not.toHaveProperty('vpcID');
    // A second pass no longer finds the value in the stored status either.
    await app.patch({ metadata: { labels: { 'kro.run/owned': 'no' } } });
    await eventually(async () => (await app.get()).metadata.labels['kro.run/owned'] === 'true');
    expect(await all()).toEqual(resolved);

    await app.setVpc({ vpcID: 'b' });
    await app.reaches('ACTIVE');
    expect(await all()).toEqual([{ id: 'b' }, { id: 'b' }, { id: 'b' }, {}]);
  });

  it("writes a field before its source is ready; a plain reader waits for that, and an optional one doesn't", async () => {
    const app = await world.run(
      definition({ status: vpcID }, [
        vpc({ readyWhen: ['${vpc.status.ready}'] }),
        configMap('plain', { id: '${schema.status.vpcID}' }),
        configMap('optional', { id: '${schema.status.?vpcID.orValue("none")}' }),
      ]),
    );
    await app.setVpc({ vpcID: 'a', ready: false });
    const { status } = await app.reaches(
      'IN_PROGRESS',
      'plain waits for schema.status.vpcID, which waits for vpc, which is not ready',
    );
    expect([status.vpcID, await app.data('plain'), await app.data('optional')]).toEqual(['a', undefined, { id: 'a' }]);
    await app.setVpc({ ready: true });
    await app.reaches('ACTIVE');
    expect(await app.data('plain')).toEqual({ id: 'a' });
  });

  it('prunes a plain reader with an excluded source, and gives an optional one its fallback', async () => {
    const app = await world.run(
      definition({ spec: { on: 'boolean | default=true' }, status: { from: '${source.metadata.name}' } }, [
        configMap('source', {}, { includeWhen: ['${schema.spec.on}'] }),
        configMap('plain', { id: '${schema.status.from}' }),
        configMap('optional', { id: '${schema.status.?from.orValue("none")}' }),
      ]),
    );
    await app.reaches('ACTIVE');
    expect(await app.data('optional')).toEqual({ id: 'source' });
    await app.patch({ spec: { on: false } });
    expect((await app.reaches('ACTIVE')).status).not.toHaveProperty('from');
    expect(await Promise.all(['source', 'plain', 'optional'].map(app.data))).toEqual([
      undefined,
      undefined,
      { id: 'none' },
    ]);
  });

  it.each([
    ['a cycle', { url: '${app.data.url}' }, '${schema.status.url}', 'dependency cycle: app → status.url → app'],
    ['a typo', vpcID, '${schema.status.vpcId}', 'Did you mean "vpcID"?'],
    ['a wrong type', { size: '${vpc.status.size}' }, '${schema.status.size}', 'expected string, found int'],
    ['state', vpcID, '${schema.status.state}', 'describes the pass itself'],
    ['conditions', vpcID, '${schema.status.conditions[0].type}', 'describes the pass itself'],
  ])('refuses %s in the definition', async (_name, status, url, message) => {
    const live = await world.define(definition({ status }, [vpc(), configMap('app', { url })]), 'InvalidResourceGraph');
    expect(live.status.state).toBe('Inactive');
    expect(condition(live, 'GraphAccepted')?.message).toContain(message);
  });
});

describe.concurrent('children', () => {
  it("carry kro's labels and no owner reference, in an ApplySet", async () => {
    const rgd = definition({}, [
      configMap('first'),
      configMap('second', { of: '${first.metadata.name}' }, {}, { labels: '${schema.metadata.labels}' }),
    ]);
    const app = await world.run(rgd);
    const { metadata } = await app.reaches('ACTIVE');
    const id = applySetId(app.created);
    expect(metadata).toMatchObject({
      finalizers: ['kro.run/finalizer'],
      labels: { 'applyset.kubernetes.io/id': id, 'kro.run/resource-graph-definition-name': rgd.metadata.name },
      annotations: {
        'applyset.kubernetes.io/tooling': expect.stringMatching(/^kro\//),
        'applyset.kubernetes.io/contains-group-kinds': 'ConfigMap',
      },
    });
    const child = (await app.client.get(ConfigMap, 'second')).metadata;
    expect(child.labels).toEqual({
      'app.kubernetes.io/managed-by': 'kro',
      'applyset.kubernetes.io/part-of': id,
      'kro.run/owned': 'true',
      'kro.run/node-id': 'second',
      'kro.run/instance-id': metadata.uid,
      'kro.run/instance-name': 'one',
      'kro.run/instance-namespace': app.namespace,
      'kro.run/instance-group': 'kro.run',
      'kro.run/instance-version': 'v1',
      'kro.run/instance-kind': app.kind.kind,
    });
    expect(child.annotations).toMatchObject({ 'internal.kro.run/apply-order': '2' });
    expect([child.ownerReferences, child.managedFields?.map(({ manager }) => manager)]).toEqual([
      undefined,
      ['kro.run/applyset'],
    ]);
  });

  it('in a chain of ten converge in one pass, with one write each', async () => {
    const chain = Array.from({ length: 10 }, (_, i) =>
      configMap(`c${i}`, { before: i ? `\${c${i - 1}.metadata.uid}` : '' }),
    );
    const audit = world.user.audit();
    const app = await world.run(definition({}, chain.toReversed()));
    await app.reaches('ACTIVE');
    const writes = (await audit.writes({ namespace: app.namespace })).map(
      ({ name, subresource }) => subresource || name,
    );
    expect(writes).toEqual(['one', ...chain.map(({ id }) => id), 'status']);
  });

  it('are repaired after an edit, a deletion and the loss of their labels, and lose a field that is dropped', async () => {
    const data = { a: 'b', extra: '${schema.spec.extra ? "x" : omit()}' };
    const app = await world.run(definition({ spec: { extra: 'boolean' } }, [configMap('app', data)]), { extra: true });
    await app.reaches('ACTIVE');
    await app.patch({ spec: { extra: false } });
    await app.reaches('ACTIVE');
    expect(await app.data('app')).toEqual({ a: 'b' });
    for (const damage of [
      () => app.client.patch(ConfigMap, 'app', { data: { a: 'c' } }),
      () => app.client.delete(ConfigMap, 'app'),
      () => app.client.patch(ConfigMap, 'app', { data: { a: 'c' }, metadata: { labels: null } }),
    ]) {
      await damage();
      await eventually(async () => expect(await app.data('app')).toEqual({ a: 'b' }));
    }
  });

  it('of a collection follow its lists, first outermost, and others see them as a list', async () => {
    const forEach = [{ zone: '${schema.spec.zones}' }, { n: '${[1, 2]}' }];
    const cells = configMap(
      'cells',
      {},
      { forEach, readyWhen: ['${each.metadata.uid != ""}'] },
      { name: '${zone}-${string(n)}' },
    );
    const status = { names: '${cells.map(c, c.metadata.name)}' };
    const app = await world.run(definition({ spec: { zones: '[]string' }, status }, [cells]), { zones: ['b', 'a'] });
    expect((await app.reaches('ACTIVE')).status.names).toEqual(['b-1', 'b-2', 'a-1', 'a-2']);
    const { labels } = (await app.client.get(ConfigMap, 'a-1')).metadata;
    expect(labels).toMatchObject({ 'kro.run/collection-index': '2', 'kro.run/collection-size': '4' });
    await app.patch({ spec: { zones: [] } });
    expect((await app.reaches('ACTIVE')).status.names).toEqual([]);
    expect(await app.client.list(ConfigMap, { namespace: app.namespace })).toEqual([]);
  });

  it('stay while their includeWhen lacks data, and go with their dependents when it is false', async () => {
    const resources = [
      vpc(),
      configMap('gated', {}, { includeWhen: ['${vpc.status.ready}'] }),
      configMap('after', { of: '${gated.metadata.name}' }),
    ];
    const app = await world.run(definition({ status: { of: '${after.data.of}' } }, resources));
    await app.setVpc({ ready: true });
    await app.reaches('ACTIVE');
    await app.setVpc({ ready: null });
    const { status } = await app.reaches('IN_PROGRESS', 'gated waits for vpc.status.ready');
    expect([status.of, await app.data('after')]).toEqual(['gated', { of: 'gated' }]);
    await app.setVpc({ ready: false });
    await app.reaches('ACTIVE');
    expect([await app.data('gated'), await app.data('after')]).toEqual([undefined, undefined]);
  });

  it('are not confused with objects that copied their labels', async () => {
    const app = await world.run(definition({ spec: { n: 'integer' } }, [configMap('app')]));
    await app.reaches('ACTIVE');
    const { labels, uid } = (await app.client.get(ConfigMap, 'app')).metadata;
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'app', uid }];
    await app.client.create(ConfigMap, { metadata: { name: 'derived', labels, ownerReferences } });
    await app.client.create(ConfigMap, { metadata: { name: 'stray', labels } });
    await eventually(async () => !(await app.data('stray')));
    expect(await app.data('derived')).toEqual({});
  });

  it('of a cluster-scoped instance can be in any namespace, even one that the graph makes', async () => {
    const space = {
      id: 'space',
      template: { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'made-by-graph' } },
    };
    const name = `a-long-name-${'x'.repeat(70)}`;
    const app = await world.run(
      definition({ scope: 'Cluster' }, [configMap('app', {}, {}, { namespace: 'made-by-graph' }), space]),
      {},
      { name },
    );
    const { metadata } = await app.reaches('ACTIVE');
    expect(metadata.annotations['applyset.kubernetes.io/additional-namespaces']).toBe('made-by-graph');
    expect(await app.client.find(ConfigMap, { name: 'app', namespace: 'made-by-graph' })).toBeDefined();
    expect((await app.client.get(Namespace, 'made-by-graph')).metadata.labels).not.toHaveProperty([
      'kro.run/instance-namespace',
    ]);
  });

  it('are never taken from another ApplySet, and are made once it lets go', async () => {
    const rgd = definition({}, [configMap('shared', { by: '${schema.metadata.name}' })]);
    await world.define(rgd);
    const namespace = await world.cluster.createNamespace();
    const both = await Promise.all(['a', 'b'].map((name) => world.instance(rgd, {}, { name, namespace })));
    const { by } = await eventually(async () => (await both[0]!.data('shared')) ?? false);
    const [winner, loser] = by === 'a' ? both : both.toReversed();
    await loser!.reaches('ERROR', `ConfigMap ${namespace}/shared belongs to ${loser!.kind.kind} ${namespace}/${by}`);
    expect(await loser!.data('shared')).toEqual({ by });
    await winner!.remove();
    await loser!.reaches('ACTIVE');
    expect(await loser!.data('shared')).toEqual({ by: loser!.created.metadata.name });
  });

  it('that the server refuses give an error, and the others are still made', async () => {
    const app = await world.run(
      definition({ spec: { name: 'string' } }, [
        configMap('bad', {}, {}, { name: '${schema.spec.name}' }),
        configMap('good'),
      ]),
      { name: 'Not_Valid' },
    );
    await app.reaches('ERROR', 'bad: Cannot');
    expect(await app.data('good')).toEqual({});
    await app.patch({ spec: { name: 'valid' } });
    await app.reaches('ACTIVE');
  });

  it('are left alone while the instance is suspended', async () => {
    const app = await world.run(definition({ spec: { v: 'string' } }, [configMap('app', { v: '${schema.spec.v}' })]), {
      v: '1',
    });
    await app.reaches('ACTIVE');
    await app.patch({ metadata: { annotations: { 'kro.run/reconcile': 'Disabled' } }, spec: { v: '2' } });
    await eventually(async () => condition(await app.get(), 'ReconciliationSuspended')?.status === 'True');
    expect(await app.data('app')).toEqual({ v: '1' });
    await app.patch({ metadata: { annotations: { 'kro.run/reconcile': null } } });
    expect(condition(await app.reaches('ACTIVE'), 'ReconciliationSuspended')).toBeUndefined();
    expect(await app.data('app')).toEqual({ v: '2' });
  });
});

describe.concurrent('external references', () => {
  it('by name are awaited, followed and never written', async () => {
    const app = await world.run(
      definition({}, [external('input', { name: '${schema.metadata.name}' }), configMap('copy', '${input.data}')]),
    );
    await app.reaches('IN_PROGRESS', `input waits for ConfigMap ${app.namespace}/one, which does not exist`);
    await app.client.create(ConfigMap, { metadata: { name: 'one' }, data: { a: '1' } });
    await app.reaches('ACTIVE');
    const edited = await app.client.patch(ConfigMap, 'one', { data: { a: '2' } });
    await eventually(async () => expect(await app.data('copy')).toEqual({ a: '2' }));
    await app.remove();
    await app.gone();
    expect(await app.client.get(ConfigMap, 'one')).toEqual(edited);
  });

  it('by selector give a list from all namespaces', async () => {
    const selector = {
      matchLabels: { team: '${schema.metadata.namespace}' },
      matchExpressions: [{ key: 'off', operator: 'DoesNotExist' }],
    };
    const app = await world.run(definition({ status: { n: '${size(found)}' } }, [external('found', { selector })]));
    const counts = (n: number) => eventually(async () => expect((await app.get()).status.n).toBe(n));
    await counts(0);
    const labels = { team: app.namespace };
    await app.client.create(ConfigMap, { metadata: { name: 'a', labels } });
    await app.client.create(ConfigMap, { metadata: { name: app.namespace, namespace: 'default', labels } });
    await counts(2);
    await app.client.patch(ConfigMap, 'a', { metadata: { labels: { off: 'yes' } } });
    await counts(1);
  });

  it('by selector are ready when each is', async () => {
    const found = {
      ...external('found', { selector: {}, namespace: '${schema.metadata.namespace}' }),
      readyWhen: ['${has(each.data)}'],
    };
    const app = await world.run(definition({}, [found]));
    await app.reaches('ACTIVE');
    await app.client.create(ConfigMap, { metadata: { name: 'a' } });
    await app.reaches('IN_PROGRESS', 'is false for a');
    await app.client.patch(ConfigMap, 'a', { data: { a: 'b' } });
    await app.reaches('ACTIVE');
  });

  it("can copy a Secret's keys, whose values stay out of errors", async () => {
    const secret = (id: string, data: unknown) => ({
      id,
      template: { apiVersion: 'v1', kind: 'Secret', metadata: { name: id }, data },
    });
    const resources = [
      external('source', { name: 'source' }, 'Secret'),
      secret('whole', '${source.data}'),
      secret('part', { key: '${source.data.token}' }),
      configMap('leak', {}, {}, { name: 'a/${string(source.data.token)}' }),
    ];
    const app = await world.run(definition({}, resources));
    const { data } = await app.client.create(Secret, {
      metadata: { name: 'source' },
      stringData: { token: 'hunter2' },
    });
    const { status } = await app.reaches('ERROR', '[redacted]');
    expect(JSON.stringify(status)).not.toContain('hunter2');
    expect((await app.client.get(Secret, 'whole')).data).toEqual(data);
    expect((await app.client.get(Secret, 'part')).data).toEqual({ key: data!.token });
  });
});

describe.concurrent('readiness', () => {
  const resources = [
    configMap('first', { answer: '${schema.spec.answer}' }),
    configMap('second', { after: '${first.metadata.name}' }),
  ];
  const schema = { spec: { answer: 'string | default=no' } };

  it('is existence, unless the definition opts in to the readers', async () => {
    await (await world.run(definition(schema, resources))).reaches('ACTIVE');
    const app = await world.run(definition(schema, resources, { annotations: { 'opsdk.dev/readiness': 'readers' } }));
    await app.reaches('IN_PROGRESS', 'second waits for first, which is not ready: not yet');
    await app.patch({ spec: { answer: 'never' } });
    await app.reaches('FAILED', 'first has failed: gave up');
    expect(await app.data('second')).toBeUndefined();
    await app.patch({ spec: { answer: 'yes' } });
    await app.reaches('ACTIVE');
  });
});

describe.concurrent('custom conditions', () => {
  it('replace the built-in ones; one without data keeps its entry, and one that fails spares the others', async () => {
    const conditions = [
      "${runtime.newCondition({type: 'Ready', status: runtime.condition(schema, 'ResourcesReady').status, reason: 'Copied'})}",
      "${runtime.newCondition({type: 'Routed', status: vpc.status.ready ? 'True' : 'False', message: schema.status.vpcID})}",
      "${[runtime.newCondition({type: 'Sized', status: 10 / schema.spec.n > 1 ? 'True' : 'False'})]}",
    ];
    const app = await world.run(
      definition({ spec: { n: 'integer | default=1' }, status: { ...vpcID, conditions } }, [vpc()]),
    );
    const shown = ({ status }: any) =>
      Object.fromEntries(status.conditions.map((each: any) => [each.type, each.status]));
    expect(shown(await app.reaches('ACTIVE'))).toEqual({ Ready: 'True', Sized: 'True' });
    await app.setVpc({ ready: true, vpcID: 'a' });
    await eventually(async () =>
      expect(condition(await app.get(), 'Routed')).toMatchObject({ status: 'True', message: 'a' }),
    );
    await app.setVpc({ ready: null, vpcID: 'b' });
    await eventually(async () => (await app.get()).status.vpcID === 'b');
    await app.patch({ spec: { n: 0 } });
    const live = await app.reaches('ERROR');
    expect(shown(live)).toEqual({ Ready: 'True', Routed: 'True', Sized: 'True' });
    expect([condition(live, 'Ready')?.observedGeneration, condition(live, 'Routed')?.message]).toEqual([2, 'a']);
  });
});

describe.concurrent('deletion', () => {
  it('goes in reverse waves, across namespaces, and names the object that holds it up', async () => {
    const other = await world.cluster.createNamespace();
    const app = await world.run(
      definition({}, [
        configMap('base', {}, {}, { namespace: other }),
        configMap('top', { on: '${base.metadata.name}' }),
      ]),
    );
    await app.reaches('ACTIVE');
    await app.client.patch(ConfigMap, 'top', hold);
    await app.remove();
    await app.reaches('DELETING', `ConfigMap ${app.namespace}/top to be deleted (held by example.com/hold)`);
    expect(
      (await app.client.get(ConfigMap, { name: 'base', namespace: other })).metadata.deletionTimestamp,
    ).toBeUndefined();
    await app.client.patch(ConfigMap, 'top', release);
    await app.gone();
    expect(await app.client.find(ConfigMap, { name: 'base', namespace: other })).toBeUndefined();
  });

  it('ends after a half-done creation', async () => {
    const app = await world.run(definition({}, [vpc(), configMap('app', { id: '${vpc.status.vpcID}' })]));
    await app.reaches('IN_PROGRESS');
    await app.remove();
    await app.gone();
    expect(await app.client.find(Vpc, 'vpc')).toBeUndefined();
  });

  it('is not held up by a collection past its limit', async () => {
    const cells = configMap(
      'cells',
      {},
      { forEach: [{ i: '${lists.range(schema.spec.n)}' }] },
      { name: 'c${string(i)}' },
    );
    const app = await world.run(definition({ spec: { n: 'integer' } }, [cells]), { n: 2 });
    await app.reaches('ACTIVE');
    await app.patch({ spec: { n: 1001 } });
    await app.reaches('ERROR', 'forEach gives 1001 objects; the limit is 1000');
    expect(await app.client.list(ConfigMap, { namespace: app.namespace })).toHaveLength(2);
    await app.remove();
    await app.gone();
    expect(await app.client.list(ConfigMap, { namespace: app.namespace })).toEqual([]);
  });
});
