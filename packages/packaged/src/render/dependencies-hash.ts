import { createHash } from 'node:crypto';
import type { Manifest } from '@sdk/core';
import { isMap, valueAt, type JsonMap } from '@sdk/core/internal';
import { ANNOTATION } from '../api/names.js';
import { addMetadata, mapsAt, podTemplateOf } from './pod-template.js';

/** A ConfigMap or Secret in the namespace of the Pods that use it. */
export interface Dependency {
  kind: 'ConfigMap' | 'Secret';
  name: string;
}

/** The ConfigMaps and Secrets that an object's Pods mount, read variables from or pull images with, in a fixed order. */
export function dependenciesOf(object: Manifest): Dependency[] {
  const spec = podTemplateOf(object)?.spec;
  const found = new Map<string, Dependency>();
  const add = (kind: Dependency['kind'], name: unknown): void => {
    if (typeof name === 'string' && name) found.set(`${kind}/${name}`, { kind, name });
  };

  for (const secret of mapsAt(spec, 'imagePullSecrets')) add('Secret', secret.name);
  for (const volume of mapsAt(spec, 'volumes')) {
    add('Secret', valueAt(volume, ['secret', 'secretName']));
    for (const source of [volume, ...mapsAt(volume, 'projected', 'sources')]) {
      add('ConfigMap', valueAt(source, ['configMap', 'name']));
      add('Secret', valueAt(source, ['secret', 'name']));
    }
  }
  for (const container of [...mapsAt(spec, 'initContainers'), ...mapsAt(spec, 'containers')]) {
    for (const source of mapsAt(container, 'envFrom')) {
      add('ConfigMap', valueAt(source, ['configMapRef', 'name']));
      add('Secret', valueAt(source, ['secretRef', 'name']));
    }
    for (const variable of mapsAt(container, 'env')) {
      add('ConfigMap', valueAt(variable, ['valueFrom', 'configMapKeyRef', 'name']));
      add('Secret', valueAt(variable, ['valueFrom', 'secretKeyRef', 'name']));
    }
  }
  return [...found.keys()].sort().map((key) => found.get(key)!);
}

/** The bytes under each key, so that an object hashes the same as rendered and as the server returns it. */
function contentOf(source: JsonMap): [string, string][] {
  const content = new Map<string, string>();
  const take = (field: string, encoding: 'utf8' | 'base64'): void => {
    const values = source[field];
    for (const [key, value] of Object.entries(isMap(values) ? values : {})) {
      content.set(key, Buffer.from(typeof value === 'string' ? value : '', encoding).toString('base64'));
    }
  };
  take('data', source.kind === 'Secret' ? 'base64' : 'utf8');
  take('binaryData', 'base64');
  take('stringData', 'utf8');
  return [...content.keys()].sort().map((key) => [key, content.get(key)!]);
}

/**
 * Marks the pod template with a hash of its dependencies, so that a change to one of them rolls the Pods.
 *
 * `sources` has the object, or `undefined`, for each of {@link dependenciesOf}. `salt` keeps the hash, which anyone who
 * sees the Pod can read, from being looked up in a table of known Secrets.
 */
export function setDependenciesHash(object: Manifest, sources: readonly (JsonMap | undefined)[], salt: string): void {
  const template = podTemplateOf(object);
  if (!template || sources.length === 0) return;
  const hash = createHash('sha256').update(salt);
  for (const source of sources) {
    if (!source || valueAt(source, ['metadata', 'annotations', ANNOTATION.skipHash]) !== undefined) continue;
    hash.update(JSON.stringify([source.kind, valueAt(source, ['metadata', 'name']), contentOf(source)]));
  }
  addMetadata(template, 'annotations', { [ANNOTATION.dependenciesHash]: hash.digest('hex').slice(0, 32) });
}
