import { generateKeyPairSync, randomBytes, sign } from 'node:crypto';

// Three fixed shapes of certificate need only these few lines of DER. An X.509 library would add its import time to
// every test file.

/** A certificate and its private key, as PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const { length } = body;
  const size = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

const hex = (digits: string): Buffer => Buffer.from(digits, 'hex');
const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const oid = (digits: string): Buffer => der(0x06, hex(digits));
const extension = (id: string, value: Buffer): Buffer => sequence(oid(id), der(0x04, value));

const OID = {
  ecdsaWithSha256: '2a8648ce3d040302',
  commonName: '550403',
  organization: '55040a',
  keyUsage: '551d0f',
  subjectAltName: '551d11',
  basicConstraints: '551d13',
  extendedKeyUsage: '551d25',
  serverAuth: '2b06010505070301',
  clientAuth: '2b06010505070302',
};
const AUTHORITY = 'opsdk-local-ca';
const DAY = 86_400_000;

function name(commonName: string, organizations: readonly string[] = []): Buffer {
  const part = (id: string, text: string): Buffer => der(0x31, sequence(oid(id), der(0x0c, Buffer.from(text))));
  return sequence(...organizations.map((text) => part(OID.organization, text)), part(OID.commonName, commonName));
}

function time(fromNow: number): Buffer {
  const digits = `${new Date(Date.now() + fromNow).toISOString().replace(/\D/g, '').slice(0, 14)}Z`;
  // RFC 5280 wants two-digit years through 2049.
  return digits < '2050' ? der(0x17, Buffer.from(digits.slice(2))) : der(0x18, Buffer.from(digits));
}

function issue(subject: Buffer, extensions: Buffer[], authority?: KeyPair): KeyPair {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const algorithm = sequence(oid(OID.ecdsaWithSha256));
  const body = sequence(
    der(0xa0, der(0x02, hex('02'))),
    der(0x02, hex('01'), randomBytes(15)),
    algorithm,
    name(AUTHORITY),
    sequence(time(-DAY), time(365 * DAY)),
    subject,
    publicKey.export({ type: 'spki', format: 'der' }),
    der(0xa3, sequence(...extensions)),
  );
  const signature = der(0x03, hex('00'), sign('sha256', body, authority?.key ?? privateKey));
  const lines = sequence(body, algorithm, signature)
    .toString('base64')
    .replace(/.{1,64}/g, '$&\n');
  return {
    cert: `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`,
    key: privateKey.export({ type: 'sec1', format: 'pem' }).toString(),
  };
}

export function createAuthority(): KeyPair {
  const isAuthority = extension(OID.basicConstraints, sequence(der(0x01, hex('ff'))));
  return issue(name(AUTHORITY), [isAuthority, extension(OID.keyUsage, der(0x03, hex('0284')))]);
}

/** Valid for `localhost` and `127.0.0.1`. */
export function issueServing(authority: KeyPair): KeyPair {
  const hosts = sequence(der(0x82, Buffer.from('localhost')), der(0x87, hex('7f000001')));
  const usage = extension(OID.extendedKeyUsage, sequence(oid(OID.serverAuth)));
  return issue(name('localhost'), [extension(OID.subjectAltName, hosts), usage], authority);
}

export function issueClient(authority: KeyPair, user: string, groups: readonly string[]): KeyPair {
  return issue(name(user, groups), [extension(OID.extendedKeyUsage, sequence(oid(OID.clientAuth)))], authority);
}
