import http2 from 'node:http2';
import type { Socket } from 'node:net';

const WINDOW = 4 * 1024 * 1024;
// What servers commonly allow, assumed until this one has said.
const USUAL_STREAM_LIMIT = 100;

/**
 * One HTTP/2 connection.
 *
 * A dead link never reports an error, so the server is pinged, and silence destroys the connection with its streams.
 * While no stream is open, it does not keep the process alive.
 */
export class Session {
  readonly #session: http2.ClientHttp2Session;
  #streams = 0;
  #limit = USUAL_STREAM_LIMIT;
  #retired = false;
  #lastProcessed = Infinity;

  constructor(url: URL, socket: Socket, pingInterval: number, onClose: () => void) {
    const session = http2.connect(url.origin, {
      createConnection: () => socket,
      // The default of 10 MB resets streams once a few large lists are under way.
      maxSessionMemory: 1024,
      settings: { initialWindowSize: WINDOW, enablePush: false },
    });
    this.#session = session;
    const pings = setInterval(() => this.#ping(pingInterval / 2), pingInterval).unref();
    session
      .on('connect', () => {
        if (!session.destroyed) session.setLocalWindowSize(4 * WINDOW);
      })
      .on('remoteSettings', ({ maxConcurrentStreams }) => (this.#limit = maxConcurrentStreams ?? USUAL_STREAM_LIMIT))
      .on('goaway', (_code, lastStreamId) => {
        this.#retired = true;
        this.#lastProcessed = lastStreamId;
      })
      // Each open stream gets the error too.
      .on('error', () => undefined)
      .on('close', () => {
        clearInterval(pings);
        socket.destroy();
        onClose();
      })
      .unref();
  }

  get hasRoom(): boolean {
    return !this.#retired && !this.#session.closed && !this.#session.destroyed && this.#streams < this.#limit;
  }

  open(headers: http2.OutgoingHttpHeaders, endStream: boolean): http2.ClientHttp2Stream {
    const stream = this.#session.request(headers, { endStream });
    if (this.#streams++ === 0) this.#session.ref();
    return stream.on('close', () => {
      if (--this.#streams > 0 || this.#session.destroyed) return;
      if (this.#retired) this.#session.destroy();
      else this.#session.unref();
    });
  }

  /** Whether the server said that it did not act on this stream, so that any request on it may be sent again. */
  refused(stream: http2.ClientHttp2Stream): boolean {
    return stream.rstCode === http2.constants.NGHTTP2_REFUSED_STREAM || (stream.id ?? Infinity) > this.#lastProcessed;
  }

  /** Takes no new streams, and closes after the last one. */
  retire(): void {
    this.#retired = true;
    if (this.#streams === 0) this.#session.destroy();
  }

  destroy(reason: Error): void {
    this.#session.destroy(reason);
  }

  #ping(patience: number): void {
    if (this.#session.destroyed || this.#session.connecting) return;
    let answered = false;
    // After a long synchronous task the answer may be waiting unread, so let I/O run before judging.
    const judge = (): void => void (answered || this.destroy(new Error('the server does not answer pings')));
    const timer = setTimeout(() => setImmediate(judge), patience).unref();
    this.#session.ping(() => {
      answered = true;
      clearTimeout(timer);
    });
  }
}
