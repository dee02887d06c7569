/** Bytes of a package, packed or unpacked, and of a repository's index. The largest package in use has 0.4 MiB. */
export const MAX_SIZE = 32 * 2 ** 20;

export const MAX_FILES = 10_000;

/** Packages in one tree of dependencies. */
export const MAX_PACKAGES = 1000;

export const TOO_LARGE = `is larger than the limit of ${MAX_SIZE / 2 ** 20} MiB`;
export const TOO_MANY_FILES = `has more than the limit of ${MAX_FILES} files`;
