import { conditionFields, types, type Type } from './type.js';

/** The item type of `[]`, and any other type that nothing has decided yet. It gives way to whatever it meets. */
export const undecided: Type = { kind: 'parameter', name: 'dyn' };

/** Whether only evaluation can tell what a value is. */
export function isDynamic(type: Type): boolean {
  return type.kind === 'dyn' || type.kind === 'parameter';
}

const conditionStruct = types.object(Object.fromEntries(conditionFields.map((name) => [name, types.string])));

/** A condition has a name of its own so that callers can ask for one, but is otherwise a struct. */
export function structural(type: Type): Type {
  return type.kind === 'opaque' && type.name === types.condition.name ? conditionStruct : type;
}

/** The narrowest type that covers both, or `undefined` if mixing them is surely a mistake. */
export function join(left: Type, right: Type): Type | undefined {
  if (left === right || right.kind === 'parameter') return left;
  if (left.kind === 'parameter') return right;
  if (left.kind === 'dyn' || right.kind === 'dyn') {
    return [left, right].every(fitsIntOrString) ? { kind: 'dyn', intOrString: true } : types.dyn;
  }
  if (right.kind === 'null') return left;
  if (left.kind === 'null') return right;
  if (left.kind === 'list' && right.kind === 'list') {
    const item = join(left.item, right.item);
    return item && types.list(item);
  }
  if (left.kind === 'optional' && right.kind === 'optional') {
    const value = join(left.value, right.value);
    return value && types.optional(value);
  }
  if (left.kind === 'map' && right.kind === 'map') {
    const [key, value] = [join(left.key, right.key), join(left.value, right.value)];
    return key && value && types.map(key, value);
  }
  if (left.kind === 'opaque' && right.kind === 'opaque') return left.name === right.name ? left : undefined;
  if ([left, right].every((type) => type.kind === 'map' || structural(type).kind === 'object')) {
    if (isEmptyMap(right)) return left;
    return isEmptyMap(left) ? right : types.map(types.string, types.dyn);
  }
  return left.kind === right.kind ? left : undefined;
}

function fitsIntOrString(type: Type): boolean {
  return type.kind === 'dyn' ? type.intOrString === true : type.kind === 'int' || type.kind === 'string';
}

function isEmptyMap(type: Type): boolean {
  return type.kind === 'map' && type.value.kind === 'parameter';
}

/** A type with each of its parameters replaced. */
export function substitute(type: Type, replace: (name: string) => Type): Type {
  switch (type.kind) {
    case 'parameter':
      return replace(type.name);
    case 'list':
      return types.list(substitute(type.item, replace));
    case 'optional':
      return types.optional(substitute(type.value, replace));
    case 'map':
      return types.map(substitute(type.key, replace), substitute(type.value, replace));
    default:
      return type;
  }
}
