/** The static type of a variable or an expression. */
export type Type =
  | { readonly kind: 'dyn'; readonly intOrString?: true }
  | { readonly kind: 'null' | 'bool' | 'int' | 'uint' | 'double' | 'string' | 'bytes' }
  | { readonly kind: 'timestamp' | 'duration' | 'type' }
  | {
      readonly kind: 'list';
      readonly item: Type;
      /** Set if order does not count: the fields that identify an item, or none if the whole item does. */
      readonly keys?: readonly string[];
    }
  | { readonly kind: 'map'; readonly key: Type; readonly value: Type }
  | { readonly kind: 'optional'; readonly value: Type }
  | { readonly kind: 'opaque'; readonly name: string }
  | { readonly kind: 'parameter'; readonly name: string }
  | ObjectType;

/** A struct. Its fields are resolved when asked for, so it may contain itself. */
export interface ObjectType {
  readonly kind: 'object';
  /** The type of any field that is not declared, if those are allowed. */
  readonly rest: Type | undefined;
  fieldNames(): readonly string[];
  /** The type of a declared field. */
  field(name: string): Type | undefined;
}

/** Ready-made types, and builders for the others. */
export const types = {
  dyn: { kind: 'dyn' },
  null: { kind: 'null' },
  bool: { kind: 'bool' },
  int: { kind: 'int' },
  uint: { kind: 'uint' },
  double: { kind: 'double' },
  string: { kind: 'string' },
  bytes: { kind: 'bytes' },
  timestamp: { kind: 'timestamp' },
  duration: { kind: 'duration' },
  /** What `runtime.newCondition` and `runtime.condition` return. */
  condition: { kind: 'opaque', name: 'kro.run.Condition' },
  list: (item: Type): Type => ({ kind: 'list', item }),
  map: (key: Type, value: Type): Type => ({ kind: 'map', key, value }),
  optional: (value: Type): Type => ({ kind: 'optional', value }),
  /** A field given as a function is asked for on each use, so it may be inferred later. */
  object: (fields: Readonly<Record<string, Type | (() => Type)>>, rest?: Type): ObjectType => ({
    kind: 'object',
    rest,
    fieldNames: () => Object.keys(fields),
    field(name) {
      const field = Object.hasOwn(fields, name) ? fields[name] : undefined;
      return typeof field === 'function' ? field() : field;
    },
  }),
} as const;

const escapes: Record<string, string> = { underscores: '__', dot: '.', dash: '-', slash: '/' };

/** The declared field that a name stands for in Kubernetes' escaped form: `max__dash__size`, `__namespace__`. */
export function unescapedField(type: Type, name: string): string {
  if (type.kind !== 'object' || !name.includes('__') || type.field(name)) return name;
  const plain = name.replace(/__([a-z]+)__/g, (_escape, word: string) =>
    Object.hasOwn(escapes, word) ? escapes[word]! : word,
  );
  return type.field(plain) ? plain : name;
}

export const conditionFields: readonly string[] = ['type', 'status', 'reason', 'message'];

/** A type for messages: `list(string)`, `object{name, port}`. */
export function formatType(type: Type): string {
  switch (type.kind) {
    case 'dyn':
      return type.intOrString ? 'int or string' : 'dyn';
    case 'list':
      return `list(${formatType(type.item)})`;
    case 'map':
      return `map(${formatType(type.key)}, ${formatType(type.value)})`;
    case 'optional':
      return `optional(${formatType(type.value)})`;
    case 'opaque':
    case 'parameter':
      return type.name;
    case 'object': {
      const names = type.fieldNames();
      return `object{${[...names.slice(0, 4), ...(names.length > 4 ? ['...'] : [])].join(', ')}}`;
    }
    default:
      return type.kind;
  }
}
