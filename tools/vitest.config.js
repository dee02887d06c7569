import { mergeConfig } from 'vitest/config';
import { packageTests } from '../vitest.shared.js';

export default mergeConfig(packageTests({ cluster: false }), { test: { include: ['**/*.test.ts'] } });
