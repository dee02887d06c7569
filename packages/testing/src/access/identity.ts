import type { Client } from '@sdk/core';
import type { AuditFilter, AuditLog } from '../audit/audit-log.js';
import type { Kubectl } from './kubectl.js';

/** A way into the cluster as one user. */
export interface Identity {
  /** The name that RBAC and the audit log know. */
  readonly user: string;
  /** The path of a kubeconfig file. It goes when the cluster does. */
  readonly kubeconfig: string;
  readonly client: Client;
  readonly kubectl: Kubectl;
  /** Starts recording this user's requests. */
  readonly audit: (filter?: AuditFilter) => AuditLog;
}

/** A ServiceAccount, whose kubeconfig names a token file as a Pod's would. */
export interface ServiceAccountIdentity extends Identity {
  readonly tokenFile: string;
  /** The token in the file now. */
  readonly token: () => string;
  /** Replaces the file's token at once, and resolves when the server refuses the old one (about 10 s later). */
  readonly rotateToken: (options?: { wait?: boolean }) => Promise<void>;
}

/** One rule of a Role. */
export interface PolicyRule {
  readonly verbs: readonly string[];
  readonly apiGroups?: readonly string[];
  readonly resources?: readonly string[];
  readonly resourceNames?: readonly string[];
  readonly nonResourceURLs?: readonly string[];
}

/** What a new identity may do, in all namespaces. Give `rules: []` for nothing. */
export interface IdentityOptions {
  /** The default is all that `cluster-admin` may. */
  rules?: readonly PolicyRule[];
  /** The default namespace of its kubeconfig, and the namespace of a ServiceAccount. */
  namespace?: string;
}
