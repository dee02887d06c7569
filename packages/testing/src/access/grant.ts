import { randomUUID } from 'node:crypto';
import { adminRequest } from '../cluster/admin-request.js';
import type { ClusterState } from '../cluster/state.js';
import { eventually } from '../eventually.js';
import type { PolicyRule } from './identity.js';

const RBAC = '/apis/rbac.authorization.k8s.io/v1';

/** Gives a user these rules, or every right, in all namespaces, and waits until the authorizer knows. */
export async function grant(state: ClusterState, user: string, rules?: readonly PolicyRule[]): Promise<void> {
  if (rules?.length === 0) return;
  const metadata = { name: `opsdk-testing-${randomUUID()}` };
  // A path that only this grant allows shows when the authorizer's caches have both the role and the binding.
  const marker = { path: `/${metadata.name}`, verb: 'get' };
  if (rules) {
    const body = { metadata, rules: [...rules, { nonResourceURLs: [marker.path], verbs: [marker.verb] }] };
    await adminRequest(state, 'POST', `${RBAC}/clusterroles`, { body });
  }
  const roleRef = { kind: 'ClusterRole', name: rules ? metadata.name : 'cluster-admin' };
  const subjects = [{ kind: 'User', name: user }];
  await adminRequest(state, 'POST', `${RBAC}/clusterrolebindings`, { body: { metadata, roleRef, subjects } });
  const body = { spec: { user, nonResourceAttributes: marker } };
  const reviews = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
  await eventually(
    async () => (await adminRequest<{ status: { allowed: boolean } }>(state, 'POST', reviews, { body })).status.allowed,
    { what: `the rights of ${user} to take effect` },
  );
}
