/** 0: done. 1: the answer is no (invalid, failed, timed out). 2: the call was wrong. */
export type ExitCode = 0 | 1 | 2;

/** The call was wrong in a way that the flags' declaration cannot see. It ends in exit code 2; any other error, in 1. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}
