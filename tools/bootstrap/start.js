import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { build, findControlPlane, install, ROOT, setUp } from './steps.js';

const needsNoCluster = process.argv.slice(2).some((arg) => /^(?:--kubeconfig(?:=|$)|--help$|-h$)/.test(arg));
await setUp(install, build, ...(needsNoCluster ? [] : [findControlPlane]));

// In this very process, so that signals and the exit code need no passing on.
const demo = path.join(ROOT, 'apps/sample-operator/dist/demo.js');
process.argv[1] = demo;
await import(pathToFileURL(demo).href);
