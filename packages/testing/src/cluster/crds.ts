import { eventually } from '../eventually.js';
import { adminRequest } from './admin-request.js';
import type { ClusterState } from './state.js';

interface Crd {
  metadata?: { name?: string };
  spec: { group: string; names: { plural: string }; versions: { name: string; served: boolean }[] };
}

interface GroupDiscovery {
  items: { metadata: { name: string }; versions: { version: string; resources?: { resource: string }[] }[] }[];
}

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';

/** Applies CRDs, and waits until both forms of discovery show every served version. */
export async function installCrds(state: ClusterState, crds: readonly object[]): Promise<void> {
  for (const crd of crds as Crd[]) {
    const name = crd.metadata?.name;
    if (!name) throw new Error('Expected a CustomResourceDefinition with a metadata.name. Pass toCrd(Resource).');
    const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${encodeURIComponent(name)}`;
    await adminRequest(state, 'PATCH', `${path}?fieldManager=opsdk-testing&force=true&fieldValidation=Strict`, {
      body: crd,
      headers: { 'content-type': 'application/apply-patch+yaml' },
    });
  }
  for (const { metadata, spec } of crds as Crd[]) {
    for (const { name: version } of spec.versions.filter(({ served }) => served)) {
      await eventually(() => isServed(state, spec.group, version, spec.names.plural), {
        what: `${metadata?.name} to be served at ${version}`,
      });
    }
  }
}

async function isServed(state: ClusterState, group: string, version: string, plural: string): Promise<boolean> {
  const plain = await adminRequest<{ resources: { name: string }[] }>(state, 'GET', `/apis/${group}/${version}`);
  const { items } = await adminRequest<GroupDiscovery>(state, 'GET', '/apis', { headers: { accept: AGGREGATED } });
  const listed = items.find((item) => item.metadata.name === group)?.versions.find((one) => one.version === version);
  return (
    plain.resources.some(({ name }) => name === plural) &&
    (listed?.resources ?? []).some(({ resource }) => resource === plural)
  );
}
