import { build, install, setUp } from './steps.js';

await setUp(install, build);
