import { ConfigMap } from '@sdk/core/kinds';
import { DEPENDS_ON } from './objects.js';

export const inventory = 'set';
export const OWNER = 'config.k8s.io/owning-inventory';
export const after = (namespace: string, name: string, kind = 'ConfigMap', group = '') => ({
  annotations: { [DEPENDS_ON]: `${group}/namespaces/${namespace}/${kind}/${name}` },
});
export const outcomes = (results) => Object.fromEntries(results.map(({ name, outcome }) => [name, outcome]));
export const keysOf = async (client) => Object.keys((await client.get(ConfigMap, inventory)).data ?? {}).sort();
export const namesIn = async (client) =>
  (await client.list(ConfigMap, { namespace: client.namespace })).map(({ metadata }) => metadata.name);
