import { build, install, setUp } from './steps.js';

// As npm's `prepare`, this runs inside an install, which must not start another.
await setUp(...(process.env.npm_lifecycle_event === 'prepare' ? [] : [install]), build);
