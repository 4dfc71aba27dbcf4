// Who may use the plugin's route.

/** @import {IncomingMessage} from "node:http" */
/** @import {Context} from "./types.js" */

const LOOPBACK = /^(localhost|\[::1\]|127(\.\d+){3})$/;

/**
 * @param {Context} web Has the web services.
 * @param {IncomingMessage} request
 * @returns {number | undefined} The status that refuses it.
 */
export function rejection(web, request) {
  const connection = web.get("connection");
  if (connection.admit) {
    const { rejection: status, peer } = connection.admit(request);
    // A guest may see a few sessions, and the route directs them all.
    return status ?? ((peer?.principal?.kind ?? "owner") === "owner" ? undefined : 403);
  }
  if (connection.requestRejection) return connection.requestRejection(request);
  // This harness has no login, so any web page in the user's browser could release a hold.
  const { host = "", origin } = request.headers;
  const asked = URL.parse(`http://${host}`);
  /** @type {string[]} */
  const trusted = connection.trustedHosts ?? [];
  const names = trusted.map((name) => name.toLowerCase());
  const isOwnHost =
    asked && (LOOPBACK.test(asked.hostname) || [asked.host, asked.hostname].some((name) => names.includes(name)));
  const isOwnOrigin = origin === undefined || URL.parse(origin)?.host === asked?.host;
  return isOwnHost && isOwnOrigin && request.headers["sec-fetch-site"] !== "cross-site" ? undefined : 403;
}
