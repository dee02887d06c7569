#!/usr/bin/env node
import { existsSync } from 'node:fs';

// A checkout runs its latest build. An installed copy has only what was packed.
const checkout = new URL('../packages/cli/bin/opsdk.js', import.meta.url);
await import(existsSync(checkout) ? checkout.href : '../dist/node_modules/@sdk/cli/bin/opsdk.js');
