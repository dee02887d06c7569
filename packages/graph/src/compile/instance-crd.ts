import type { JsonSchema, Manifest, UntypedKind } from '@sdk/core';
import { STATE_COLUMNS } from '../definition/crd.js';
import { DEFAULT_GROUP, type GraphSchema } from '../definition/definition.js';
import { kroPlural } from './plural.js';

/** The kind of a definition's instances. It follows from fields that cannot change. */
export function instanceKind({ group = DEFAULT_GROUP, apiVersion: version, kind, scope }: GraphSchema): UntypedKind {
  const plural = kroPlural(kind);
  return {
    apiVersion: `${group}/${version}`,
    kind,
    group,
    version,
    plural,
    namespaced: scope !== 'Cluster',
    statusSubresource: true,
  };
}

/** The CustomResourceDefinition of a definition's instances. */
export function instanceCrd(schema: GraphSchema, spec: JsonSchema, status: JsonSchema): Manifest {
  const { group, version, kind, plural, namespaced } = instanceKind(schema);
  const { shortNames, categories, additionalPrinterColumns: columns } = schema;
  const common = { apiVersion: { type: 'string' }, kind: { type: 'string' }, metadata: { type: 'object' } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}`, ...schema.metadata },
    spec: {
      group,
      scope: namespaced ? 'Namespaced' : 'Cluster',
      names: {
        kind,
        listKind: `${kind}List`,
        plural,
        singular: kind.toLowerCase(),
        ...(shortNames?.length && { shortNames }),
        ...(categories?.length && { categories }),
      },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: columns?.length ? columns : STATE_COLUMNS,
          schema: { openAPIV3Schema: { type: 'object', properties: { ...common, spec, status } } },
        },
      ],
    },
  };
}
