import { createSampleOperator } from './operator.js';

await createSampleOperator().run();
