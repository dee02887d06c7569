import { types, type Type } from '../../typing/type.js';
import { listOf, mapOf, opaque, type Opaque, type Value } from '../../values/value.js';
import { accepts, func, method, type Library } from '../library.js';

const { bool, string } = types;
const type = { kind: 'opaque', name: 'kubernetes.URL' } satisfies Type;
const syntax = /^(?:([A-Za-z][A-Za-z\d+.-]*):)?(?:\/\/([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/s;
const hostSyntax = /^(?:\[([\da-fA-F:.]+(?:%25[\w.~-]+)?)\]|([^ "<>[\\\]^`{|}:]*))(?::(\d*))?$/;
const badEscape = /%(?![\da-fA-F]{2})/;

type Url = Opaque<Record<'scheme' | 'host' | 'hostname' | 'port' | 'path' | 'query', string>>;

/** Kubernetes' URL library. It reads URLs as Go does: JavaScript's `URL` drops default ports and adds slashes. */
export const urls: Library = () => ({
  overloads: [
    func('url', [string], type, parseUrl),
    func('isURL', [string], bool, (text: string) => accepts(() => parseUrl(text))),
    method('getScheme', [type], string, ({ payload }: Url) => payload.scheme),
    method('getHost', [type], string, ({ payload }: Url) => payload.host),
    method('getHostname', [type], string, ({ payload }: Url) => payload.hostname),
    method('getPort', [type], string, ({ payload }: Url) => payload.port),
    method('getEscapedPath', [type], string, ({ payload }: Url) => escapePath(payload.path)),
    method('getQuery', [type], types.map(string, types.list(string)), ({ payload }: Url) => parseQuery(payload.query)),
  ],
});

function parseUrl(text: string): Value {
  const [, scheme = '', authority = '', rest = '', query = '', fragment = ''] = syntax.exec(text)!;
  const host = authority.slice(authority.lastIndexOf('@') + 1);
  const hostMatch = hostSyntax.exec(host);
  // What follows `mailto:` is not a path.
  const path = rest.startsWith('/') ? rest : '';
  const hasControl = /(?=\p{ASCII})\p{Cc}/u.test(text);
  if (!hostMatch || hasControl || (!scheme && !text.startsWith('/')) || badEscape.test(authority + path + fragment)) {
    throw new Error('not an absolute URL or an absolute path');
  }
  const [, address, name = '', port = ''] = hostMatch;
  const parts = { scheme: scheme.toLowerCase(), host, hostname: address ?? name, port, path, query };
  return opaque(type.name, parts, text, parts.scheme + text.slice(scheme.length));
}

/** A path that is validly escaped stays as written; any other is decoded and escaped afresh. */
function escapePath(path: string): string {
  if (/^[\w.~!$&'()*+,;=:@[\]%/-]*$/.test(path)) return path;
  return Buffer.from(path)
    .toString('latin1')
    .replace(/%(..)/g, (_escape, hex: string) => String.fromCharCode(parseInt(hex, 16)))
    .replace(/[^\w.~$&+,;=:@/-]/g, (byte) => `%${Buffer.from(byte, 'latin1').toString('hex').toUpperCase()}`);
}

function parseQuery(query: string): Value {
  const valid = query.split('&').filter((pair) => !pair.includes(';') && !badEscape.test(pair));
  const values = new Map<string, string[]>();
  for (const [name, value] of new URLSearchParams(`?${valid.join('&')}`)) {
    if (!values.has(name)) values.set(name, []);
    values.get(name)!.push(value);
  }
  return mapOf(Array.from(values, ([name, list]) => [name, listOf(list)] as const));
}
