import { calendar } from './calendar.js';
import { conversions } from './conversions.js';
import { encoders } from './encoders.js';
import { conditions } from './kro/conditions.js';
import { editing } from './kro/editing.js';
import { hashing } from './kro/hashing.js';
import { json } from './kro/json.js';
import { network } from './kubernetes/network.js';
import { quantity } from './kubernetes/quantity.js';
import { semver } from './kubernetes/semver.js';
import { urls } from './kubernetes/urls.js';
import type { Library } from './library.js';
import { lists, sets } from './lists.js';
import { math } from './math.js';
import { operators } from './operators.js';
import { optionals } from './optionals.js';
import { matching, regex } from './regex.js';
import { strings } from './strings.js';

/** A group of functions. `kro` is kro's own: `hash`, `json`, `random`, `runtime`, `merge`, `omit`, `lists.*AtIndex`. */
export type LibraryName =
  'strings' | 'lists' | 'sets' | 'encoders' | 'math' | 'regex' | 'urls' | 'quantity' | 'network' | 'semver' | 'kro';

const standard = [operators, conversions, calendar, optionals, matching];
const catalog: Record<LibraryName, readonly Library[]> = {
  strings: [strings],
  lists: [lists],
  sets: [sets],
  encoders: [encoders],
  math: [math],
  regex: [regex],
  urls: [urls],
  quantity: [quantity],
  network: [network],
  semver: [semver],
  kro: [hashing, json, editing, conditions],
};

/** The standard library and the chosen ones. */
export function selectLibraries(choice: readonly LibraryName[] | 'all' | undefined): Library[] {
  const all = Object.keys(catalog) as LibraryName[];
  const names = choice === 'all' ? all : (choice ?? all.filter((name) => name !== 'kro'));
  const unknown = names.find((name) => !all.includes(name));
  if (unknown !== undefined) throw new TypeError(`no CEL library "${unknown}": choose from ${all.join(', ')}`);
  return [...standard, ...[...new Set(names)].flatMap((name) => catalog[name])];
}
