// Lends this session's own model access to live-memory's server, and shows what the server says.
// It decides nothing. The other end is server/live_memory/boot/launcher/bridge.py.

const SERVER = 'plugin:live-memory:memory'
const ASK = 'mcp__plugin_live-memory_memory__ask_live_memory'
const COMMANDS = /^live-memory:live-memory-/

const running = new Map() // a model request's id, and what stops it
let nap

async function exchange($, message) {
  const { _meta } = await $.mcp.call(SERVER, 'exchange', message, { asApp: true })
  return _meta['live-memory/step']
}

async function complete($, id, request) {
  const stop = new AbortController()
  running.set(id, stop)
  let streamed = ''
  try {
    const stream = $.model.stream(request, { signal: stop.signal })
    for await (const piece of stream) streamed += piece.text
    await exchange($, { action: 'reply', id, result: { streamed, ...(await stream.result) } })
  } catch (error) {
    const result = { reason: 'thrown', error: error.name, message: error.message }
    await exchange($, { action: 'reply', id, result }).catch(() => {})
  }
  running.delete(id)
}

// Runs from a timer, so that compaction and keep-warm can go on after the turn has ended.
async function serve($) {
  try {
    let step
    do {
      step = await exchange($, { action: 'poll' })
      if (step.request) complete($, step.id, step.request)
      if (step.cancel) running.get(step.cancel)?.abort()
    } while (!step.stop)

    if (step.napMs) {
      nap?.cancel()
      nap = $.clock.after(step.napMs, () => serve($))
    }
  } catch {
    for (const stop of running.values()) stop.abort()
  }
}

// False where the server cannot be reached, as on an older client. Command hooks then do the work.
async function open($, key) {
  try {
    const { rateLimits, promptCache } = await $.session.usage()
    const session = await $.session.id()
    await exchange($, { action: 'open', key, session, rateLimits, promptCache })
    $.clock.after(0, () => serve($))
    return true
  } catch {
    return false
  }
}

async function close($, key) {
  try {
    const { lines } = await exchange($, { action: 'close', key })
    for (const line of lines) $.ui.log(line)
  } catch {
    // After Esc, only a timer can still reach the server.
    $.clock.after(0, () => exchange($, { action: 'close', key }).catch(() => {}))
  }
}

export function register(on) {
  on('tool.call', { tool: ASK }, async ($, e, next) => {
    if (!(await open($, e.tool_use_id))) return next(e)
    try {
      return await next(e)
    } finally {
      await close($, e.tool_use_id)
    }
  })

  on('command.run', { command: COMMANDS }, async ($, e, next) => {
    const key = crypto.randomUUID()
    if (!(await open($, key))) return next(e)
    try {
      const cwd = await $.session.cwd()
      const surfaces = await $.session.surfaces()
      const typed = { name: e.command, typed: e.args, cwd, surfaces }
      const { text } = await exchange($, { action: 'command', key, ...typed })
      return { text, isTextDisplayOnly: true }
    } finally {
      await close($, key)
    }
  })
}
