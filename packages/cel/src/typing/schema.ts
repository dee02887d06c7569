import { structural } from './join.js';
import { types, type ObjectType, type Type } from './type.js';

/** The parts of an OpenAPI v3 schema that decide types. Other keywords are ignored. */
export interface Schema {
  readonly type?: string;
  readonly format?: string;
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly items?: Schema;
  readonly $ref?: string;
  readonly allOf?: readonly Schema[];
  readonly oneOf?: readonly Schema[];
  readonly anyOf?: readonly Schema[];
  readonly 'x-kubernetes-int-or-string'?: boolean;
  readonly 'x-kubernetes-preserve-unknown-fields'?: boolean;
  readonly 'x-kubernetes-embedded-resource'?: boolean;
  readonly 'x-kubernetes-list-type'?: string;
  readonly 'x-kubernetes-list-map-keys'?: readonly string[];
}

/** Finds the schema that a `$ref` names. What it cannot find is untyped. Keep one per document: types are cached by it. */
export type ResolveRef = (ref: string) => Schema | undefined;

const intOrString: Type = { kind: 'dyn', intOrString: true };
const stringFormats = new Map<string | undefined, Type>([
  ['date-time', types.timestamp],
  ['date', types.timestamp],
  ['duration', types.duration],
  ['byte', types.bytes],
]);
const embeddedFields: Record<string, Schema> = {
  apiVersion: { type: 'string' },
  kind: { type: 'string' },
  metadata: { type: 'object' },
};
const noRefs: ResolveRef = () => undefined;
/** One schema gives one type object, which is how recursive structs are recognised. */
const known = new WeakMap<ResolveRef, WeakMap<Schema, Type>>();

/** The type of the values that a schema describes. Lazy and cached by schema object, so it costs nothing up front. */
export function typeFromSchema(schema: Schema, resolve: ResolveRef = noRefs): Type {
  // Schemas come from users' files, where any part may be null or `true`.
  if (typeof schema !== 'object' || schema === null) return types.dyn;
  const cache = known.get(resolve) ?? new WeakMap<Schema, Type>();
  known.set(resolve, cache);
  let type = cache.get(schema);
  if (!type) {
    // Struct fields are lazy. A list, map or reference that leads straight back to itself finds this.
    cache.set(schema, types.dyn);
    type = convert(schema, resolve);
    cache.set(schema, type);
  }
  return type;
}

function convert(schema: Schema, resolve: ResolveRef): Type {
  const typeOf = (part: Schema | undefined): Type => (part ? typeFromSchema(part, resolve) : types.dyn);
  if (schema.$ref !== undefined) return typeOf(resolve(schema.$ref));
  if (schema['x-kubernetes-int-or-string'] || schema.format === 'int-or-string') return intOrString;
  switch (schema.type ?? 'object') {
    case 'string':
      return stringFormats.get(schema.format) ?? types.string;
    case 'integer':
      return types.int;
    case 'number':
      return types.double;
    case 'boolean':
      return types.bool;
    case 'array':
      return { kind: 'list', item: typeOf(schema.items), ...listKeys(schema) };
  }
  const parts = (schema.allOf ?? []).map(typeOf).filter((part) => part.kind !== 'dyn' || part.intOrString);
  const { properties, additionalProperties } = schema;
  // Kubernetes wraps a reference in `allOf` to give it a description or a default.
  if (!properties && parts.length === 1) return parts[0]!;
  const bases = parts.filter((part) => part.kind === 'object');
  if (schema.type !== 'object' && !properties && !additionalProperties && bases.length === 0) {
    // A quantity is published as one of string and number.
    const choices = (schema.oneOf ?? schema.anyOf ?? []).map((choice) => typeOf(choice).kind).sort();
    return ['int,string', 'double,string'].includes(choices.join()) ? intOrString : (parts[0] ?? types.dyn);
  }
  const declaresFields = bases.length > 0 || Object.keys(properties ?? {}).length > 0;
  const values = additionalProperties ? typeOf(additionalProperties as Schema) : undefined;
  if (values && !declaresFields) return types.map(types.string, values);
  const isOpen = schema['x-kubernetes-preserve-unknown-fields'] || (!declaresFields && additionalProperties !== false);
  const fields = schema['x-kubernetes-embedded-resource'] ? { ...embeddedFields, ...properties } : (properties ?? {});
  return struct(fields, bases, values ?? (isOpen ? types.dyn : undefined), resolve);
}

function listKeys(schema: Schema): { keys?: readonly string[] } {
  const { 'x-kubernetes-list-type': listType, 'x-kubernetes-list-map-keys': keys } = schema;
  if (listType === 'set') return { keys: [] };
  return listType === 'map' && Array.isArray(keys) ? { keys } : {};
}

function struct(
  fields: Readonly<Record<string, Schema>>,
  bases: readonly ObjectType[],
  rest: Type | undefined,
  resolve: ResolveRef,
): ObjectType {
  return {
    kind: 'object',
    rest,
    fieldNames: () => [...new Set([...Object.keys(fields), ...bases.flatMap((base) => base.fieldNames())])],
    field: (name) =>
      Object.hasOwn(fields, name)
        ? typeFromSchema(fields[name]!, resolve)
        : bases.find((base) => base.field(name))?.field(name),
  };
}

/** A structural schema for a type, fit for a CRD. `dyn`, and a struct inside itself, preserve unknown fields. */
export function schemaFromType(type: Type): Schema {
  return toSchema(type, new Set());
}

function toSchema(named: Type, enclosing: Set<Type>): Schema {
  const type = structural(named);
  const open = { 'x-kubernetes-preserve-unknown-fields': true };
  switch (type.kind) {
    case 'bool':
      return { type: 'boolean' };
    case 'int':
    case 'uint':
      return { type: 'integer' };
    case 'double':
      return { type: 'number' };
    case 'string':
    case 'duration':
    case 'opaque':
      return { type: 'string' };
    case 'bytes':
      return { type: 'string', format: 'byte' };
    case 'timestamp':
      return { type: 'string', format: 'date-time' };
    case 'optional':
      return toSchema(type.value, enclosing);
    case 'list':
      return { type: 'array', items: toSchema(type.item, enclosing) };
    case 'map':
      if (type.value.kind === 'dyn' && !type.value.intOrString) return { type: 'object', ...open };
      return { type: 'object', additionalProperties: toSchema(type.value, enclosing) };
    case 'object': {
      if (enclosing.has(type)) return { type: 'object', ...open };
      enclosing.add(type);
      const fields = type
        .fieldNames()
        .map((name) => [name, toSchema(type.field(name) ?? types.dyn, enclosing)] as const);
      enclosing.delete(type);
      // A structural schema cannot have both properties and additionalProperties.
      return {
        type: 'object',
        ...(fields.length > 0 && { properties: Object.fromEntries(fields) }),
        ...(type.rest && open),
      };
    }
    case 'dyn':
      return type.intOrString ? { 'x-kubernetes-int-or-string': true } : open;
    case 'null':
    case 'type':
    case 'parameter':
      return open;
  }
}
