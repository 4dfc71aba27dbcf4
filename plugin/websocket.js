// The server's side of a WebSocket (RFC 6455) that carries text. The harness's own library can't be imported from the
// folder that the plugin is installed in.

import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";

/** @import {IncomingMessage} from "node:http" */
/** @import {Duplex} from "node:stream" */

/** @typedef {{isLast: boolean, opcode: number, length: number, mask: Buffer}} FrameHead */

/** The largest message that a client may send, in bytes, its fragments together. */
const MESSAGE_LIMIT = 16 << 20;
/** RFC 6455 fixes this end of the handshake's key. */
const KEY_SUFFIX = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
const OPCODE = { continuation: 0, text: 1, binary: 2, close: 8, ping: 9, pong: 10 };
const STATUS = { normal: 1000, malformed: 1002, notText: 1003, notUtf8: 1007, tooLarge: 1009 };
/** The longest payload whose length fits into a frame's second byte, and the longest of a control frame. */
const SHORT = 125;
const LONGEST_HEAD = 14;

/**
 * @param {IncomingMessage} request
 * @returns {string | undefined} The headers that accept it; nothing if it is no valid handshake.
 */
export function acceptance({ method, headers }) {
  const key = headers["sec-websocket-key"] ?? "";
  const isWebSocket = headers.upgrade?.toLowerCase() === "websocket" && headers["sec-websocket-version"] === "13";
  if (method !== "GET" || !isWebSocket || !/^[\w+/]{22}==$/.test(key)) return undefined;
  const proof = createHash("sha1").update(`${key}${KEY_SUFFIX}`).digest("base64");
  return `upgrade: websocket\r\nsec-websocket-accept: ${proof}`;
}

export class WebSocketLine {
  /**
   * Bytes that make no whole frame yet. They are joined only once they do, as a large frame comes in many chunks.
   * @type {Buffer[]}
   */
  #unread = [];
  #unreadLength = 0;
  /** @type {FrameHead | undefined} */
  #head;
  /**
   * The message whose last fragment is still to come.
   * @type {{parts: Buffer[], length: number} | undefined}
   */
  #begun;
  #socket;
  #onText;

  /**
   * @param {Duplex} socket Past its handshake.
   * @param {(text: string) => void} onText
   */
  constructor(socket, onText) {
    this.#socket = socket;
    this.#onText = onText;
    socket.on("data", (chunk) => this.#read(chunk));
  }

  /** @param {string} text */
  send(text) {
    this.#write(OPCODE.text, Buffer.from(text));
  }

  /** What was sent before still arrives. */
  close() {
    this.#close(STATUS.normal);
  }

  /** @param {Buffer} chunk */
  #read(chunk) {
    if (!this.#socket.writable) return;
    this.#unread.push(chunk);
    this.#unreadLength += chunk.length;
    while (this.#socket.writable) {
      const head = (this.#head ??= this.#readHead());
      if (!head) return;
      const fault = this.#faultOf(head);
      if (fault) return this.#close(fault);
      if (this.#unreadLength < head.length) return;
      this.#head = undefined;
      const payload = this.#take(head.length);
      for (let at = 0; at < payload.length; at++) payload[at] ^= head.mask[at % 4];
      this.#onFrame(head, payload);
    }
  }

  /** @returns {FrameHead | undefined} Nothing until it has come in full. */
  #readHead() {
    const bytes = Buffer.concat(this.#unread, Math.min(this.#unreadLength, LONGEST_HEAD));
    if (bytes.length < 2) return undefined;
    const short = bytes[1] & 0x7f;
    const maskAt = short <= SHORT ? 2 : short === 126 ? 4 : 10;
    const size = maskAt + (bytes[1] & 0x80 ? 4 : 0);
    if (bytes.length < size) return undefined;
    this.#take(size);
    const length = short <= SHORT ? short : short === 126 ? bytes.readUInt16BE(2) : Number(bytes.readBigUInt64BE(2));
    // The opcode keeps the reserved bits, so that a frame which sets one is of no known kind.
    return { isLast: bytes[0] >= 0x80, opcode: bytes[0] & 0x7f, length, mask: bytes.subarray(maskAt, size) };
  }

  /** @param {number} length */
  #take(length) {
    const bytes = this.#unread.length === 1 ? this.#unread[0] : Buffer.concat(this.#unread);
    this.#unreadLength -= length;
    this.#unread = this.#unreadLength > 0 ? [bytes.subarray(length)] : [];
    return bytes.subarray(0, length);
  }

  /**
   * @param {FrameHead} head
   * @returns {number | undefined} The status to close with.
   */
  #faultOf({ isLast, opcode, length, mask }) {
    if (mask.length === 0 || !Object.values(OPCODE).includes(opcode)) return STATUS.malformed;
    if (opcode >= OPCODE.close) return isLast && length <= SHORT ? undefined : STATUS.malformed;
    if (opcode === OPCODE.binary) return STATUS.notText;
    if (opcode !== (this.#begun ? OPCODE.continuation : OPCODE.text)) return STATUS.malformed;
    return (this.#begun?.length ?? 0) + length > MESSAGE_LIMIT ? STATUS.tooLarge : undefined;
  }

  /**
   * @param {FrameHead} head
   * @param {Buffer} payload
   */
  #onFrame({ isLast, opcode }, payload) {
    if (opcode === OPCODE.pong) return;
    if (opcode === OPCODE.ping) return this.#write(OPCODE.pong, payload);
    if (opcode === OPCODE.close) return this.#close(STATUS.normal);
    const message = (this.#begun ??= { parts: [], length: 0 });
    if (payload.length > 0) message.parts.push(payload);
    message.length += payload.length;
    if (!isLast) return;
    this.#begun = undefined;
    const whole = Buffer.concat(message.parts);
    if (isUtf8(whole)) this.#onText(whole.toString());
    else this.#close(STATUS.notUtf8);
  }

  /** @param {number} status */
  #close(status) {
    this.#write(OPCODE.close, Buffer.of(status >> 8, status & 0xff));
    this.#socket.end(() => this.#socket.destroy());
  }

  /**
   * @param {number} opcode
   * @param {Buffer} payload
   */
  #write(opcode, payload) {
    if (!this.#socket.writable) return;
    const { length } = payload;
    const head = Buffer.alloc(length <= SHORT ? 2 : length <= 0xffff ? 4 : 10);
    head[0] = 0x80 | opcode;
    head[1] = length <= SHORT ? length : length <= 0xffff ? 126 : 127;
    if (head[1] === 126) head.writeUInt16BE(length, 2);
    if (head[1] === 127) head.writeBigUInt64BE(BigInt(length), 2);
    this.#socket.write(Buffer.concat([head, payload]));
  }
}
