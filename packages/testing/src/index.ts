export type { Identity, IdentityOptions, PolicyRule, ServiceAccountIdentity } from './access/identity.js';
export type { Kubectl, KubectlOptions, KubectlResult } from './access/kubectl.js';
export type { AuditedRequest, AuditFilter, AuditLog } from './audit/audit-log.js';
export { findBinaries, type FindBinariesOptions } from './binaries/find.js';
export type { Binaries } from './binaries/locate.js';
export type { ClusterAccess } from './cluster/connect.js';
export { type Cluster, type ClusterOptions, startCluster } from './cluster/start.js';
export { eventually, type EventuallyOptions } from './eventually.js';
