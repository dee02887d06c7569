import { formatPath, type Path } from '../error.js';
import { isDynamic, structural } from './join.js';
import { suggest } from './suggest.js';
import { formatType, type ObjectType, type Type } from './type.js';

/** For each kind of target, the scalars whose JSON form the API server accepts there. */
const fillers: Partial<Record<Type['kind'], readonly Type['kind'][]>> = {
  int: ['uint'],
  uint: ['int'],
  double: ['int', 'uint'],
  string: ['timestamp', 'duration', 'opaque'],
  timestamp: ['string'],
  duration: ['string'],
  bytes: ['string'],
};

/**
 * Why a value of type `source` cannot fill a field of type `target` (from `typeFromSchema`), or `undefined` if it can.
 * By kro's rule: a struct may have fewer fields than its target, never more; maps and structs convert; optionals unwrap.
 */
export function explainMismatch(source: Type, target: Type): string | undefined {
  return new Assignment().explain(source, target, []);
}

class Assignment {
  /** Pairs of structs already compared, or being compared further up. */
  readonly #verdicts = new Map<Type, Map<Type, string | undefined>>();

  explain(named: Type, target: Type, path: Path): string | undefined {
    if (named.kind === 'optional') return this.explain(named.value, target, path);
    if (target.kind === 'optional') return this.explain(named, target.value, path);
    const source = target.kind === 'opaque' ? named : structural(named);
    if (source === target || isDynamic(source) || source.kind === 'null') return undefined;
    if (source.kind === 'list' && target.kind === 'list') return this.explain(source.item, target.item, [...path, 0]);
    if (source.kind === 'object' && (target.kind === 'object' || target.kind === 'map')) {
      return this.#struct(source, target, path);
    }
    if (source.kind === 'map' && target.kind === 'map') {
      const inner = [...path, '*'];
      return this.explain(source.key, target.key, inner) ?? this.explain(source.value, target.value, inner);
    }
    if (this.#fits(source, target)) return undefined;
    return `${at(path)}expected ${formatType(target)}, found ${formatType(source)}`;
  }

  #fits(source: Type, target: Type): boolean {
    if (target.kind === 'dyn' && target.intOrString) {
      return ['int', 'uint', 'double', 'string', 'duration', 'opaque'].includes(source.kind);
    }
    if (isDynamic(target)) return true;
    if (target.kind === 'opaque') return source.kind === 'opaque' && source.name === target.name;
    if (source.kind === 'map' && target.kind === 'object') {
      if (!isDynamic(source.key) && source.key.kind !== 'string') return false;
      // Which keys the map will have is not known, so it is enough that its values suit some field.
      const suits = (field: Type | undefined): boolean => !!field && !this.explain(source.value, field, []);
      return (
        isDynamic(source.value) || suits(target.rest) || target.fieldNames().some((name) => suits(target.field(name)))
      );
    }
    return source.kind === target.kind || (fillers[target.kind]?.includes(source.kind) ?? false);
  }

  #struct(source: ObjectType, target: Extract<Type, { kind: 'object' | 'map' }>, path: Path): string | undefined {
    const verdicts = this.#verdicts.get(source) ?? new Map<Type, string | undefined>();
    this.#verdicts.set(source, verdicts);
    if (verdicts.has(target)) return verdicts.get(target);
    verdicts.set(target, undefined);
    for (const name of source.fieldNames()) {
      const field = source.field(name);
      const wanted = target.kind === 'map' ? target.value : (target.field(name) ?? target.rest);
      const verdict = wanted
        ? field && this.explain(field, wanted, [...path, name])
        : extraField(name, target as ObjectType, path);
      if (verdict === undefined) continue;
      verdicts.set(target, verdict);
      return verdict;
    }
    return undefined;
  }
}

function extraField(name: string, target: ObjectType, path: Path): string {
  const meant = suggest(name, target.fieldNames());
  return `${at(path)}the target has no field ${JSON.stringify(name)}${meant ? `. Did you mean "${meant}"?` : ''}`;
}

function at(path: Path): string {
  return path.length > 0 ? `in ${formatPath(path).replace(/\[(?:0|"\*")\]/g, '[*]')}: ` : '';
}
