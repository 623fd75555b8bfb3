// Answer typed slash commands without the "blocked by hook" heading, and ask Orrery's questions in
// the client's own dialog. Everything else, and every client without modules, uses hooks.json.

async function send($, line) {
  const [, name, args] = line.match(/^\/(\S+) ?(.*)$/s)
  const folder = await $.session.root()
  const payload = {
    hook_event_name: 'UserPromptExpansion',
    session_id: await $.session.id(),
    cwd: folder,
    command_name: name,
    command_args: args,
    from_module: true,
  }
  const { stdout } = await $.process.run(['/bin/sh', `${$.plugin.root}/hooks/run`], {
    stdin: JSON.stringify(payload),
    env: { CLAUDE_PROJECT_DIR: folder, CLAUDE_CODE_SESSION_ATTENDED: '1' },
    timeoutMs: 60_000,
  })
  return stdout ? JSON.parse(stdout) : {}
}

// Returns what the user's answers led to. Esc leaves the remaining questions unanswered.
async function ask($, questions) {
  const outcomes = []
  while (questions.length) {
    const { text, options, for_own_words: prefix } = questions.shift()
    const labels = options.map(option => option.label)
    const answer = await $.ui.ask(text, { options: labels, header: 'Orrery' }).catch(() => null)
    if (answer === null) break
    const chosen = options.find(option => option.label === answer)
    const command = chosen ? chosen.command : prefix && `${prefix} ${answer}`
    if (!command) continue
    const reply = await send($, command)
    if (reply.questions?.length) questions.unshift(...reply.questions)
    else outcomes.push(reply.reason)
  }
  return outcomes
}

export const register = on => {
  on('command.run', async ($, event, next) => {
    // Only what a person typed counts: a model can schedule a command, or start a client itself.
    if (!event.command.startsWith('orrery:memory_') || event.origin.kind !== 'composer') {
      return next(event)
    }
    const reply = await send($, `/${event.command} ${event.args}`)
    if (reply.reason === undefined) return next(event)
    const outcomes = await ask($, reply.questions ?? [])
    return { text: outcomes.join('\n') || reply.reason, isTextDisplayOnly: true }
  })
}
