import fs from 'node:fs';
import path from 'node:path';

/** @typedef {Record<string, { version?: string, optional?: boolean }>} Packages */

/**
 * Whether node_modules has what the lock file says, whoever installed it. npm keeps a record of that in the folder.
 *
 * @param {string} root
 * @returns {boolean}
 */
export function isInstalled(root) {
  /** @type {(file: string) => Packages} */
  const packagesOf = (file) => JSON.parse(fs.readFileSync(path.join(root, file), 'utf8')).packages;
  if (!fs.existsSync(path.join(root, 'node_modules/.package-lock.json'))) return false;
  const installed = packagesOf('node_modules/.package-lock.json');
  return Object.entries(packagesOf('package-lock.json')).every(([place, { version, optional }]) => {
    if (!place.includes('node_modules/')) return true;
    const found = installed[place];
    // Optional packages are mostly the binaries of other platforms.
    return found ? found.version === version && fs.existsSync(path.join(root, place)) : optional === true;
  });
}
