// Finds the harness's URL, token and all. The daemon logs in with it, and takes a harness without one for headless.

import { warn } from "./warn.js";

/** @import {DaemonLink} from "./daemon-link.js" */
/** @import {Context} from "./types.js" */

/**
 * @param {Context} web Has the web services.
 * @param {DaemonLink} daemon
 * @returns {() => void} Undoes it. The daemon keeps the last URL, since a harness that shuts down is not headless.
 */
export function reportAddress(web, daemon) {
  const update = () => {
    const url = urlOf(web);
    if (url) daemon.setUrl(url);
  };
  update();
  // The server may not listen yet. A run that begins before the next tick must not count as a headless one.
  daemon.on("tick", update);
  const stopListening = web.on("session/event", () => daemon.hasUrl || update(), { prepend: true });
  return () => {
    daemon.off("tick", update);
    stopListening();
  };
}

/**
 * @param {Context} web
 * @returns {string | undefined} Nothing until the server listens.
 */
function urlOf(web) {
  const server = web.get("webServer");
  if (!server?.port) return undefined;
  const bound = server.getOrigin?.() ?? `${server.protocol ?? "http:"}//127.0.0.1:${server.port}`;
  // A wildcard is no address to connect to.
  const origin = bound.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:");
  return web.get("connection").authenticatedUrl?.(origin) ?? entryWithToken(web, server, origin) ?? origin;
}

/**
 * Where a plugin of the harness owns the token, it adds its URL to a list. Other plugins may add links of their own.
 * @param {Context} web
 * @param {object} server
 * @param {string} origin
 */
function entryWithToken(web, server, origin) {
  /** @type {{url?: string}[]} */
  const entries = [];
  try {
    web.emit(server, "webserver/entry-url", origin, entries);
  } catch (error) {
    warn(`a plugin failed to give its address: ${error}`);
  }
  const urls = entries.map((entry) => URL.parse(entry?.url ?? ""));
  return urls.find((url) => url?.origin === URL.parse(origin)?.origin && url?.searchParams.has("token"))?.href;
}
