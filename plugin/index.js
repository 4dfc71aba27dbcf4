// A relay between the harness and the daemon of dsh-watch, which makes every decision and knows every threshold.

import { reportAddress } from "./address.js";
import { Auxiliary } from "./auxiliary.js";
import { Cards } from "./cards.js";
import { Checks } from "./checks.js";
import { DaemonLink } from "./daemon-link.js";
import { serveDrills } from "./drill.js";
import { forgetFinishedRuns } from "./forgetting.js";
import { registerGates } from "./gates.js";
import { leaveHandover, takeHandover } from "./handover.js";
import { Hooks } from "./hooks.js";
import { LateGate } from "./late-gate.js";
import { obey } from "./orders.js";
import { markPresence } from "./presence.js";
import { Requests } from "./requests.js";
import { Route } from "./route.js";
import { Runs } from "./runs.js";
import { relayStreams } from "./streams.js";
import { Verdicts } from "./verdicts.js";
import { reportVersion } from "./version.js";

/** @import {Config, Context} from "./types.js" */

export const name = "dsh-watch";
export const inject = ["agents"];

const COPIES = Symbol.for("dsh-watch.copies");

/**
 * Every loaded copy, the newest last. Only that one acts: an upgrade, or a bundle beside an installed row,
 * would otherwise ask about each call twice.
 * @type {{start: () => void, stop: () => void}[]}
 */
const copies = Reflect.get(globalThis, COPIES) ?? [];
Reflect.set(globalThis, COPIES, copies);

/**
 * @param {Context} ctx
 * @param {Config} [config]
 */
export function apply(ctx, config) {
  /** @type {(() => void) | undefined} */
  let disengage;
  const copy = {
    start: () => void (disengage ??= engage(ctx, config ?? {}, copies.length > 1)),
    stop() {
      disengage?.();
      disengage = undefined;
    },
  };
  ctx.effect(() => {
    copies.at(-1)?.stop();
    copies.push(copy);
    copy.start();
    const unmark = markPresence(config?.presence);
    return () => {
      unmark();
      copy.stop();
      copies.splice(copies.indexOf(copy), 1);
      // Not at once: when the harness shuts down, the other copies are about to go too.
      setImmediate(() => copies.at(-1)?.start());
    };
  });
}

/**
 * @param {Context} ctx
 * @param {Config} config
 * @param {boolean} isSuccessor Another copy acted until just now.
 * @returns {() => void} Undoes it all, and leaves what waits to the next copy.
 */
function engage(ctx, config, isSuccessor) {
  const { asks, standing, guarded, struck, unlogged, bills, newest } = takeHandover(isSuccessor);
  const daemon = new DaemonLink(config);
  const hooks = new Hooks(ctx, daemon);
  const runs = new Runs(ctx, daemon, guarded, struck);
  const cards = new Cards(ctx, daemon);
  const route = new Route(daemon, hooks, standing.size > 0);
  const verdicts = new Verdicts(daemon, runs, cards, standing, () => route.isOpen);
  asks.forEach((ask) => verdicts.adopt(ask));
  const checks = new Checks(ctx, runs, Object.assign(newest, { verdicts }));
  const lateGate = new LateGate(ctx, verdicts, runs);
  const requests = new Requests(ctx, daemon, runs);
  const web = ctx.inject(["webServer", "connection"], (inner) => {
    inner.effect(() => route.open(inner));
    inner.effect(() => reportAddress(inner, daemon));
  });
  const disposers = [
    // First, so that the daemon knows of a missing hook before it judges the event that showed it.
    ...hooks.register(),
    ...runs.register(),
    ...requests.register(),
    ...cards.register(),
    ...lateGate.register(),
    ...checks.register(),
    relayStreams(ctx, daemon, runs),
    ...new Auxiliary(ctx, daemon, runs, bills).register(),
    ...registerGates(ctx, { verdicts, cards, runs, hooks, lateGate, checks }, unlogged),
    serveDrills(ctx, { daemon, runs, hooks, struck }),
  ];
  reportVersion(ctx, daemon);
  obey(ctx, daemon);
  forgetFinishedRuns(daemon, [runs, verdicts, requests, cards]);
  daemon.start();

  return () => {
    disposers.forEach((dispose) => dispose());
    leaveHandover({ asks: verdicts.close(), standing, guarded, struck, unlogged, bills, newest });
    [cards, route, daemon].forEach((part) => part.close());
    web.dispose();
  };
}
