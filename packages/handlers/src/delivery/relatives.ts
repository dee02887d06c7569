import type { LabelSelector, Mapped, ObjectName } from '@sdk/core';
import { isMap, namesOf } from '@sdk/core/internal';

type Selection = { labelSelector: LabelSelector; namespace?: string | undefined };

/** Which objects: by name, or by labels. They are in the handled object's namespace, unless it says another. */
export type Relatives =
  | Mapped
  | { labelSelector: LabelSelector | undefined; namespace?: string | undefined }
  | { matchLabels?: object; matchExpressions?: readonly object[] };

/** What `via` gave, in one of two forms. What is absent or empty names nothing. */
export function readRelatives(given: unknown): Selection | ObjectName[] {
  if (isMap(given) && 'labelSelector' in given) return given.labelSelector ? (given as Selection) : [];
  if (isMap(given) && ('matchLabels' in given || 'matchExpressions' in given))
    return { labelSelector: given as LabelSelector };
  const named = [given].flat().filter((each) => each && !(isMap(each) && 'name' in each && !each.name));
  const isName = (each: unknown): boolean =>
    typeof each === 'string' || (isMap(each) && (typeof each.name === 'string' || isMap(each.metadata)));
  if (named.every(isName)) return namesOf(named as Mapped);
  throw new TypeError(
    'to.related: "via" must give a name, { name, namespace }, an object, a list of those, or { labelSelector }.',
  );
}
