import { createLogger, createOperator, getCondition, type Operator } from '@sdk/core';
import { ConfigMap } from '@sdk/core/kinds';
import { eventually, startCluster, type Cluster, type Identity } from '@sdk/testing';
import { afterAll, beforeAll, expect } from 'vitest';
import { graphs, ResourceGraphDefinition, type GraphsOptions } from '../src/index.js';
import { crdOf, Vpc } from './definitions.js';

export const condition = (object: unknown, type: string) => getCondition(object, type);

/** A cluster for one test file, with an operator that runs graphs on it as a user of its own. */
export function useWorld(options: GraphsOptions = {}) {
  let operator: Operator | undefined;
  const world = {
    cluster: undefined as unknown as Cluster,
    user: undefined as unknown as Identity,

    async restart(others: GraphsOptions = options, whileDown?: () => unknown) {
      await operator?.stop();
      await whileDown?.();
      const log = createLogger({ level: 'silent' });
      operator = createOperator({ name: 'test', client: world.user.client, installCrds: true, log }).use(
        graphs(others),
      );
      await operator.start();
    },

    /** Waits until the controller has answered the definition's present generation with this reason for `Ready`. */
    settled(definition: any, reason = 'Ready'): Promise<any> {
      return eventually(async () => {
        const live = await world.cluster.client.get(ResourceGraphDefinition, definition);
        expect(condition(live, 'Ready')).toMatchObject({ reason, observedGeneration: live.metadata.generation });
        return live;
      });
    },

    async define(definition: any, reason?: string): Promise<any> {
      await world.cluster.client.apply(definition, { force: true });
      return world.settled(definition, reason);
    },

    /** Creates an instance, in a namespace of its own unless one is given. */
    async instance(definition: any, spec: object = {}, metadata: any = {}) {
      const { apiVersion, kind: kindName, group = 'kro.run' } = definition.spec.schema;
      const kind = { apiVersion: `${group}/${apiVersion}`, kind: kindName };
      const { name = 'one', namespace = await world.cluster.createNamespace() } = metadata;
      const client = world.cluster.client.with({ namespace });
      const created = await eventually(() => client.create(kind, { metadata: { ...metadata, name }, spec }));
      const get = (): Promise<any> => client.get(kind, name);
      return {
        kind,
        client,
        namespace,
        created,
        get,
        patch: (patch: object) => client.patch(kind, name, patch),
        remove: () => client.delete(kind, name),
        gone: () => eventually(async () => !(await client.find(kind, name))),
        /** The data of a ConfigMap; undefined if there is none. */
        data: async (child: string) => {
          const found = await client.find(ConfigMap, child);
          return found && (found.data ?? {});
        },
        setVpc: (status: object) => eventually(() => client.patch(Vpc, 'vpc', { status }, { subresource: 'status' })),
        /** Waits until the present generation is in this state, and its `Ready` says this. */
        reaches: (state: string, message?: string): Promise<any> =>
          eventually(async () => {
            const live = await get();
            expect(live.status, JSON.stringify(live.status)).toMatchObject({
              state,
              observedGeneration: live.metadata.generation,
            });
            if (message) expect(condition(live, 'Ready')?.message).toContain(message);
            return live;
          }),
      };
    },

    async run(definition: any, spec?: object, metadata?: object) {
      await world.define(definition);
      return world.instance(definition, spec, metadata);
    },
  };

  beforeAll(async () => {
    world.cluster = await startCluster({ crds: [crdOf(Vpc)], controllers: false, node: false, log: () => {} });
    world.user = await world.cluster.createUser({ groups: ['system:masters'] });
    await world.restart();
  });
  afterAll(async () => {
    await operator?.stop();
    await world.cluster?.stop();
  });
  return world;
}
