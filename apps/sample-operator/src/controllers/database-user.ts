import { randomBytes } from 'node:crypto';
import { Job, Secret } from '@sdk/core/kinds';
import { handlers, PermanentError, to } from '@sdk/handlers';
import { DatabaseUser } from '../api/v1alpha1/database-user.js';
import { Database } from '../api/v1alpha1/database.js';
import { readers } from '../readers.js';

/** The user that the server makes by itself. */
export const ADMIN = 'postgres';

// psql quotes the name and the password. The first statement fails harmlessly if the role exists.
const GRANT = `psql -v name="$NAME" -v password="$PASSWORD" <<'SQL'
CREATE ROLE :"name";
\\set ON_ERROR_STOP on
ALTER ROLE :"name" LOGIN PASSWORD :'password';
SQL`;

/** A container's variable that holds a user's password. */
export function passwordOf(secret: string, name: string): { name: string; valueFrom: object } {
  return { name, valueFrom: { secretKeyRef: { name: secret, key: 'password' } } };
}

export const databaseUserController = handlers(DatabaseUser).on(
  'reconcile',
  // The result goes to this object's status, and to an entry in its Database's.
  { id: 'login', owns: [Secret, Job], to: [to.statusRoot(), to.owners({ kind: Database, field: 'status.users.{}' })] },
  async ({ name, spec, children, setCondition }) => {
    const existing = await children.get(Secret, name);
    const password = existing?.data?.password ?? btoa(randomBytes(18).toString('base64url'));
    await children.apply(Secret, { metadata: { name }, data: { username: btoa(spec.user), password } });
    if (spec.user === ADMIN) return { secret: name };

    const env = [
      { name: 'PGHOST', value: spec.database },
      { name: 'PGUSER', value: ADMIN },
      { name: 'NAME', value: spec.user },
      passwordOf(`${spec.database}-${ADMIN}`, 'PGPASSWORD'),
      passwordOf(name, 'PASSWORD'),
    ];
    const containers = [{ name: 'grant', image: 'postgres:17', command: ['sh', '-c', GRANT], env }];
    const grant = await children.apply(Job, {
      metadata: { name },
      spec: { template: { spec: { restartPolicy: 'OnFailure', containers } } },
    });
    const { status, message } = await readers.read(grant);
    if (status === 'Failed') throw new PermanentError(`The Job ${name} failed: ${message}. Delete it to try again.`);
    setCondition({ type: 'Ready', status: status === 'Current', reason: status, message });
    return status === 'Current' ? { secret: name } : undefined;
  },
);
