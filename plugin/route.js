// Lets clients reach the daemon on the harness's own port. Each WebSocket is piped to a connection of its own.

import { rejection } from "./admission.js";
import { PROTOCOL } from "./daemon-link.js";
import { readLines } from "./lines.js";
import { WebSocketLine, acceptance } from "./websocket.js";

/** @import {IncomingMessage, ServerResponse} from "node:http" */
/** @import {Socket} from "node:net" */
/** @import {Duplex} from "node:stream" */
/** @import {DaemonLink} from "./daemon-link.js" */
/** @import {Hooks} from "./hooks.js" */
/** @import {Context} from "./types.js" */

/** Every release has had this path, so that each can tell that another's plugin guards the harness. */
const PATH = "/dsh-watch/judge";
/** A client that reads nothing is dropped; it starts afresh when it comes back. */
const BACKLOG_LIMIT = 16 << 20;

export class Route {
  /** @type {Set<Duplex>} */
  #clients = new Set();
  /** @type {(() => void)[]} */
  #disposers = [];
  /** Once a daemon has run, its standing orders guard the harness even while it is away. */
  #hasRun;
  #daemon;
  #hooks;

  /**
   * @param {DaemonLink} daemon
   * @param {Hooks} hooks
   * @param {boolean} hasOrders An earlier copy of the plugin left standing orders.
   */
  constructor(daemon, hooks, hasOrders) {
    this.#hasRun = hasOrders;
    this.#hooks = hooks;
    this.#daemon = daemon;
    daemon.on("up", () => (this.#hasRun = true));
    // A frozen daemon closes no connection, and its clients would go on showing what it said last.
    daemon.on("down", () => this.#dropClients());
  }

  get isOpen() {
    return this.#disposers.length > 0;
  }

  /**
   * @param {Context} web Has the web services.
   * @returns {() => void}
   */
  open(web) {
    /**
     * @param {IncomingMessage} request
     * @param {ServerResponse} response
     */
    const describe = (request, response) => {
      const status = rejection(web, request);
      response
        .writeHead(status ?? 200, { "content-type": "application/json" })
        .end(status ? "" : JSON.stringify(this.#state()));
    };
    /**
     * @param {IncomingMessage} request
     * @param {Duplex} client
     * @param {Buffer} [early] What came along with the request.
     */
    const upgrade = (request, client, early) => {
      client.on("error", () => client.destroy());
      const accepted = acceptance(request);
      const refusal = rejection(web, request) ?? (accepted ? undefined : 400);
      const socket = refusal ? undefined : this.#daemon.connectClient();
      if (!socket) {
        client.end(`HTTP/1.1 ${refusal ?? 503} Refused\r\nconnection: close\r\ncontent-length: 0\r\n\r\n`);
        return;
      }
      client.write(`HTTP/1.1 101 Switching Protocols\r\nconnection: Upgrade\r\n${accepted}\r\n\r\n`);
      if (early?.length) client.unshift(early);
      this.#pipe(client, socket);
    };
    const server = web.get("webServer");
    this.#disposers = [
      server.register({ kind: "exact", path: PATH, handler: describe }),
      server.registerUpgrade({ path: PATH, handler: upgrade }),
    ];
    return () => this.close();
  }

  close() {
    this.#disposers.splice(0).forEach((dispose) => dispose());
    this.#dropClients();
  }

  #dropClients() {
    this.#clients.forEach((client) => client.destroy());
  }

  #state() {
    const { isUp, trouble, greeting } = this.#daemon;
    const daemon = isUp ? "up" : this.#hasRun || !trouble ? "away" : "failed";
    return {
      protocol: PROTOCOL,
      daemon,
      // Without this field a console of release 0.1 sees no plugin, and acts over the wire beside the daemon.
      judge: daemon,
      trouble,
      version: greeting?.version,
      pid: greeting?.pid,
      lacks: this.#hooks.lacks,
    };
  }

  /**
   * Each message of the client becomes a line for the daemon, and each of the daemon's lines a message.
   * @param {Duplex} client
   * @param {Socket} socket
   */
  #pipe(client, socket) {
    const line = new WebSocketLine(client, (text) => {
      // The daemon reads a flooding client slowly, and the flood must not pile up in the harness.
      if (!socket.write(`${text.replaceAll("\n", " ")}\n`)) client.pause();
    });
    socket.on("drain", () => client.resume());
    readLines(socket, (text) => (client.writableLength > BACKLOG_LIMIT ? client.destroy() : line.send(text)));
    // The close below follows each error.
    socket.on("error", () => {});
    socket.on("close", () => line.close());
    this.#clients.add(client);
    client.on("end", () => client.destroy());
    client.on("close", () => {
      this.#clients.delete(client);
      socket.destroy();
    });
  }
}
