// The parts of the harness that the plugin touches, and the messages of the daemon.

/**
 * @typedef {{id: string, role: string, content: {type: string, text?: string}[], source: object}} Message
 * @typedef {{type: string, seq: number, time: number, data: any}} SessionEvent
 * @typedef {{id: string, version: number, parentSession?: string, origin?: string, seedLength?: number, cwd?: string}} Header
 * @typedef {{provider: string, model: string}} Route
 * @typedef {"step" | "request" | "call" | "stream"} Hook
 *
 * @typedef {object} Session
 * @property {string} id
 * @property {Header} header
 * @property {(type: string, data: object) => void} append
 * @property {() => SessionEvent[]} [snapshotEvents]
 *
 * @typedef {object} Agent
 * @property {string} id
 * @property {"idle" | "running"} status
 * @property {Session} session
 * @property {Inbox} inbox
 * @property {(cause: object, options: {keepInbox: boolean}) => void} cancel
 * @property {(message: Message) => void} followup
 * @property {(message: Message) => void} steer
 * @property {(message: Message) => void} inject
 *
 * @typedef {object} Inbox
 * @property {Message[]} nextStep
 * @property {Message[]} nextTurn
 * @property {(target: string, message: Message) => void} prepend
 * @property {(id: string) => boolean} remove
 *
 * @typedef {object} Context
 * @property {(name: string) => any} get
 * @property {(event: string, listener: (...args: any[]) => any, options?: object) => () => void} on
 * @property {(start: () => () => void) => void} effect
 * @property {(services: string[], start: (ctx: Context) => void) => {dispose: () => void}} inject
 * @property {(...args: any[]) => void} emit
 * @property {(...args: any[]) => any} waterfall
 *
 * @typedef {object} Config
 * @property {string} [command] The dsh-watch binary.
 * @property {Record<string, string>} [env] Where that binary finds its settings and its state folder.
 * @property {string} [presence] The folder in which each harness that has loaded this copy leaves a mark.
 *
 * @typedef {{hook: string, tool?: string, nested?: boolean} & Record<string, unknown>} Question What a hook asks.
 *
 * @typedef {object} Standing What the daemon says in advance, for the times when it can't be asked.
 * @property {boolean} waits An armed fuse fails closed.
 * @property {string[]} confirms Globs of the tools that the plan gate asks about.
 * @property {string[] | null} [confirmsAllBut] If given, it also asks about every tool that is not among these.
 * @property {boolean} asksRoutes
 * @property {boolean} [checks] The run has a check.
 *
 * @typedef {{command: string, timeoutMs: number}} CheckOrder A limit of 0 is none.
 *
 * @typedef {object} Verdict
 * @property {"go" | "cancel" | "deny" | "confirm" | "check"} kind
 * @property {CheckOrder} [check]
 * @property {string} [reason]
 * @property {string[]} [notices] Words for the model.
 * @property {string} [take] A message that moves from the inbox into this step.
 * @property {string} [drop] A claimed message that was meant for the gate alone.
 * @property {string} [requeue] A queued task that the step claimed beside a resume. It waits for a turn of its own.
 * @property {string} [wake] A message that starts a fresh turn after the cancel.
 */

export {};
