import { CelError, createEnvironment, type Variables } from '../src/index.js';

export const environment = createEnvironment({ libraries: 'all' });

export function evaluate(source: string, variables?: Variables): unknown {
  return environment.compile(source).evaluate(variables);
}

/** The error that an action throws. */
export function errorOf(action: () => unknown): CelError {
  try {
    action();
  } catch (error) {
    if (error instanceof CelError) return error;
    throw error;
  }
  throw new Error('expected a CelError');
}

export function failure(source: string, variables?: Variables): CelError {
  return errorOf(() => evaluate(source, variables));
}
