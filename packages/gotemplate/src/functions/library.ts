import { certificateFunctions } from '../sprig/certificates.js';
import { cryptoFunctions } from '../sprig/crypto.js';
import { dateFunctions } from '../sprig/dates.js';
import { dictFunctions } from '../sprig/dicts.js';
import { encodingFunctions } from '../sprig/encodings.js';
import { listFunctions } from '../sprig/lists.js';
import { numberFunctions } from '../sprig/numbers.js';
import { regexFunctions } from '../sprig/regex.js';
import { semverFunctions } from '../sprig/semver.js';
import { stringFunctions } from '../sprig/strings.js';
import { typeFunctions } from '../sprig/types.js';
import { urlFunctions } from '../sprig/urls.js';
import { wordFunctions } from '../sprig/words.js';
import { builtinFunctions } from './builtins.js';
import type { Callable } from './callable.js';
import { comparisonFunctions } from './comparison.js';

export const library: ReadonlyMap<string, Callable> = new Map(
  [
    builtinFunctions,
    comparisonFunctions,
    certificateFunctions,
    cryptoFunctions,
    dateFunctions,
    dictFunctions,
    encodingFunctions,
    listFunctions,
    numberFunctions,
    regexFunctions,
    semverFunctions,
    stringFunctions,
    typeFunctions,
    urlFunctions,
    wordFunctions,
  ].flatMap((group) => Object.entries(group)),
);

const WITHHELD = new Set(['env', 'expandenv', 'getHostByName', 'base', 'dir', 'clean', 'ext', 'isAbs']);

/** Says why a name is not a function, or nothing when it is one. */
export function checkFunction(name: string): string | undefined {
  if (library.has(name) || name === 'and' || name === 'or') return undefined;
  const problem = `function "${name}" not defined`;
  if (WITHHELD.has(name)) return `${problem}: Sprig's environment, path and network functions are left out`;
  return problem + sameButForCase(name, library.keys());
}

/** A hint to append to an error, or nothing. */
export function sameButForCase(name: string, candidates: Iterable<string>): string {
  const fold = (text: string): string => text.toLowerCase().replace(/[-_]/g, '');
  const match = [...candidates].find((candidate) => fold(candidate) === fold(name));
  return match === undefined ? '' : `. Did you mean "${match}"?`;
}
