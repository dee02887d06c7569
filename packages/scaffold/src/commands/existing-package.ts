// Whoever installs opsdk into an empty folder has a package.json there before `opsdk init` runs.
import { InputError } from '@sdk/core';
import { decodeText } from '@sdk/core/internal/input';
import type { Draft } from '../plan/draft.js';

const FILE = 'package.json';
const SECTIONS = ['dependencies', 'devDependencies'] as const;

type PackageJson = Partial<Record<'scripts' | (typeof SECTIONS)[number], Record<string, string>>> &
  Record<string, unknown>;

/** Takes the user's package.json out of the draft, so that a new project's can be written. */
export function setPackageAside(draft: Draft): PackageJson | undefined {
  const bytes = draft.bytes(FILE);
  if (!bytes) return undefined;
  const text = decodeText(bytes, FILE);
  let parsed: unknown;
  try {
    parsed = JSON.parse(text);
  } catch {
    // The check below says it.
  }
  if (typeof parsed !== 'object' || !parsed || Array.isArray(parsed)) {
    throw new InputError({ file: FILE, message: 'it is not a JSON object. Pass --force to overwrite it.' });
  }
  draft.set(FILE, undefined);
  return parsed as PackageJson;
}

/** Puts what the user's package.json had into the new one. It warns of what it has to change. */
export function mergePackage(draft: Draft, theirs: PackageJson): void {
  const ours = JSON.parse(draft.read(FILE)!) as PackageJson;
  const warn = (message: string): void => draft.warn({ file: FILE, message });
  // `npm init` writes a test script that only fails.
  const scripts = Object.entries(theirs.scripts ?? {}).filter(([, text]) => !/no test specified/.test(text));
  const taken = scripts.filter(([name, text]) => (ours.scripts?.[name] ?? text) !== text).map(([name]) => name);
  if (taken.length > 0) {
    const message = `the project needs the scripts ${taken.join(', ')}. Rename yours, or pass --force to overwrite the file.`;
    throw new InputError({ file: FILE, message });
  }
  if (theirs.type !== 'module') warn('"type" is now "module", so the .js files of this folder are ES modules');

  const merged: PackageJson = { ...ours, ...theirs, type: 'module' };
  for (const field of ['license', 'author']) merged[field] = ours[field] ?? theirs[field];
  merged.scripts = { ...ours.scripts, ...Object.fromEntries(scripts) };
  const needed = { ...ours.dependencies, ...ours.devDependencies };
  for (const section of SECTIONS) {
    const kept = Object.entries(theirs[section] ?? {}).filter(([name, range]) => {
      if (name === 'opsdk') warn('the packages in vendor take the place of opsdk: import @sdk/NAME, not opsdk/NAME');
      else if (!Object.hasOwn(needed, name)) return true;
      else if (needed[name] !== range) warn(`${name} is now ${needed[name]}, and was ${range}`);
      return false;
    });
    const all = [...Object.entries(ours[section] ?? {}), ...kept];
    merged[section] = Object.fromEntries(all.sort(([a], [b]) => a.localeCompare(b, 'en')));
  }
  draft.set(FILE, `${JSON.stringify(merged, null, 2)}\n`);
}
