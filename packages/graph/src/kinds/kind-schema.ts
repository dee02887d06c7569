import { typeFromSchema, types, type ObjectType, type Schema, type Type } from '@sdk/cel';
import type { JsonSchema, KindName, UntypedKind } from '@sdk/core';

/** What the compiler needs to know of a kind. */
export interface KindSchema {
  readonly type: Type;
  readonly namespaced: boolean;
  /** Where the server keeps it, if a CRD says so. Discovery lags behind a new CRD. */
  readonly served?: UntypedKind;
}

/** The kinds that a definition may use. */
export interface KindCatalog {
  find(name: KindName): KindSchema | undefined;
  /** For suggestions. */
  names(): Iterable<KindName>;
  /** The type of every object's `metadata`. */
  readonly metadata: Type;
}

/** The parts of a CustomResourceDefinition that say what it serves. */
export interface CrdSpec {
  group: string;
  scope: string;
  names: { kind: string; plural: string };
  versions: {
    name: string;
    served: boolean;
    schema?: { openAPIV3Schema?: JsonSchema };
    subresources?: { status?: object };
  }[];
}

export function kindKey({ apiVersion, kind }: KindName): string {
  return `${apiVersion} ${kind}`;
}

/** The served versions of a CRD. */
export function crdKinds(spec: CrdSpec, metadata: Type): [KindName, KindSchema][] {
  const { group, names, scope, versions } = spec;
  const namespaced = scope !== 'Cluster';
  return versions
    .filter(({ served }) => served)
    .map(({ name: version, schema, subresources }) => {
      const name = { apiVersion: `${group}/${version}`, kind: names.kind };
      const served = {
        ...name,
        group,
        version,
        plural: names.plural,
        namespaced,
        statusSubresource: Boolean(subresources?.status),
      };
      return [name, { namespaced, served, type: objectType(schema?.openAPIV3Schema, metadata) }];
    });
}

/** The type of a whole custom object. A CRD's schema leaves out, or leaves empty, what all objects have. */
export function objectType(schema: JsonSchema | undefined, metadata: Type): ObjectType {
  const body = schema ? typeFromSchema(schema as Schema) : types.dyn;
  const common = { apiVersion: types.string, kind: types.string, metadata };
  if (body.kind !== 'object') return types.object(common, types.dyn);
  const fields = body.fieldNames().map((name) => [name, () => body.field(name) ?? types.dyn] as const);
  return types.object({ ...Object.fromEntries(fields), ...common }, body.rest);
}

/** A catalog in which `entries` come before what `base` knows. */
export function withKinds(base: KindCatalog, entries: Iterable<readonly [KindName, KindSchema]>): KindCatalog {
  const added = new Map([...entries].map((entry) => [kindKey(entry[0]), entry]));
  return {
    metadata: base.metadata,
    find: (name) => added.get(kindKey(name))?.[1] ?? base.find(name),
    names: () => [...[...added.values()].map(([name]) => name), ...base.names()],
  };
}
