import type { Rule } from '../rules/rule.js';

/** The rules for widely used custom resources. */
export const catalog: readonly Rule[] = [];
