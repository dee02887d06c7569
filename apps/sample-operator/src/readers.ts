import { Job } from '@sdk/core/kinds';
import { createReaders, current, defineReader, inProgress } from '@sdk/status';

/**
 * What "done" means here, for the graph, the package, the handlers and `waitFor` alike.
 *
 * By kstatus's rules a Job is Current as soon as it runs, which would start the shop in the middle of its migration.
 */
export const readers = createReaders([
  defineReader(Job, async (job, { next }) => {
    if (job.status?.succeeded) return current('ran to completion');
    const usual = await next();
    return ['Current', 'InProgress'].includes(usual.status) ? inProgress(`not done yet (${usual.message})`) : usual;
  }),
]);
