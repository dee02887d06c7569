import { randomBytes } from 'node:crypto';

const SIMULATE = 'opsdk.dev/simulate';
export const DEPENDS_ON = 'config.kubernetes.io/depends-on';

type Annotations = Record<string, string>;

export const unique = (prefix: string) => `${prefix}-${randomBytes(4).toString('hex')}`;

export function configMap(name: string, metadata: object = {}, data: Annotations = { a: '1' }) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, ...metadata }, data };
}

export function namespaceNamed(name: string) {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
}

function template(name: string, behavior: string, spec: object = {}) {
  return {
    metadata: { labels: { app: name }, annotations: { [SIMULATE]: behavior } },
    spec: { containers: [{ name: 'app', image: 'app:1' }], ...spec },
  };
}

export function deployment(name: string, behavior = 'ready', spec: object = {}) {
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { replicas: 1, selector: { matchLabels: { app: name } }, template: template(name, behavior), ...spec },
  };
}

export function job(name: string, behavior: string) {
  const spec = { backoffLimit: 0, template: template(name, behavior, { restartPolicy: 'Never' }) };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata: { name }, spec };
}

/** A CRD in a group of its own, whose objects hold anything and have their status written with the rest. */
export function widgets() {
  const group = `${unique('g')}.example.com`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
  const kind = { apiVersion: `${group}/v1`, kind: 'Widget' };
  return { group, crd, kind, widget: (name: string, rest: object = {}) => ({ ...kind, metadata: { name }, ...rest }) };
}

export function withCondition(type: string, status: string, message = '') {
  return { status: { conditions: [{ type, status, message }] } };
}

/** The error that a promise rejects with. */
export function failureOf(work: Promise<unknown>): Promise<any> {
  return work.then(
    () => Promise.reject(new Error('it succeeded')),
    (error: unknown) => error,
  );
}
