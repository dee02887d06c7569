// What a call is charged against the limit on work. Functions that can do far more than this charge the rest themselves.
import { STEP } from '../limits.js';
import type { Value } from '../values/value.js';

const PICKERS = new Set(['index', 'len', 'hasKey', 'set', 'unset', 'first', 'last', 'not', 'empty', 'default']);

/** These may run code of ours for each character, where the others leave a whole string to the engine. */
const BY_CHARACTER =
  /^(?:upper|lower|(?:un)?title|initials|\w+case|wrap\w*|trim(?:[aA]ll)?|shuffle|quote|html|js|url\w+|b32\w+|split\w*|replace|\w*[dD]ate\w*|to\w*(?:Json|Yaml))$/;

/** The function reads one part of a list or map and makes nothing, so their size is not its cost. */
export const picksOnly = (name: string): boolean => PICKERS.has(name);

export function sizeOf(value: Value): number {
  if (typeof value === 'string') return value.length;
  return STEP * (Array.isArray(value) ? value.length : value instanceof Map ? value.size : 0);
}

export function argumentCost(name: string, value: Value): number {
  if (typeof value === 'string') return value.length * (BY_CHARACTER.test(name) ? 2 * STEP : 1);
  return picksOnly(name) ? 0 : sizeOf(value);
}
