/** Points from a dependent object to the object that owns it. */
export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

/** The metadata that a client may send. The server fills in the rest. */
export interface MetadataInput {
  name?: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
}

/** The metadata of an object that came from the server. */
export interface Metadata extends MetadataInput {
  name: string;
  uid: string;
  resourceVersion: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  /** Absent from cached objects. */
  managedFields?: { manager?: string; operation?: string; subresource?: string; fieldsV1?: object }[];
}

/** What every object that came from the server has. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
}

/** An object from the server whose kind is not known at compile time. */
export interface UntypedObject extends KubeObject {
  [field: string]: unknown;
}

/** An object of any kind as a person writes it: it names its own kind, and the server has not seen it yet. */
export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: MetadataInput;
  [field: string]: unknown;
}

/** One entry of `status.conditions`. */
export interface Condition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message: string;
  lastTransitionTime: string;
  observedGeneration?: number;
}

/** Names one object of a known kind. Leave out `namespace` at cluster scope. */
export interface ObjectName {
  name: string;
  namespace?: string | undefined;
}

/** `namespace/name`, or the name alone at cluster scope. Neither part can hold a slash. */
export function keyOf({ name, namespace }: ObjectName): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** The inverse of {@link keyOf}. */
export function nameOf(key: string): ObjectName {
  const slash = key.indexOf('/');
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}
